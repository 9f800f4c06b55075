"""Find a model's files: in a folder, in the hub's cache, or by downloading them once."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from mnemeter.model.errors import EmbedderError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
SETTINGS_FILES = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)

_CACHE_VARIABLES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME")
_WAY_OUT = (
    "Without it, name another embedder with --embedder or MNEMETER_EMBEDDER: a folder that holds "
    "model.onnx and tokenizer.json, `hashing` (lexical vectors) or `none` (keywords only)."
)


@dataclass(frozen=True, slots=True)
class ModelFiles:
    folder: Path
    graph: Path
    settings: tuple[str, ...]
    """The settings files to honour, where the folder has them."""


@dataclass(frozen=True, slots=True)
class _Layout:
    revision: str
    graphs: tuple[str, ...]
    settings: tuple[str, ...]


# Pinned, so that stored vectors never meet a changed model under the same name.
_DEFAULT_LAYOUT = _Layout("751bff37182d3f1213fa05d7196b954e230abad9", ("onnx/model_quantized.onnx",), ())
_ANY_LAYOUT = _Layout(
    "main",
    ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx"),
    SETTINGS_FILES,
)


def locate(source: str) -> ModelFiles:
    layout = _DEFAULT_LAYOUT if source == DEFAULT_MODEL else _ANY_LAYOUT
    if not Path(source).is_absolute():
        return _noted(source, layout) or _from_hub(source, layout)
    if files := _in_folder(Path(source), layout):
        return files
    graphs = ", ".join(layout.graphs)
    raise EmbedderError(f"The folder {source} holds no ONNX model. It needs {TOKENIZER} and one of {graphs}.")


def default_files() -> ModelFiles | None:
    """The default model's, if they have been found before."""
    return _noted(DEFAULT_MODEL, _DEFAULT_LAYOUT)


def _in_folder(folder: Path, layout: _Layout) -> ModelFiles | None:
    graph = next((folder / name for name in layout.graphs if (folder / name).is_file()), None)
    return ModelFiles(folder, graph, layout.settings) if graph and (folder / TOKENIZER).is_file() else None


def _note(repo: str, layout: _Layout) -> Path:
    """A file for the folder that the hub's client found. Importing it to ask again slows every start."""
    from platformdirs import user_cache_path

    question = ascii([repo, layout.revision, *map(os.environ.get, _CACHE_VARIABLES)])
    return user_cache_path("mnemeter", appauthor=False) / "models" / sha256(question.encode()).hexdigest()


def _noted(repo: str, layout: _Layout) -> ModelFiles | None:
    with suppress(OSError, ValueError):
        folder, *names = json.loads(_note(repo, layout).read_bytes())
        if all(Path(folder, name).is_file() for name in names):
            return _in_folder(Path(folder), layout)
    return None


def _from_hub(repo: str, layout: _Layout) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, try_to_load_from_cache

    def cached(name: str) -> object:
        """A path, a mark that the model has no such file, or None if the cache cannot say."""
        with suppress(OSError, ValueError):  # downloading reports what is wrong with the cache or the name
            return try_to_load_from_cache(repo, name, revision=layout.revision)
        return None

    tokenizer = cached(TOKENIZER)
    files = _in_folder(Path(tokenizer).parent, layout) if isinstance(tokenizer, str) else None
    # Another program may have fetched the graph alone, and guessed pooling gives wrong vectors.
    if files is None or not all(map(cached, layout.settings)):
        if files and constants.HF_HUB_OFFLINE:
            return files
        print(f"Downloading the embedding model {repo} to {constants.HF_HUB_CACHE} (once)", file=sys.stderr)
        files = _download(repo, layout)
    present = [name for name in layout.settings if (files.folder / name).is_file()]
    with suppress(OSError):  # without the note, a start is only slower
        note = _note(repo, layout)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps([str(files.folder.absolute()), *present]), "ascii")
    return files


def _download(repo: str, layout: _Layout) -> ModelFiles:
    try:
        tokenizer = _fetch(repo, TOKENIZER, layout.revision)
        files = _fetch_rest(repo, tokenizer.parent, layout) if tokenizer else None
    except Exception as error:  # the hub client raises its HTTP library's errors, which vary by version
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise EmbedderError(f"Could not download the model {repo} ({reason}). {_WAY_OUT}") from error
    if files is None:
        raise EmbedderError(
            f"Could not download the model {repo}: the hub does not offer it with {TOKENIZER} and "
            f"{layout.graphs[0]}. Check the name and your access. {_WAY_OUT}"
        )
    return files


def _fetch_rest(repo: str, folder: Path, layout: _Layout) -> ModelFiles | None:
    graph = next((name for name in layout.graphs if _fetch(repo, name, layout.revision)), None)
    if graph is None:
        return None
    if layout is not _DEFAULT_LAYOUT:
        _fetch(repo, f"{graph}_data", layout.revision)  # large models keep their weights apart
    for name in layout.settings:
        _fetch(repo, name, layout.revision)
    return ModelFiles(folder, folder / graph, layout.settings)


def _fetch(repo: str, name: str, revision: str) -> Path | None:
    """Download one file. None means that the hub answered, and does not offer it."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, name, revision=revision))
    except Exception as error:
        responses = (getattr(link, "response", None) for link in (error, error.__cause__))
        if any(getattr(response, "status_code", None) in (401, 403, 404) for response in responses):
            return None
        raise
