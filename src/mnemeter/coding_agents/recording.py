"""Storing a conversation's new turns: from its transcript, and from the events where that lags."""

import json
import re
from collections.abc import Callable, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any, BinaryIO

from mnemeter.coding_agents.bookmark import Bookmark
from mnemeter.files.objects import Json
from mnemeter.text.secrets import mask
from mnemeter.transfer.importers import claude_code, codex
from mnemeter.transfer.importers.turns import storable

_STRETCH_BYTES = 4 * 1024 * 1024
_TAIL_BYTES = 256
_MOST_WAITING = 50
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


def spoken(role: str, text: object) -> str:
    """An event's text as the transcript's reader would give it: without what is injected or private."""
    said = claude_code.messages([{"type": role, "message": {"content": text}}])
    return str(said[0]["content"]) if said else ""


def note_prompt(bookmark: Bookmark, prompt: str) -> None:
    """Keeping it for the next Stop spares the user the wait for a write."""
    if not _SLASH_COMMAND.match(prompt):
        bookmark.prompts = [*bookmark.prompts, storable(_masked(prompt))][-_MOST_WAITING:]


def record(
    bookmark: Bookmark, transcript: Path | None, reply: str, store: Callable[[list[Json]], None]
) -> None:
    """The bookmark is saved after each stretch, so a hook that is cut off loses nothing."""
    ending = ""
    for lines in _new_lines(transcript, bookmark) if transcript and transcript.is_file() else ():
        said = [one for one in claude_code.messages(lines) or codex.messages(lines) if _is_new(bookmark, one)]
        if said:
            store(said)
            bookmark.last = _digest(said[-1]["role"], said[-1]["content"])
            ending = said[-1]["content"] if said[-1]["role"] == "assistant" else ""
            _cross_off(bookmark, [one["content"] for one in said if one["role"] == "user"])
        bookmark.save()
    late = [("user", prompt) for prompt in bookmark.prompts]
    # A reply in several parts is several lines of the transcript.
    known = bookmark.last == _digest("assistant", reply) or (ending and reply.endswith(ending))
    if reply and (late or not known):
        late.append(("assistant", reply))
    if late:
        digests = [_digest(role, text) for role, text in late]
        ids = [f"{digest}-{turn}" for turn, digest in enumerate(digests, bookmark.turns)]
        store([{"role": role, "content": text, "id": id} for (role, text), id in zip(late, ids, strict=True)])
        bookmark.prompts, bookmark.last, bookmark.turns = [], digests[-1], bookmark.turns + len(late)
        bookmark.ahead = [*bookmark.ahead, *digests][-_MOST_WAITING:]
        bookmark.save()


def _is_new(bookmark: Bookmark, message: Json) -> bool:
    if bookmark.ahead and (digest := _digest(message["role"], message["content"])) in bookmark.ahead:
        bookmark.ahead.remove(digest)
        return False
    return True


def _cross_off(bookmark: Bookmark, typed: list[str]) -> None:
    """The waiting prompts that the transcript has reached. It may spell one otherwise, or lack one."""
    stored = {_digest("user", text) for text in typed[-_MOST_WAITING:]} if bookmark.prompts else set()
    reached = [count for count, text in enumerate(bookmark.prompts, 1) if _digest("user", text) in stored]
    del bookmark.prompts[: max(reached, default=len(typed))]


def _new_lines(transcript: Path, bookmark: Bookmark) -> Iterator[list[Any]]:
    """Stretches of parsed lines, with the bookmark moved past each."""
    with transcript.open("rb") as file:
        if _tail(file, bookmark.offset) != bookmark.tail:
            bookmark.offset = file.seek(0)
        while stretch := file.readlines(_STRETCH_BYTES):
            lines = []
            for line in stretch:
                try:
                    lines.append(json.loads(line.decode("utf-8-sig", "replace")))
                except (ValueError, RecursionError):
                    if not line.endswith(b"\n"):  # still being written
                        break
                bookmark.offset += len(line)
            bookmark.tail = _tail(file, bookmark.offset)
            yield lines
            if not stretch[-1].endswith(b"\n"):
                return


def _tail(file: BinaryIO, offset: int) -> str:
    """Leaves the file at `offset`, if it is that long."""
    start = file.seek(max(0, offset - _TAIL_BYTES))
    return blake2b(file.read(offset - start), digest_size=8).hexdigest()


def _digest(role: str, text: str) -> str:
    return blake2b(ascii((role, _masked(text).split())).encode(), digest_size=12).hexdigest()


def _masked(text: str) -> str:
    return mask(text)[0]
