"""Scope names that read the same as others. Names are compared exactly, so these make a second user."""

import logging
import unicodedata

from mnemeter.model.scope import View

_log = logging.getLogger("mnemeter")
_ZERO_WIDTH = "\u200b\u2060\ufeff"
_MOST_REMEMBERED = 1000


def usual_form(name: str) -> str:
    """With composed accents, and nothing blank at either end."""
    blank = _ZERO_WIDTH + "".join(filter(str.isspace, name))
    return unicodedata.normalize("NFC", name.strip(blank))


class NameWarnings:
    """Logs each odd name once. A log line, unlike a Python warning, cannot be made to stop a program."""

    def __init__(self) -> None:
        self._said: set[tuple[str, str]] = set()

    def check(self, view: View) -> None:
        for one in (view, *view.also):
            for part in ("tenant", "user", "agent", "project"):
                name = getattr(one, part)
                if (usual := usual_form(name)) != name and (part, name) not in self._said:
                    if len(self._said) >= _MOST_REMEMBERED:
                        self._said.clear()
                    self._said.add((part, name))
                    _warn(part, name, usual)


def _warn(part: str, name: str, usual: str) -> None:
    faults = {
        "outer spaces": unicodedata.normalize("NFC", name) != usual,
        "decomposed accents": not unicodedata.is_normalized("NFC", name),
    }
    _log.warning(
        f"The {part} name %a has %s, so it is a different {part} from %a, with memories of its own. If one "
        f"{part} is meant, always pass unicodedata.normalize('NFC', name.strip()). "
        "What is stored under this name stays there.",
        name,
        " and ".join(fault for fault, found in faults.items() if found),
        usual,
    )
