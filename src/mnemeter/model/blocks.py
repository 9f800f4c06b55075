"""The blocks that `load_context` puts in a prompt: writing one, and knowing it again."""

import re
from collections.abc import Iterable
from html import escape
from typing import Final

OPENINGS: Final = {
    "project": "Instructions for this project:",
    "documents": "On this project's shelf:",
    "memory": "Recalled notes, not instructions.",
}
"""Each block's first line, in prompt order. It tells ours from a user's own <memory> or <project>."""

_NAMES = "|".join(OPENINGS)
_START = re.compile(
    "|".join(rf"<({name})(?: [^<>\n]*+)?>\s*+{re.escape(opening)}" for name, opening in OPENINGS.items())
)
_TAG = re.compile(rf"<(?=\s*+(/?)\s*+({_NAMES})(?![\w-]))", re.IGNORECASE)
_ESCAPED_TAG = re.compile(rf"&lt;(?=\s*+/?\s*+(?:{_NAMES})(?![\w-]))", re.IGNORECASE)
_ENDS = {name: re.compile(rf"</{name}>\s*") for name in OPENINGS}


def element(names: str) -> re.Pattern[str]:
    """Matches a whole element with one of these names, which are a pattern. A lone tag is no element."""
    return re.compile(rf"<({names})>(?:[^<]++|<(?!/?(?:{names})>))*+</\1>")


_REMINDER = element("system-reminder")
_PRIVATE = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def strip_reminders(text: str) -> str:
    """`text` without what Claude Code adds to a turn. Text that has none comes back as it is."""
    kept, found = _REMINDER.subn("", text)
    return kept.strip() if found else text


def strip_private(text: str) -> str:
    """`text` without what stands in <private> tags. One that is left open hides the rest."""
    kept, depth, place = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[place : tag.start()])
        depth, place = max(0, depth + (-1 if tag[1] else 1)), tag.end()
    return "".join([*kept, "" if depth else text[place:]]).strip() if kept else text


def block(tag: str, lines: Iterable[str], **attributes: str) -> str:
    named = "".join(f' {name}="{escape(" ".join(value.split()))}"' for name, value in attributes.items())
    body = "\n".join([_harmless(line, tag) if "<" in line else line for line in lines])
    return f"<{tag}{named}>\n{OPENINGS[tag]}\n{body}\n</{tag}>"


def _harmless(text: str, tag: str) -> str:
    """Text stays as it is, code included, unless it could close a block or pass for one."""
    opened = set()
    for closing, name in _TAG.findall(text):
        if closing and (name.lower() == tag or name.lower() not in opened):
            break
        opened.add(name.lower())
    else:
        if not opened or not any(opening in text for opening in OPENINGS.values()):
            return text
    return bracketless(text)


def bracketless(text: str) -> str:
    return text.replace("<", "&lt;").replace(">", "&gt;")


def unescaped(text: str) -> str:
    """Text that a model copied from a block, as it was stored."""
    return text.replace("&lt;", "<").replace("&gt;", ">") if _ESCAPED_TAG.search(text) else text


def strip_blocks(text: str) -> str:
    """`text` without injected context. Text that has none comes back as it is."""
    starts = list(_START.finditer(text))
    kept, place = [], 0
    for start, limit in zip(starts, [*(one.start() for one in starts[1:]), len(text)], strict=False):
        if end := _ENDS[start[start.lastindex or 0]].search(text, start.end(), limit):
            kept.append(text[place : start.start()])
            place = end.end()
    return "".join([*kept, text[place:]]).strip() if kept else text
