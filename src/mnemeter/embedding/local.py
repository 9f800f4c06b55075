"""An ONNX model on this machine, loaded when it is first needed."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from mnemeter.embedding import head_start
from mnemeter.embedding.encoder import Encoded, Spans
from mnemeter.embedding.model_files import DEFAULT_MODEL, locate
from mnemeter.model import forks

if TYPE_CHECKING:
    from mnemeter.embedding.onnx_model import OnnxModel


class LocalEncoder:
    def __init__(self, source: str) -> None:
        """`source` is a hub name or the absolute path of a folder."""
        self.name = source
        self.kind: Literal["tokens", "pieces"] = "tokens" if source == DEFAULT_MODEL else "pieces"
        self._model: OnnxModel | None = None
        self._loading = threading.Lock()

    def encode_passages(self, texts: Sequence[str], parts: Sequence[Spans] = ()) -> list[Encoded]:
        if not texts:
            return []
        return self._apart("encode_passages", texts, parts) or self._loaded().encode_passages(texts, parts)

    def encode_query(self, text: str) -> Encoded:
        return self._apart("encode_query", text) or self._loaded().encode_query(text)

    def _apart(self, method: str, *arguments: object) -> Any:
        return head_start.ask(method, *arguments) if self.name == DEFAULT_MODEL else None

    def _loaded(self) -> OnnxModel:
        return self._model or self._load()

    def _load(self) -> OnnxModel:
        with forks.held_off(), self._loading:
            if self._model is None:
                from mnemeter.embedding.onnx_model import OnnxModel

                self._model = OnnxModel(locate(self.name))
            return self._model
