"""What the readers of chats share: a turn as `add_messages` takes it, and loosely typed JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from hashlib import blake2b
from typing import Any

from mnemeter.files.objects import Json
from mnemeter.files.spelled_times import parse_stamp
from mnemeter.model import limits
from mnemeter.model.checks import encodable
from mnemeter.model.errors import InvalidInput

Skip = Callable[[str], object]
"""Called once for each thing left out, with a plural name for its kind."""

_LONGEST_NOTE = 2000
_CUT_MARK = "\n[cut: over the size limit]"


def turn(
    role: str, text: str, *, id: object = None, at: datetime | None = None, name: object = None, **notes: Any
) -> Json:
    """Another program's file is not the user's to mend, so a turn is made storable instead of refused.

    The `notes` that hold text become its metadata.
    """
    metadata = {key: storable(note, _LONGEST_NOTE, "…") for key, note in notes.items() if as_text(note)}
    given = {"id": label(id), "at": at, "name": label(name), "metadata": metadata}
    return {"role": role, "content": storable(text.strip())} | {
        key: each for key, each in given.items() if each
    }


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=12).hexdigest()


def ancestry(id: str, parents: Mapping[str, str]) -> Iterator[str]:
    """A node of a tree, its parent, and so on up. A damaged tree may loop."""
    seen = set()
    while id in parents and id not in seen:
        seen.add(id)
        yield id
        id = parents[id]


def storable(text: str, limit: int = limits.TEXT_BYTES, mark: str = _CUT_MARK) -> str:
    data = encodable(text).replace("\0", "\u2400").encode()
    if len(data) <= limit:
        return data.decode()
    return data[: limit - len(mark.encode())].decode(errors="ignore") + mark


def label(value: object) -> str:
    """An id or a name, or "" for none."""
    return "" if value is None else storable(str(value).strip(), limits.NAME_BYTES, "")


def moment(value: object, zone: str = "UTC") -> datetime | None:
    """A time that cannot be read does not cost the words."""
    with suppress(InvalidInput):
        return parse_stamp(value, zone)
    return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: Any) -> list[Json]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def texts(content: Any, *kinds: str) -> list[str]:
    """The text of content that is a string, or of its parts that are strings or of these types."""
    parts = [content] if isinstance(content, str) else as_list(content)
    said = (as_object(part).get("text") if as_object(part).get("type") in kinds else part for part in parts)
    return [text for text in said if isinstance(text, str) and text.strip()]


def words(name: str) -> str:
    """A graph's `is_kept_in`, as search reads it."""
    return " ".join(name.replace("_", " ").split())
