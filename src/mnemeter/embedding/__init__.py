"""Encoders behind one protocol. Nothing heavy is imported until the first text is encoded."""

from mnemeter.embedding.encoder import Embedder, Encoded, Encoder
from mnemeter.embedding.specs import DEFAULT_EMBEDDER, load_encoder

__all__ = ["DEFAULT_EMBEDDER", "Embedder", "Encoded", "Encoder", "load_encoder"]
