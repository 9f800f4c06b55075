"""Read a data set's JSON and JSONL, with errors that say where the fault is."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TextIO

import ijson
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from mnemeter.files.objects import Json as Json
from mnemeter.files.objects import folded, json_objects
from mnemeter.files.spelled_times import parse_time
from mnemeter.files.text import open_text, read_text, text_lines
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.scope import SENSITIVITIES


class Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, frozen=True)

    type: str


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be blank")
    return text


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(value: str) -> str:
        if value.lower() not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return value.lower()

    return AfterValidator(check)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Filled = Annotated[str, AfterValidator(_filled)]
Blankable = Annotated[str | None, AfterValidator(lambda text: text or None)]
Names = Annotated[tuple[Filled, ...], BeforeValidator(_as_list)]
Time = Annotated[datetime | None, BeforeValidator(lambda text: parse_time(str(text)) if text else None)]
Sensitivity = Annotated[str, _one_of(SENSITIVITIES)]
MemoryType = Annotated[str, _one_of(MEMORY_TYPES)]


@contextmanager
def located(place: object) -> Iterator[None]:
    """Turn data of the wrong shape into an error that names `place`."""
    try:
        yield
    except InvalidInput:
        raise
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}".removeprefix(": ") for e in error.errors()
        )
        faults = faults.replace("Value error, ", "").replace(
            "Extra inputs are not permitted", "unknown field"
        )
        raise InvalidInput(f"{place}: {faults}. Correct the fields named.") from error
    except KeyError as error:
        raise InvalidInput(f"{place}: the field {error} is missing. Add it.") from error
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InvalidInput(f"{place}: {error}. Check the type of each value there.") from error


def read_json(path: Path) -> Any:
    content = read_text(path)
    with located(f"{path} is not valid JSON"):
        return json.loads(content)


def json_rows(path: Path) -> Iterator[tuple[str, Json]]:
    """Each row's place and object, from JSONL or an array. Field names and `type` are put in lower case."""
    with open_text(path) as text:
        is_array = text.read(4096).lstrip().startswith("[")
    for place, row in json_array(path) if is_array else json_objects(text_lines(path), path):
        fields = {name: value for name, value in folded(row).items() if value is not None}
        yield place, {**fields, "type": str(fields.get("type", "")).strip().lower()}


class _Utf8Reader:
    """ijson reads UTF-8 bytes only."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int = -1) -> bytes:
        return self._text.read(size).encode()


def json_array(path: Path) -> Iterator[tuple[str, Json]]:
    """Each entry's place and object, streamed, as a published set can be one array of gigabytes."""
    with open_text(path) as text:
        try:
            for number, entry in enumerate(ijson.items(_Utf8Reader(text), "item", use_float=True), 1):
                if not isinstance(entry, dict):
                    raise InvalidInput(f"{path}, entry {number} is not a JSON object. Write it as {{…}}.")
                yield f"{path}, entry {number}", entry
        except ijson.JSONError as error:
            reason = str(error).splitlines()[0]
            raise InvalidInput(f"{path} is not valid JSON ({reason}). Is the file complete?") from error


def first_object(path: Path) -> Json:
    for _, first in json_rows(path):
        return first
    raise InvalidInput(f"{path} is empty. Give a file of JSON objects, one a line or in an array.")


def text_of(entry: Json, name: str) -> str:
    if not isinstance(text := entry[name], str):
        raise ValueError(f"the field {name!r} must be text, not {json.dumps(text):.40}")
    return text.strip()


def sha256_of(paths: Iterable[Path]) -> str:
    """The hash of the files joined end to end."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
