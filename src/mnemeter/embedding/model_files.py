"""Find a model's files: in a folder, in the hub's cache, or by downloading them once."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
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
        return _cached(source, layout) or _download(source, layout)
    if files := _in_folder(Path(source), layout):
        return files
    graphs = ", ".join(layout.graphs)
    raise EmbedderError(f"The folder {source} holds no ONNX model. It needs {TOKENIZER} and one of {graphs}.")


def _in_folder(folder: Path, layout: _Layout) -> ModelFiles | None:
    graph = next((folder / name for name in layout.graphs if (folder / name).is_file()), None)
    return ModelFiles(folder, graph, layout.settings) if graph and (folder / TOKENIZER).is_file() else None


def _cache_root() -> Path:
    """Where huggingface_hub keeps models. Importing it to ask would slow every start."""
    setting = os.environ.get
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    root = setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(root)).expanduser()


def _absence_marker(snapshot: Path, name: str) -> Path:
    """The cache's own way to note that a model has no such file."""
    return snapshot.parent.parent / ".no_exist" / snapshot.name / name


def _cached(repo: str, layout: _Layout) -> ModelFiles | None:
    entry = _cache_root() / f"models--{repo.replace('/', '--')}"
    try:
        reference = entry / "refs" / layout.revision
        commit = reference.read_text("ascii").strip() if reference.is_file() else layout.revision
        folder = entry / "snapshots" / commit
        # Another program may have fetched the graph alone, and guessed pooling gives wrong vectors.
        if all((folder / n).is_file() or _absence_marker(folder, n).exists() for n in layout.settings):
            return _in_folder(folder, layout)
    except (OSError, ValueError):
        pass  # downloading reports what is wrong with the cache
    return None


def _download(repo: str, layout: _Layout) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    print(f"Downloading the embedding model {repo} to {_cache_root()} (once)", file=sys.stderr)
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
        if not _fetch(repo, name, layout.revision):
            with suppress(OSError):
                marker = _absence_marker(folder, name)
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()
    return ModelFiles(folder, folder / graph, layout.settings)


def _fetch(repo: str, name: str, revision: str) -> Path | None:
    """Download one file. None means that the hub answered, and does not offer it."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, name, revision=revision, cache_dir=_cache_root()))
    except Exception as error:
        responses = (getattr(link, "response", None) for link in (error, error.__cause__))
        if any(getattr(response, "status_code", None) in (401, 403, 404) for response in responses):
            return None
        raise
