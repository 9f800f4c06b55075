"""Markdown and plain text as notes: one for each paragraph or top-level list item."""

import re
from collections.abc import Iterable, Iterator

import yaml
from markdown_it import MarkdownIt

from mnemeter.files.objects import Json

# A note keeps its markup, so only the rules that say where one ends are on.
_BLOCKS = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "lheading", "list"]).disable("inline")
_FRONT_MATTER = re.compile(r"---\n(?=[\w-]+:\s)((?:.*\n){1,98}?)---$", re.MULTILINE)


def prose_notes(lines: Iterable[str], name: str) -> Iterator[tuple[int, Json]]:
    text, metadata = "\n".join(line.rstrip() for line in lines), {"source": name}
    if front := _FRONT_MATTER.match(text):
        text, metadata = "\n" * front[0].count("\n") + text[front.end() :], _properties(front[1]) | metadata
    for line, note in _notes(text):
        yield line, {"text": note, "metadata": metadata}


def _notes(text: str) -> Iterator[tuple[int, str]]:
    """A note opens with its headings, as "allergic to nuts" says little without "Ana"."""
    lines = text.split("\n")
    # What is neither blank nor markup stays in a note, whatever the parser makes of it.
    gaps = {at for at, line in enumerate(lines) if not line or (len(line) > 2 and not line.strip("= "))}
    items, titles = set[int](), dict[int, tuple[str, str]]()
    tokens = _BLOCKS.parse(text.replace("•", "-"))
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            gaps.difference_update(range(start, end))
        elif token.type == "list_item_open" and token.level == 1:
            items.add(start)
            lines[start] = lines[start].lstrip()[len(token.info + token.markup) :]
        elif token.type in ("hr", "heading_open") and token.level == 0:
            gaps.add(end - 1)
            # In plain text, dashes under a line part two notes more often than they mark a heading.
            if token.type != "hr" and token.markup != "-" and end - start <= 2:
                gaps.add(start)
                width = len(tokens[index + 1].content)
                titles[start] = token.tag, lines[start].lstrip().removeprefix(token.markup).lstrip()[:width]
    headings: dict[str, str] = {}
    cuts = sorted({0, *gaps, *items})
    for start, end in zip(cuts, [*cuts[1:], len(lines)], strict=True):
        if start in titles:
            level, title = titles[start]
            headings = {above: kept for above, kept in headings.items() if above < level} | {level: title}
        start += start in gaps
        if note := "\n".join(lines[start:end]).strip():
            section = " > ".join(filter(None, headings.values()))
            yield start + 1, f"{section}: {note}" if section else note


def _properties(front_matter: str) -> dict[str, str]:
    """Values stay text, so `no` is not false, and a list is as it was written."""

    def written(node: yaml.Node) -> str:
        source = front_matter[node.start_mark.index : node.end_mark.index]
        return str(node.value if isinstance(node, yaml.ScalarNode) else source).strip()

    try:
        root = yaml.compose(front_matter, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        root = None
    if not isinstance(root, yaml.MappingNode):
        return {"front_matter": front_matter.strip()}
    return {written(key): written(value) for key, value in root.value}
