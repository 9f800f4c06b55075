"""The small fitted models: what a sentence says, whether one replaces another, and what a query wants.

Each reads a sentence's words and, with the default encoder, its vector. training/standing fits them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from mnemeter.embedding.vector_encoder import unit_rows
from mnemeter.model import forks
from mnemeter.standing import wording
from mnemeter.store.segments import STATEMENT_TYPE
from mnemeter.text.sentences import Layout

Array = NDArray[Any]

WEIGHTS_FILE = Path(__file__).with_name("models.npz")
KINDS: Final = ("constraint", "instruction", "preference", "circumstance", "person")
"""What a profile holds, most important first."""
CLASSES: Final = ("nothing", "request", *KINDS)
INTENTS: Final = ("plain", "chatter", "followup", "lasttime", "past")
(TOPIC_SIZE,) = STATEMENT_TYPE["topic"].shape
(CODE_SIZE,) = STATEMENT_TYPE["code"].shape
_BLOCK = 16


class _Weights(dict[str, Array]):
    """Each is read when it is first used, since a process that answers one query needs few."""

    def __missing__(self, name: str) -> Array:
        with forks.held_off(), np.load(WEIGHTS_FILE) as stored:
            # The tables of words are large, and a sentence reads only a few of their rows.
            self[name] = stored[name] if name.endswith("grams") else stored[name].astype("f4")
        return self[name]


_weights = _Weights()


@cache
def _gram_rows() -> dict[str, int]:
    return {gram: row for row, gram in enumerate(_weights["grams"].tobytes().decode().split("\n"))}


def bag(pieces: Sequence[str]) -> list[int]:
    """The rows of a sentence's words. Never empty, since the marks of its two ends are words too."""
    rows = _gram_rows()
    return sorted(rows[gram] for gram in wording.grams(pieces) if gram in rows)


def knows(pieces: Sequence[str]) -> bool:
    """Whether it looks like English. In another language every sentence would seem to replace every other."""
    rows, words = _gram_rows(), [piece for piece in pieces if piece.isalpha()]
    return 3 * sum(word in rows and len(word) > 1 for word in words) > len(words)


def layout_bits(layouts: Sequence[int]) -> Array:
    bits: Array = (np.array(layouts)[:, None] >> np.arange(len(Layout)) & 1).astype("f4")
    return bits


def classify(bags: Sequence[list[int]], vectors: Array | None, layouts: Sequence[int]) -> tuple[Array, Array]:
    """For each sentence: the chance of each of `CLASSES`, and that it states something.

    Each is read beside the others of its text, and `Layout.FIRST` starts a text.
    """
    by_layout = _weights["sentence.layout"]
    own = _read("sentence", bags, vectors) + layout_bits(layouts) @ by_layout[:-1]
    own = np.maximum(own + by_layout[-1] if vectors is None else own, 0)
    inputs = np.zeros((len(own), 3, own.shape[1]), "f4")
    inputs[:, 0] = own
    firsts = [place for place, layout in enumerate(layouts) if layout & Layout.FIRST.value]
    for first, end in pairwise([*firsts, len(own)]):
        if end - first > 1:
            inputs[first + 1 : end, 1] = np.maximum.accumulate(own[first : end - 1])
            inputs[first : end - 1, 2] = np.maximum.accumulate(own[end - 1 : first : -1])[::-1]
    hidden = inputs.reshape(len(own), -1) @ _weights["sentence.hidden"] + _weights["sentence.hidden_bias"]
    out = np.maximum(hidden, 0) @ _weights["sentence.out"] + _weights["sentence.out_bias"]
    return _softmax(out[:, :-1]), sigmoid(out[:, -1])


def intent(words: list[int], vector: Array | None) -> dict[str, float]:
    chances = _softmax(_read("intent", [words], None if vector is None else vector[None]))
    return dict(zip(INTENTS, chances[0].tolist(), strict=True))


def topics(bags: Sequence[list[int]], vectors: Array) -> Array:
    """Unit vectors that are close when sentences concern one attribute, whatever its value."""
    hidden = np.maximum(_read("topic", bags, vectors), 0)
    return unit_rows(vectors @ _weights["topic.direct"] + hidden @ _weights["topic.out"])


def codes(bags: Sequence[list[int]], vectors: Array) -> Array:
    """What `replaces` needs to know of each sentence, as numbers from -1 to 1."""
    squashed: Array = np.tanh(_read("pair", bags, vectors))
    return squashed


def replaces(earlier: Array, later: Array, closeness: Array, terms: tuple[Array, Array]) -> Array:
    """For each pair of `codes`, the log odds that the later statement replaces or cancels the earlier."""
    voters, width, _ = _weights["pair.hidden"].shape
    pairs, size = len(earlier), earlier.shape[1] // voters
    # In small blocks, or BLAS would start threads, which on a busy machine take many times as long.
    inputs = np.zeros((voters, -(-pairs // _BLOCK) * _BLOCK, width), "f4")
    own = inputs[:, :pairs].transpose(1, 0, 2)
    for place, codes in enumerate((earlier, later, earlier * later)):
        own[:, :, place * size : (place + 1) * size] = codes.reshape(pairs, voters, size)
    own[:, :, 3 * size] = closeness[:, None]
    own[:, :, 3 * size + 1 :] = wording.overlap(*terms)[:, None]
    hidden = inputs.reshape(voters, -1, _BLOCK, width) @ _weights["pair.hidden"][:, None]
    hidden += _weights["pair.hidden_bias"][:, None, None]
    np.maximum(hidden, 0, out=hidden)
    votes = (hidden @ _weights["pair.out"][:, None]).reshape(voters, -1) + _weights["pair.out_bias"]
    odds: Array = np.add.reduce(votes)[:pairs] / voters
    return odds


def _read(model: str, bags: Sequence[list[int]], vectors: Array | None) -> Array:
    table = _weights[f"{model}.grams"]
    words = np.array([np.add.reduce(table.take(rows, axis=0), dtype="f4") for rows in bags])
    total: Array = words * _weights[f"{model}.scale"] + _weights[f"{model}.bias"]
    return total if vectors is None else total + vectors @ _weights[f"{model}.vector"]


def _softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances: Array = raised / raised.sum(axis=1, keepdims=True)
    return chances


def sigmoid(logits: Array) -> Array:
    chances: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return chances
