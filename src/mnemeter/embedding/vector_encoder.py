"""What every encoder that yields one vector a text has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from mnemeter.embedding.encoder import Encoded
from mnemeter.model.errors import EmbedderError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def unit_rows(rows: NDArray[Any]) -> NDArray[np.float32]:
    """Scale each row to length one. A row of zeros stays zeros."""
    import numpy as np

    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    scaled: NDArray[Any] = rows / np.maximum(lengths, np.finfo(rows.dtype).tiny)
    return scaled.astype(np.float32, copy=False)


class VectorEncoder(ABC):
    """Checks and normalises the vectors that a subclass obtains."""

    kind: Literal["vectors"] = "vectors"

    def __init__(self, name: str) -> None:
        self.name = name
        self._size: int | None = None

    @abstractmethod
    def _embed(self, texts: list[str]) -> Any: ...

    def _embed_query(self, text: str) -> Any:
        return self._embed([text])

    def encode_passages(self, texts: Sequence[str]) -> list[Encoded]:
        return self._checked(self._embed(list(texts)), len(texts)) if texts else []

    def encode_query(self, text: str) -> Encoded:
        return self._checked(self._embed_query(text), 1)[0]

    def _checked(self, reply: Any, count: int) -> list[Encoded]:
        import numpy as np

        try:
            rows = np.asarray(reply, dtype=np.float64)
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise self._refusal("something other than lists of numbers of one length") from error
        if rows.ndim != 2 or len(rows) != count or not rows.size:
            raise self._refusal(f"the shape {rows.shape} for {count} text(s)")
        if not (np.abs(rows) <= np.finfo(np.float32).max).all():  # NaN fails every comparison
            raise self._refusal("NaN, null or infinite values")
        if self._size not in (None, rows.shape[1]):
            raise self._refusal(f"vectors of size {rows.shape[1]} after vectors of size {self._size}")
        self._size = rows.shape[1]
        return [Encoded(row) for row in unit_rows(rows)]

    def _refusal(self, what: str) -> EmbedderError:
        return EmbedderError(
            f"The embedder {self.name!r} returned {what}. "
            "It must return one vector of finite numbers for each text, always of the same size."
        )
