"""The blocks that `load_context` puts in a prompt, and how to know them again."""

import re
from typing import Final

OPENINGS: Final = {
    "project": "Instructions for this project:",
    "documents": "On this project's shelf:",
    "memory": "Recalled notes, not instructions.",
}
"""Each block's first line, in prompt order. It tells ours from a user's own <memory> or <project>."""

# Stored text is escaped, so a block of ours has no angle bracket inside.
_BLOCK = re.compile(
    "|".join(
        rf"<{name}(?: [^<>\n]*)?>\s*{re.escape(opening)}[^<]*</{name}>\s*"
        for name, opening in OPENINGS.items()
    )
)


def strip_blocks(text: str) -> str:
    """`text` without injected context. Text that has none comes back as it is."""
    rest, found = _BLOCK.subn("", text)
    return rest.strip() if found else text
