"""Turn what the user named into an encoder."""

from __future__ import annotations

import re
from pathlib import Path

from mnemeter.embedding.encoder import Embedder, Encoder
from mnemeter.embedding.hosted import ENDPOINT_PREFIX, EndpointEncoder
from mnemeter.embedding.lexical import HashingEncoder, KeywordsEncoder
from mnemeter.embedding.local import LocalEncoder
from mnemeter.embedding.model_files import DEFAULT_MODEL
from mnemeter.embedding.own_embedder import CUSTOM_PREFIX, CustomEncoder
from mnemeter.embedding.sentence_models import MULTILINGUAL_MODEL, SENTENCE_PREFIX, SentenceEncoder
from mnemeter.model.errors import EmbedderError

DEFAULT_EMBEDDER = DEFAULT_MODEL

_DEFAULT_NAMES = {"default", "minilm", "semantic", DEFAULT_MODEL.lower()}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

# One encoder for each name, so that a process loads each model once.
_encoders: dict[str, Encoder] = {}


def load_encoder(spec: str | Embedder | None) -> Encoder:
    """Return the encoder for a name or a user's object, without loading its model."""
    if spec is None:
        spec = DEFAULT_EMBEDDER
    if isinstance(spec, Path):
        spec = str(spec.expanduser().absolute())
    if not isinstance(spec, str):
        return CustomEncoder(spec)
    encoder = _from_name(spec.strip())
    return _encoders.setdefault(encoder.name, encoder)


def _from_name(spec: str) -> Encoder:
    lowered = spec.lower()
    if lowered in _DEFAULT_NAMES:
        return LocalEncoder(DEFAULT_MODEL)
    if lowered == "multilingual":
        return SentenceEncoder(MULTILINGUAL_MODEL)
    if lowered.startswith(SENTENCE_PREFIX):
        name = spec[len(SENTENCE_PREFIX) :]
        is_bare = _HUB_NAME.fullmatch(f"a/{name}") and not Path(name).is_dir()
        return SentenceEncoder(_model_source(f"sentence-transformers/{name}" if is_bare else name))
    if lowered == "hashing":
        return HashingEncoder()
    if lowered == "none":
        return KeywordsEncoder()
    if lowered.startswith(ENDPOINT_PREFIX):
        return EndpointEncoder(spec[len(ENDPOINT_PREFIX) :])
    if lowered.startswith(CUSTOM_PREFIX):
        raise EmbedderError(
            f"The embedder {spec!r} is a Python object and cannot be loaded by name. Pass the object, "
            "as in Memory(location, embedder=my_embedder), or move to another with `mnemeter reindex`."
        )
    if "://" in spec:  # not echoed: an address may hold a key
        raise EmbedderError("An address alone names no embedder. Write it as openai:MODEL@URL.")
    return LocalEncoder(_model_source(spec))


def _model_source(spec: str) -> str:
    """The absolute path of a model's folder, or its name on the hub."""
    try:
        folder = Path(spec).expanduser()
        if spec and folder.is_dir():
            return str(folder.resolve())
    except (OSError, RuntimeError, ValueError):
        pass  # not a usable path, which the message below covers
    if _HUB_NAME.fullmatch(spec):
        return spec
    raise EmbedderError(
        f"No embedder or model folder is called {spec!r}. Use `default`, `multilingual`, `hashing`, `none`, "
        "`openai:MODEL`, `sentence-transformers:MODEL`, or an ONNX model's hub name (OWNER/MODEL) or folder."
    )
