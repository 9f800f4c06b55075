"""Run a transformer encoder on ONNX Runtime. Imported only when a model is about to load."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from mnemeter.embedding.cores import model_threads
from mnemeter.embedding.encoder import Encoded, Spans
from mnemeter.embedding.model_files import TOKENIZER, ModelFiles
from mnemeter.embedding.model_settings import read_settings
from mnemeter.embedding.vector_encoder import unit_rows
from mnemeter.model import forks
from mnemeter.model.checks import encodable
from mnemeter.model.errors import EmbedderError

_BATCH_TEXTS = 16
_BATCH_TOKENS = 1024  # padding included
# Every token carries some of the whole text. Less this share, a sentence is most like it is alone.
_SHARED_WITH_NEIGHBOURS = 0.4


class OnnxModel:
    def __init__(self, files: ModelFiles) -> None:
        self._graph = files.graph
        try:
            self._settings = read_settings(files)
            self._tokenizer = _open_tokenizer(files.folder / TOKENIZER)
            self._session = _open_session(files.graph)
        except EmbedderError:
            raise
        except Exception as error:  # both libraries raise plain Exception
            raise EmbedderError(
                f"Could not load the model in {files.folder} ({error}). Replace the damaged files; "
                "a model from the hub is downloaded again once its cache folder is deleted."
            ) from error
        self._inputs = {node.name for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = ["sentence_embedding" if "sentence_embedding" in outputs else outputs[0]]
        self._with_tokens = len(self._session.get_outputs()[outputs.index(self._output[0])].shape) == 3
        self._special = set(self._tokenizer.get_added_tokens_decoder())
        self._is_word = cache(self._look_up_word)
        self._reopening = threading.Lock()
        if self._session.get_session_options().intra_op_num_threads > 1:
            forks.renew_in_child(self, OnnxModel._abandon_session)

    def encode_passages(self, texts: Sequence[str], parts: Sequence[Spans] = ()) -> list[Encoded]:
        prefix = self._settings.passage_prefix
        encodings = [self._tokenizer.encode(encodable(prefix + text)) for text in texts]
        pieces = [self._cut(encoding.ids) for encoding in encodings]
        encoded: dict[int, Encoded] = {}
        for batch in length_sorted_batches([len(ids) for ids in pieces]):
            states = self._run([pieces[place] for place in batch])
            vectors = unit_rows(np.stack([self._pool(rows) for rows in states]))
            for place, rows, vector in zip(batch, states, vectors, strict=True):
                signs = _signs(rows[self._words(pieces[place])]) if self._with_tokens else None
                pooled = _pooled(rows, encodings[place].offsets, parts[place]) if parts else None
                encoded[place] = Encoded(vector, signs, part_vectors=pooled)
        return [encoded[place] for place in range(len(texts))]

    def encode_query(self, text: str) -> Encoded:
        encoding = self._tokenizer.encode(encodable(self._settings.query_prefix + text))
        ids = self._cut(encoding.ids)
        (rows,) = self._run([ids])
        vector = unit_rows(self._pool(rows)[None])[0]
        if not self._with_tokens:
            return Encoded(vector)
        words, offsets = self._words(ids), encoding.offsets
        skipped = len(self._settings.query_prefix)
        words = [place for place in words if offsets[place][1] > skipped]
        spans = (np.array([offsets[place] for place in words], np.int32).reshape(-1, 2) - skipped).clip(0)
        tokens = unit_rows(rows[words])
        return Encoded(vector, _signs(tokens), spans, tokens)

    def _cut(self, ids: list[int]) -> list[int]:
        """Keep what the model can read, and the closing token that it expects."""
        limit = self._settings.max_tokens
        return (ids or [0]) if len(ids) <= limit else ids[: limit - 1] + ids[-1:]

    def _run(self, pieces: list[list[int]]) -> list[NDArray[np.float32]]:
        """Each text's token vectors without padding; a single row if the graph pools by itself."""
        ids, mask, types = np.zeros((3, len(pieces), max(map(len, pieces))), dtype=np.int64)
        for row, own in enumerate(pieces):
            ids[row, : len(own)] = own
            mask[row, : len(own)] = 1
        feed = {"input_ids": ids, "attention_mask": mask}
        if "token_type_ids" in self._inputs:
            feed["token_type_ids"] = types
        if "position_ids" in self._inputs:
            feed["position_ids"] = mask.cumsum(axis=1) - 1
        with forks.held_off():
            try:
                states = self._own_session().run(self._output, feed)[0].astype(np.float32, copy=False)
            except Exception as error:
                raise EmbedderError(
                    f"{self._graph} failed ({error}). Is it a text embedding model?"
                ) from error
        if states.ndim == 2:
            states = states[:, None]
        return [rows[: len(own)] for rows, own in zip(states, pieces, strict=True)]

    def _own_session(self) -> Any:
        with self._reopening:
            if self._session is None:
                self._session = _open_session(self._graph)
            return self._session

    def _abandon_session(self) -> None:
        """Its threads stayed in the parent. Freeing it, even at exit, would wait for them for ever."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._session = None

    def _pool(self, rows: NDArray[np.float32]) -> Any:
        match self._settings.pooling:
            case "cls":
                return rows[0]
            case "lasttoken":
                return rows[-1]
            case "max":
                return rows.max(axis=0)
            case _:
                return rows.sum(axis=0)  # the mean, once it is scaled to unit length

    def _words(self, ids: list[int]) -> list[int]:
        """The places of the pieces that are neither special tokens nor punctuation."""
        is_word = self._is_word
        return [place for place, piece in enumerate(ids) if is_word(piece)]

    def _look_up_word(self, piece: int) -> bool:
        return piece not in self._special and any(map(str.isalnum, self._tokenizer.id_to_token(piece)))


def length_sorted_batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the places of texts of like length, so that little of a batch is padding."""
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == _BATCH_TEXTS or (len(batch) + 1) * lengths[place] > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


def _pooled(rows: NDArray[np.float32], offsets: Spans, parts: Spans) -> NDArray[np.float32] | None:
    """A vector for each part of a text, from the tokens that start in it."""
    if not parts:
        return None
    starts, ends = np.array(offsets[: len(rows)]).T
    first, last = np.array(parts).T[:, :, None]
    inside = (first <= starts) & (starts < last) & (starts < ends)
    means = (inside / inside.sum(axis=1, keepdims=True).clip(1)).astype(np.float32) @ rows
    return unit_rows(means - _SHARED_WITH_NEIGHBOURS * rows.mean(axis=0))


def _signs(rows: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(rows > 0, axis=1)


def _open_tokenizer(path: Path) -> Any:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
    return tokenizer


def _open_session(graph: Path) -> Any:
    # Recent builds report usage to their maker unless this is set before the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures arrive as exceptions
    options.intra_op_num_threads = model_threads()
    # Idle workers would otherwise keep spinning on the cores that ranking needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
