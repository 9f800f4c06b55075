"""The conversation before this one."""

from __future__ import annotations

import numpy as np

from mnemeter.model.times import HOUR
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.ordering import Ranked
from mnemeter.recall.request import Request
from mnemeter.recall.scene import Scene
from mnemeter.store import records
from mnemeter.store.segments import ROLES

_PAUSE = 4 * HOUR
_MOST_TURNS = 200
_MOST_SKIPPED = 20
_LONG_TURN = 30


def last_conversation(scene: Scene, request: Request) -> Array:
    """Marks the turns of the latest unbroken conversation, other than the one under way."""
    state = scene.index.records
    under_way = set(scene.in_prompt)
    if request.thread is not None:
        own = [
            seq
            for seq in records.in_thread(scene.session, scene.bucket, request.thread)
            if scene.visible[seq]
        ]
        under_way.update(seq for seq in own if request.now - state.at[seq] <= _PAUSE)
    left = scene.visible & (state.role != ROLES[None])
    found = np.zeros_like(left)
    for _ in range(_MOST_SKIPPED):
        if not len(turns := np.flatnonzero(left & scene.seen)):
            break
        last = int(turns[len(turns) - 1 - state.at[turns][::-1].argmax()])
        run = _run_around(scene, last)
        left[run] = False
        if run[-1] not in under_way and scene.rows([last])[last].text.strip() != request.text.strip():
            found[run] = True
            break
    shown: Array = found & scene.seen
    return shown


def gist(scene: Scene, conversation: Array, k: int) -> list[Ranked]:
    """With no subject to search for: the turns that say most, the user's first."""
    state = scene.index.records
    seqs = np.flatnonzero(conversation)
    role = state.role[seqs]
    weight = np.select([role == ROLES["user"], role == ROLES["assistant"]], [1.0, 0.7], 0.2)
    scores = 0.4 + 0.5 * weight * np.minimum(state.length[seqs] / _LONG_TURN, 1) ** 0.5
    return [
        Ranked(int(seqs[n]), int(state.first_passage[seqs[n]]), float(scores[n]), {})
        for n in np.argsort(-scores, kind="stable")[:k]
    ]


def _run_around(scene: Scene, seq: int) -> list[int]:
    """The visible turns of its thread that no long pause parts from it, in order."""
    state, run = scene.index.records, [seq]
    for links in (state.previous, state.next):
        step = seq
        for _ in range(_MOST_TURNS):
            step, before = int(links[step]), step
            if step < 0 or not state.stored[step] or abs(state.at[step] - state.at[before]) > _PAUSE:
                break
            run += [step] if scene.visible[step] else []
    return sorted(run)
