"""Markdown's comments and Obsidian's additions, which mean nothing within code."""

import re
from collections.abc import Iterator
from typing import Literal

LOST_LINE = "\r"
"""Stands for a line break that went with a comment, so that lines keep their numbers."""

_OPENING = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,}+)(?P<language>[^\n]*+)"
    r"|(?<!\\)(?P<ticks>`++)|<!--|(?<!\d)%%",
    re.MULTILINE,
)
_BLOCK_END = re.compile(r"\n[ \t]*+(?:\n|[-*+] |\d{1,9}[.)] |#|```|~~~|<!--)|\Z")
_QUERIES = ("dataview", "dataviewjs")
_LINK = re.compile(r"(!?)\[\[(?!\s)([^][|\n]+)(?:\|([^][\n]*))?\]\]")
_ATTACHMENT = re.compile(
    r"[^#]*\.(png|jpe?g|gif|svg|webp|bmp|avif|pdf|mp[34]|m4a|wav|ogg|mov|webm)\b.*", re.I
)
_BLOCK_ID = re.compile(r" \^[A-Za-z0-9][A-Za-z0-9-]++$|^\^[A-Za-z0-9-]++$", re.MULTILINE)
_CALLOUT = re.compile(r"^((?:> ?)++)\[!([\w-]+)\][+-]?", re.MULTILINE)
_TAG = re.compile(r"(?<!\S)#(?!\d++(?![\w/-]))(\w[\w/-]{0,60}+)(?![\w/-])")


def without_comments(text: str) -> str:
    """A line that held only a comment goes too, so that it parts nothing. `text` holds no NUL."""
    kept = "".join(
        "\0" + LOST_LINE * piece.count("\n") if kind == "comment" else piece
        for kind, piece in _stretches(text)
    )
    kept = re.sub(
        r"^[ \t>]*+(\0[\0\r \t]*+)\n", lambda line: LOST_LINE * (line[1].count("\r") + 1), kept, flags=re.M
    )
    return re.sub(r"(?<= )(\0[\0\r]*+) ", r"\1", kept).replace("\0", "")


def readable(text: str) -> tuple[str, list[str]]:
    """The text as Obsidian shows it, and its tags."""
    pieces, tags = [], []
    for kind, piece in _stretches(text):
        if kind != "code":
            tags += _TAG.findall(piece)
            piece = _CALLOUT.sub(r"\1\2:", _BLOCK_ID.sub("", _LINK.sub(_link, piece)))
        pieces.append(piece)
    return "".join(pieces), tags


def _link(link: re.Match[str]) -> str:
    """Both names stay, as either may be searched for."""
    embedded, target, shown = link[1], link[2].rstrip("\\"), link[3]
    if embedded and _ATTACHMENT.fullmatch(target):
        return ""
    name = " > ".join(part for part in target.split("#") if part and not part.startswith("^"))
    return f"{shown} ({name})" if shown and name and shown != name else shown or name


def _stretches(text: str) -> Iterator[tuple[Literal["prose", "code", "comment"], str]]:
    """Whichever of code and comment opens first holds the other. A mark that nothing closes is prose."""
    done = place = block_end = 0
    unclosed: dict[str, int] = {}  # how far each mark is known to have no end, which keeps this linear
    while opening := _OPENING.search(text, place):
        place, mark = opening.end(), opening[0]
        kind: Literal["code", "comment"] = "code"
        limit = len(text)
        if fence := opening["fence"]:
            closing = rf"(?m)^[ \t>]*+{fence[0]}{{{len(fence)},}}+[ \t]*+$|\Z"
            kind = "comment" if opening["language"].strip() in _QUERIES else "code"
        elif opening["ticks"]:
            if block_end <= place and (found := _BLOCK_END.search(text, place)):
                block_end = found.start()
            closing, limit = rf"(?<!`)`{{{len(mark)}}}(?!`)", block_end
        else:
            kind, closing = "comment", "-->" if mark == "<!--" else "%%"
        if unclosed.get(closing, -1) >= limit:
            continue
        if not (end := re.compile(closing).search(text, place, limit)):
            unclosed[closing] = limit
            continue
        yield "prose", text[done : opening.start()]
        yield kind, text[opening.start() : end.end()]
        done = place = end.end()
    yield "prose", text[done:]
