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


def note_prompt(
    bookmark: Bookmark, transcript: Path | None, prompt: str, store: Callable[[list[Json]], None]
) -> None:
    """Leaving it to the transcript, if there is one, spares the user the wait for a write."""
    if not prompt or _SLASH_COMMAND.match(prompt):
        return
    # Before the first reply, the file may be yet to come.
    if transcript and (transcript.is_file() or not bookmark.last):
        bookmark.awaited = [*bookmark.awaited, _digest("user", prompt)][-_MOST_WAITING:]
        bookmark.save()
    else:
        _store_ahead(bookmark, "user", prompt, store)


def record(
    bookmark: Bookmark, transcript: Path | None, reply: str, store: Callable[[list[Json]], None]
) -> None:
    """The bookmark is saved after each stretch, so a hook that is cut off loses nothing."""
    ending = ""
    written = transcript if transcript and transcript.is_file() else None
    for lines in _new_lines(written, bookmark) if written else ():
        said = [one for one in claude_code.messages(lines) or codex.messages(lines) if _is_new(bookmark, one)]
        if said:
            store(said)
            bookmark.last = _digest(said[-1]["role"], said[-1]["content"])
            ending = said[-1]["content"] if said[-1]["role"] == "assistant" else ""
            _cross_off(bookmark, [one["content"] for one in said if one["role"] == "user"])
        bookmark.save()
    if written and bookmark.awaited:
        return  # the next save finds the reply in the transcript, after its prompt
    # A reply in several parts is several lines of the transcript.
    known = bookmark.last == _digest("assistant", reply) or (ending and reply.endswith(ending))
    if reply and not known:
        _store_ahead(bookmark, "assistant", reply, store)


def _store_ahead(bookmark: Bookmark, role: str, text: str, store: Callable[[list[Json]], None]) -> None:
    digest = _digest(role, text)
    store([{"role": role, "content": storable(text), "id": f"{digest}-{bookmark.turns}"}])
    bookmark.awaited, bookmark.last, bookmark.turns = [], digest, bookmark.turns + 1
    bookmark.ahead = [*bookmark.ahead, digest][-_MOST_WAITING:]
    bookmark.save()


def _is_new(bookmark: Bookmark, message: Json) -> bool:
    if bookmark.ahead and (digest := _digest(message["role"], message["content"])) in bookmark.ahead:
        bookmark.ahead.remove(digest)
        return False
    return True


def _cross_off(bookmark: Bookmark, typed: list[str]) -> None:
    """The waiting prompts that the transcript has reached. It may spell one otherwise, or lack one."""
    stored = {_digest("user", text) for text in typed[-_MOST_WAITING:]} if bookmark.awaited else set()
    reached = [count for count, digest in enumerate(bookmark.awaited, 1) if digest in stored]
    del bookmark.awaited[: max(reached, default=len(typed))]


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
    return blake2b(ascii((role, mask(text)[0].split())).encode(), digest_size=12).hexdigest()
