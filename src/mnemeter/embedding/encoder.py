"""What the engine needs of an encoder, and what users implement to bring their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Spans = Sequence[tuple[int, int]]


class Embedder(Protocol):
    """A user's own embedder. An optional `name` attribute is what the store records."""

    def embed(self, texts: list[str], /) -> Any:
        """Return one vector per text, as nested sequences or a 2-D array."""


@dataclass(frozen=True, slots=True)
class Encoded:
    vector: NDArray[np.float32]
    """Unit length, or all zeros; empty for an encoder without vectors."""
    token_signs: NDArray[np.uint8] | None = None
    """Packed signs of each word piece's vector, a row each, without special tokens or punctuation."""
    token_spans: NDArray[np.int32] | None = None
    """Queries only: where each of those pieces starts and ends in the text."""
    token_vectors: NDArray[np.float32] | None = None
    """Queries only: those pieces' vectors."""
    part_vectors: NDArray[np.float32] | None = None
    """Passages only: a unit vector for each part that was asked for."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """Canonical name, recorded in the store. Reading it loads nothing."""

    @property
    def kind(self) -> Literal["tokens", "pieces", "vectors", "keywords"]:
        """The richest thing it yields. "tokens" are the default model's word pieces, "pieces" another's."""

    def encode_passages(self, texts: Sequence[str]) -> list[Encoded]: ...

    def encode_query(self, text: str) -> Encoded: ...
