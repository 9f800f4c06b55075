"""What the readers of chats share: a turn as `add_messages` takes it, and loosely typed JSON."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from mnemeter.files.objects import Json
from mnemeter.files.spelled_times import parse_stamp
from mnemeter.model import limits
from mnemeter.model.checks import encodable
from mnemeter.model.errors import InvalidInput

Skip = Callable[[str], object]
"""Called once for each thing left out, with a plural name for its kind."""

_CUT_MARK = "\n[cut: over the size limit]"


def turn(role: str, text: str, *, id: object = None, at: datetime | None = None, name: object = None) -> Json:
    """Another program's file is not the user's to mend, so a turn is made storable instead of refused."""
    message: Json = {"role": role, "content": storable(text.strip())}
    given = {"id": label(id), "at": at, "name": label(name)}
    return message | {field: value for field, value in given.items() if value}


def storable(text: str, limit: int = limits.TEXT_BYTES, mark: str = _CUT_MARK) -> str:
    data = encodable(text).replace("\0", "\u2400").encode()
    return data.decode() if len(data) <= limit else data[: limit - len(mark)].decode(errors="ignore") + mark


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
