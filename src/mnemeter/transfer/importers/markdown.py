"""Markdown: rules files such as CLAUDE.md, and the notes of Obsidian and basic-memory."""

import re
from collections.abc import Iterator
from itertools import accumulate

from mnemeter.files.objects import Json
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.front_matter import Property, as_metadata, split_front_matter
from mnemeter.transfer.importers.markup import LOST_LINE, readable, without_comments
from mnemeter.transfer.importers.prose import opening_heading, prose_notes
from mnemeter.transfer.importers.reading import Item, Noted, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import label, moment

_BOOKKEEPING = ("title", "tags", "tag", "cssclasses", "cssclass", "permalink")
_INCLUSION = re.compile(r"^@[\w~-]*+[./][\w./-]*+$", re.MULTILINE)


def recognises(source: Source) -> bool:
    return source.kind == "markdown"


def read(source: Source, reading: Reading) -> Iterator[Item]:
    whole = source.text()
    if (nul := whole.find("\0")) >= 0:
        line = whole.count("\n", 0, nul) + 1
        raise InvalidInput(f"{source.path}, line {line} holds a NUL character, which is not text. Remove it.")
    properties, body = split_front_matter(whole)
    body = without_comments(body)
    lost = list(accumulate(line.count(LOST_LINE) for line in body.split("\n")))
    body = body.replace(LOST_LINE, "")
    values = {name.lower(): ", ".join(_listed(value)) for name, value in properties}
    title, file_name = values.get("title", ""), source.path.stem
    times = {name: moment(values.get(name), reading.settings.timezone) for name in ("created", "date")}
    dated_by = next((name for name, time in times.items() if time), "")
    common: Json = {"at": times.get(dated_by), "metadata": as_metadata(properties) | {"source": source.name}}
    subject = title or opening_heading(body) or file_name
    notes = [
        (1, f"{subject[:500]}: {name}: {', '.join(_listed(value))}")
        for name, value in dict(properties).items()
        if name.lower() not in (*_BOOKKEEPING, dated_by)
        and _listed(value)
        and (name, value) != ("type", "note")
    ]
    found = prose_notes(body, title, file_name=file_name, dashes_underline=True, says=_says_something)
    notes += [(line + lost[line - 1], text) for line, text in found]
    if not notes and not properties:
        reading.skip("empty files")
        reading.remarks.append(f"Passed over {source.path}: it is empty.")
        return
    file_tags = _tags(properties)
    for line, written in notes or [(1, subject)]:
        text, own_tags = readable(written)
        tags = list(dict.fromkeys(file_tags + own_tags))[: limits.TAGS]
        yield Noted(common | {"text": text.strip() or subject, "tags": tags}, f"{source.path}, line {line}")


def _says_something(block: str) -> bool:
    """A block that only pulls in another file, or a picture, does not."""
    return bool(_INCLUSION.sub("", readable(block)[0]).strip())


def _listed(value: str | list[str]) -> list[str]:
    return [each for each in ([value] if isinstance(value, str) else value) if each not in ("", "null", "~")]


def _tags(properties: list[Property]) -> list[str]:
    written = (
        each for name, value in properties if name.lower() in ("tags", "tag") for each in _listed(value)
    )
    tags = (label(tag.strip().lstrip("#")) for each in written for tag in re.split(r",|\s#", each))
    return list(dict.fromkeys(filter(None, tags)))[: limits.TAGS]
