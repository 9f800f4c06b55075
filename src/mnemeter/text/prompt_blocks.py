"""Writing a prompt block so that stored text cannot close it."""

from collections.abc import Iterable
from html import escape

from mnemeter.model.blocks import OPENINGS, strip_blocks

__all__ = ["block", "strip_blocks"]


def block(tag: str, lines: Iterable[str], **attributes: str) -> str:
    named = "".join(f' {name}="{escape(" ".join(value.split()))}"' for name, value in attributes.items())
    body = escape("\n".join(lines), quote=False)
    return f"<{tag}{named}>\n{OPENINGS[tag]}\n{body}\n</{tag}>"
