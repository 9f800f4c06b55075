"""Any sentence-transformers model, by name. PyTorch is imported only when the first text is encoded."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

from mnemeter.embedding.cores import model_threads
from mnemeter.embedding.encoder import Encoded
from mnemeter.embedding.vector_encoder import unit_rows
from mnemeter.model import forks
from mnemeter.model.checks import encodable
from mnemeter.model.errors import EmbedderError

SENTENCE_PREFIX = "sentence-transformers:"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TEXTS_AT_ONCE = 256  # every token's vector is held until they are all done


class SentenceEncoder:
    kind: Literal["pieces"] = "pieces"

    def __init__(self, source: str) -> None:
        """`source` is a hub name or the absolute path of a folder."""
        self.name, self._source = SENTENCE_PREFIX + source, source
        self._model: Any = None
        self._running = threading.Lock()  # its tokenizer is not safe to share

    def encode_passages(self, texts: Sequence[str]) -> list[Encoded]:
        batches = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))
        return [
            Encoded(one.vector, one.token_signs)
            for batch in batches
            for one in self._encoded(batch, "document", "passage")
        ]

    def encode_query(self, text: str) -> Encoded:
        return self._encoded([text], "query")[0]

    def _encoded(self, texts: Sequence[str], *prompt_names: str) -> list[Encoded]:
        with forks.held_off(), self._running:
            model = self._model = self._model or self._load()
            prompt = next(filter(None, map(model.prompts.get, prompt_names)), "")
            safe = list(map(encodable, texts))
            outputs = model.encode(safe, prompt=prompt, output_value=None, show_progress_bar=False)
            return [_read(model, prompt, text, output) for text, output in zip(safe, outputs, strict=True)]

    def _load(self) -> Any:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            library = import_module("sentence_transformers")
        except ImportError as error:
            raise EmbedderError(
                f"The embedder {self.name!r} needs more packages: pip install 'mnemeter[multilingual]'."
            ) from error
        import_module("torch").set_num_threads(model_threads())
        import_module("transformers").logging.disable_progress_bar()
        try:
            return library.SentenceTransformer(self._source)
        except Exception as error:  # from the hub's client, PyTorch or the model's own files
            reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
            raise EmbedderError(
                f"Could not load the model {self._source} ({reason}). Check its name, and the network."
            ) from error


def _read(model: Any, prompt: str, text: str, output: dict[str, Any]) -> Encoded:
    import numpy as np

    vector = unit_rows(output["sentence_embedding"].float().cpu().numpy()[None])[0]
    if "token_embeddings" not in output or not getattr(model.tokenizer, "is_fast", False):
        return Encoded(vector)  # a static model, or a tokenizer that cannot say where its pieces are
    rows = output["token_embeddings"][output["attention_mask"].bool()].float().cpu().numpy()
    pieces = model.tokenizer(
        prompt + text, truncation=True, max_length=len(rows), return_offsets_mapping=True
    )
    spans = np.array(pieces["offset_mapping"], np.int32).reshape(-1, 2) - len(prompt)
    words = [n for n, piece in enumerate(pieces.tokens()) if spans[n, 1] > 0 and any(map(str.isalnum, piece))]
    tokens = unit_rows(rows[words])
    return Encoded(vector, np.packbits(tokens > 0, axis=1), spans[words].clip(0), tokens)
