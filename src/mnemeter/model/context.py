"""What `load_context` returns."""

from dataclasses import dataclass, field

from mnemeter.model.record import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Context(Result):
    text: str
    """The blocks, ready for a prompt. Empty if there is nothing to say, or no room."""
    blocks: dict[str, str] = field(hash=False)
    """Those of `project`, `documents` and `memory` that have content."""
    tokens: dict[str, int] = field(hash=False)
    """For each of the three blocks; 0 if it is absent."""
    total_tokens: int
    """Of `text`. Never above the budget."""
    ids: tuple[str, ...]
    """The records and documents used, in the order chosen."""
    shortened: tuple[str, ...]
    """Which of `instructions`, `pinned`, `working` and `documents` did not fit whole."""
