"""What a model's own settings files say about how to use it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from mnemeter.embedding.model_files import SETTINGS_FILES, ModelFiles
from mnemeter.model.errors import EmbedderError

_POOLING = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "lasttoken"}
_USUAL_MAX_TOKENS = 512
_MOST_TOKENS = 8192  # attention grows with the square, and tokenizers write 1e30 for "no limit"


@dataclass(frozen=True, slots=True)
class ModelSettings:
    pooling: str
    max_tokens: int
    query_prefix: str
    passage_prefix: str


def read_settings(files: ModelFiles) -> ModelSettings:
    model, tokenizer, sentence, usage, pooling = (_read(files, name) for name in SETTINGS_FILES)
    declared = (
        model.get("max_position_embeddings"),
        tokenizer.get("model_max_length"),
        sentence.get("max_seq_length"),
    )
    limits = [limit for limit in declared if isinstance(limit, int) and 2 < limit < 10**9]
    prompts = usage.get("prompts") or {}
    return ModelSettings(
        pooling=_pooling(pooling, files),
        max_tokens=min(*limits, _MOST_TOKENS) if limits else _USUAL_MAX_TOKENS,
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("passage") or prompts.get("document") or "",
    )


def _read(files: ModelFiles, name: str) -> dict[str, Any]:
    path = files.folder / name
    if name not in files.settings or not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise EmbedderError(f"{path} is not a JSON object ({error}). Repair or replace the file.") from error


def _pooling(settings: dict[str, Any], files: ModelFiles) -> str:
    prefix = "pooling_mode_"
    flagged = [key.removeprefix(prefix) for key, on in settings.items() if on and key.startswith(prefix)]
    mode = str(settings.get("pooling_mode") or "+".join(flagged) or "mean")
    mode = _POOLING.get(mode, mode)
    if mode not in _POOLING.values():
        raise EmbedderError(
            f"The model in {files.folder} pools by {mode!r}; mnemeter knows mean, cls, max and lasttoken. "
            "Load the model yourself and pass the object as the embedder."
        )
    return mode
