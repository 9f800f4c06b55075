"""Prose as notes: one for each paragraph or top-level list item, with all that gives it its meaning."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from markdown_it import MarkdownIt

# A note keeps its markup, so only the rules that say where one ends are on.
_BLOCKS = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "lheading", "list"]).disable("inline")
_LONGEST_REPEATED = 500
"""A longer heading or lead-in is not repeated in every note, or the notes would outgrow the file."""
_LEAD_IN = re.compile(r"\S.*:[*_]*|(\*\*|__).*\1")
_CODE = re.compile(r"```|~~~|    |\t|>|\|")

_Kind = Literal["heading", "item", "paragraph", "code"]


@dataclass(slots=True)
class _Block:
    kind: _Kind
    line: int
    text: str
    level: int = 0


def prose_notes(
    text: str,
    title: str = "",
    *,
    file_name: str = "",
    dashes_underline: bool = False,
    says: Callable[[str], bool] = bool,
) -> Iterator[tuple[int, str]]:
    """Each note with its line. It opens with its headings, as "allergic to nuts" says little without "Ana".

    `title` stands above every heading. `file_name` stands in for it, unless the text opens with its own.
    """
    blocks = [each for each in _blocks(text, dashes_underline) if each.level or says(each.text)]
    headings: dict[int, str] = {}
    top = title or ("" if blocks and blocks[0].level == 1 else file_name)
    runs = [list(run) for _, run in groupby(blocks, lambda block: block.kind == "heading" and block.line)]
    for run, following in pairwise([*runs, []]):
        first = run[0]
        if first.kind != "heading":
            section = _section(top, headings)
            yield from ((line, f"{section}: {note}" if section else note) for line, note in _led_in(run))
            continue
        top = top or (file_name if first.level == 1 and headings else "")
        headings = {level: kept for level, kept in headings.items() if level < first.level}
        is_bare = not following or 0 < following[0].level <= first.level
        if first.text and (is_bare or len(first.text) > _LONGEST_REPEATED):
            yield first.line, _section(top, headings | {first.level: first.text})
        headings[first.level] = first.text[:_LONGEST_REPEATED]


def opening_heading(text: str) -> str:
    blocks = _blocks("\n".join(text.lstrip().split("\n", 2)[:2]), True)
    return blocks[0].text if blocks and blocks[0].level == 1 else ""


def _section(top: str, headings: dict[int, str]) -> str:
    names = filter(None, (top[:_LONGEST_REPEATED], *headings.values()))
    return " > ".join(name for name, _ in groupby(names))


def _led_in(blocks: list[_Block]) -> Iterator[tuple[int, str]]:
    """Cut from "Never do these:", a prohibition would read as an order."""
    lead_in, held, size = "", list[_Block](), 0
    kinds = ["", *(block.kind for block in blocks), ""]
    for block, kind_before, kind_after in zip(blocks, kinds, kinds[2:], strict=False):
        if block.kind == "paragraph":
            text = f"{lead_in}\n{block.text}".lstrip() if kind_before == "paragraph" else block.text
            announces = kind_after and _LEAD_IN.fullmatch(text.rpartition("\n")[2])
            leads = kind_after == "item" or (announces and len(text) <= _LONGEST_REPEATED)
            lead_in = text if leads else ""
            if not leads or text.endswith((".", "!", "?")):  # a sentence also stands by itself
                yield block.line, text
            continue
        is_step = kind_after == "item" and not block.text.startswith(">")  # code between two items
        if (kind_before, block.kind) == ("item", "code") and not is_step:
            lead_in = ""
        held.append(block)
        size += len(block.text)
        if len(lead_in) <= _LONGEST_REPEATED or size > len(lead_in) or kind_after != "item":
            yield held[0].line, _joined(lead_in, held)
            held, size = [], 0


def _joined(lead_in: str, blocks: list[_Block]) -> str:
    if len(blocks) == 1 and (not lead_in or (blocks[0].kind == "item" and lead_in.endswith(":"))):
        return f"{lead_in} {blocks[0].text}".lstrip()
    return "\n".join([lead_in, *(f"- {each.text}" if each.kind == "item" else each.text for each in blocks)])


def _blocks(text: str, dashes_underline: bool) -> list[_Block]:
    """What is neither blank nor markup stays in a block, whatever the parser makes of it."""
    lines = [line.rstrip() for line in text.split("\n")]
    gaps = {at for at, line in enumerate(lines) if not line or (len(line) > 2 and not line.strip("= "))}
    headings: dict[int, _Block] = {}
    markers: dict[int, int] = {}  # where a block starts, and the width of its list marker if it has one
    tokens = _BLOCKS.parse("\n".join(lines).replace("•", "-"))
    margin, last_stop, last_end = 0, 0, -1
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            gaps.difference_update(range(start, end))
        elif token.type == "list_item_open" and token.level == 1:
            indent = len(lines[start]) - len(lines[start].lstrip())
            # People indent "- a" under "1." by less than CommonMark asks, and still mean it to be inside.
            if start == last_end and indent > margin and not any(lines[last_stop:start]):
                gaps.difference_update(range(last_stop, start))
                del markers[last_stop]
            else:
                markers[start], margin = indent + len(token.info + token.markup), indent
            last_stop, last_end = _end_of_item(lines, start, end), end
            gaps.difference_update(range(start, last_stop))
            markers[last_stop] = 0
        elif token.type in ("hr", "heading_open") and token.level == 0:
            gaps.add(end - 1)
            # In plain text, dashes under a line part two notes more often than they mark a heading.
            if token.type != "hr" and (dashes_underline or token.markup != "-") and end - start <= 2:
                gaps.add(start)
                name = lines[start].lstrip().removeprefix(token.markup).lstrip()
                width = len(tokens[index + 1].content)
                headings[start] = _Block("heading", start + 1, name[:width], int(token.tag[1]))
    blocks = []
    for start, end in pairwise([*sorted({0, *gaps, *markers}), len(lines)]):
        if start in headings:
            blocks.append(headings[start])
        start += start in gaps
        whole, marker = "\n".join(lines[start:end]), markers.get(start, 0)
        if said := whole[marker:].strip():
            kind: _Kind = "item" if marker else "code" if _CODE.match(whole) else "paragraph"
            blocks.append(_Block(kind, start + 1, said))
    return blocks


def _end_of_item(lines: list[str], start: int, end: int) -> int:
    """With no blank line before it, CommonMark runs "Don't:" into the item above. It leads the next list."""
    stop = end
    while stop > start + 1 and not lines[stop - 1]:
        stop -= 1
    loose = stop
    while loose > start + 1 and lines[loose - 1][:1].strip():
        loose -= 1
    if loose == stop:
        return stop
    before_item = end < len(lines) and re.match(r"\s*([-*+•]|\d+[.)])\s", lines[end])
    for at in range(loose, stop):
        if _LEAD_IN.fullmatch(lines[at]) or (before_item and lines[at][0].isupper()):
            return at
    return stop
