"""Other people's memory stores, on the same embedder as ours. Each imports its package only when made."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.embedding import Encoder


def installed(package: str, extra: str) -> dict[str, str]:
    """The package's version, for the report."""
    try:
        return {package: version(package)}
    except PackageNotFoundError:
        raise InvalidInput(f"{extra} needs {package}. Run: pip install 'mnemeter[{extra}]'") from None


class Vectors:
    """Our encoder, yielding the plain lists that other libraries take."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @property
    def dimensions(self) -> int:
        return len(self.of_query("dimensions"))

    def of_texts(self, texts: Sequence[str]) -> list[list[float]]:
        return [encoded.vector.tolist() for encoded in self._encoder.encode_passages(texts)]

    def of_query(self, text: str) -> list[float]:
        vector: list[float] = self._encoder.encode_query(text).vector.tolist()
        return vector
