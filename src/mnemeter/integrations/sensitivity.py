"""How sensitive a model's reply is."""

from collections.abc import Iterable
from contextlib import suppress

from mnemeter.api.memory import Memory
from mnemeter.model.errors import NotFound
from mnemeter.model.scope import level


def highest_sensitivity(view: Memory, ids: Iterable[str], at_least: Iterable[str]) -> str:
    """A reply may repeat anything that the model was shown: these records, and text at these levels."""
    shown = list(at_least)
    for id in ids:
        with suppress(NotFound):
            shown.append(view.get(id).sensitivity)
    return max(shown, key=level)
