"""What every verb works with: the database, the clock, and the encoder that the store was built with."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import UTC, datetime

from mnemeter.embedding import Embedder, Encoder, load_encoder
from mnemeter.embedding.own_embedder import CustomEncoder
from mnemeter.engine.recall_log import RecallLog
from mnemeter.llm.chat import ChatModel
from mnemeter.llm.endpoint import ENDPOINT_PREFIX
from mnemeter.model import checks
from mnemeter.model.errors import EmbedderError, InvalidInput
from mnemeter.model.times import to_micros
from mnemeter.store import passages
from mnemeter.store.database import Database, Session
from mnemeter.store.location import Location, open_database
from mnemeter.store.settings import Settings, lock_settings, read_settings, write_settings
from mnemeter.store.usage import CountingDatabase, RecallCounts

Clock = Callable[[], datetime]
Extractor = Callable[[list[dict[str, str]]], str]
"""Chat messages in, the model's reply out."""

_SAMPLE_PASSAGES = 8


class Engine:
    def __init__(
        self,
        location: Location,
        embedder: str | Embedder | None,
        clock: Clock | None,
        count_recalls: bool = True,
        extractor: str | Extractor | None = None,
        mask_credentials: bool = True,
        encryption_key: str | None = None,
    ) -> None:
        checks.flag(count_recalls, "count_recalls")
        self.mask_credentials = checks.flag(mask_credentials, "mask_credentials")
        if clock is not None and not callable(clock):
            raise InvalidInput("clock must be a callable that returns a datetime with a time zone.")
        self.clock: Clock = clock or (lambda: datetime.now(UTC).astimezone())
        if embedder is None:
            embedder = os.environ.get("MNEMETER_EMBEDDER") or None
        self.named_encoder = None if embedder is None else load_encoder(embedder)
        self._chat: ChatModel | None = None
        self.extractor = self._load_extractor(extractor)
        self._loaded: dict[str | None, Encoder] = {}
        database = open_database(location, encryption_key)
        self.recalls = RecallCounts(database, enabled=count_recalls)
        self.log = RecallLog(database, enabled=count_recalls, masking=mask_credentials)
        self.database: Database = CountingDatabase(database, self.recalls, self.log)
        try:
            if self.named_encoder is not None:
                self._require_named(self.named_encoder, opening=True)
        except BaseException:
            self.database.close()
            raise

    def _load_extractor(self, extractor: str | Extractor | None) -> Extractor | None:
        if extractor is None:
            extractor = os.environ.get("MNEMETER_EXTRACTOR") or None
        if extractor is None or callable(extractor):
            return extractor
        # Without the prefix, a slip such as "none" would send conversations to OpenAI.
        if not isinstance(extractor, str) or not extractor.startswith(ENDPOINT_PREFIX):
            raise InvalidInput(
                "The extractor must be openai:MODEL, openai:MODEL@URL, or a callable from messages to text."
            )
        self._chat = ChatModel(extractor)
        return self._chat.complete

    def close(self) -> None:
        self.database.close()
        if self._chat is not None:
            self._chat.close()

    def now(self) -> int:
        return to_micros(self.clock(), "The clock's time")

    def encoder(self) -> Encoder:
        """The embedder that was named, or else the store's. Another process may reindex at any time."""
        if self.named_encoder is not None:
            self._require_named(self.named_encoder)
            return self.named_encoder
        with self.database.read() as session:
            settings = read_settings(session)
        if settings.embedder not in self._loaded:
            self._loaded[settings.embedder] = load_encoder(settings.embedder)
        return self._loaded[settings.embedder]

    def _require_named(self, encoder: Encoder, *, opening: bool = False) -> None:
        with self.database.read() as session:
            settings = read_settings(session)
            require_same_embedder(settings, encoder)
            sample = unproven_sample(session, encoder, settings.generation)
        same = True
        # An embedder that is out of order must not keep anyone from listing or erasing.
        with suppress(EmbedderError) if opening else nullcontext():
            same = is_same_model(encoder, sample)
        if not same:
            raise _another_model(encoder)


def claim_embedder(session: Session, encoder: Encoder, dimensions: int) -> Settings:
    """In a write: record the embedder of a store's first vectors, and refuse any other."""
    settings = read_settings(session)
    if settings.dimensions is None:  # a writer to another bucket may be claiming it too
        settings = lock_settings(session)
    require_same_embedder(settings, encoder, dimensions)
    if not is_same_model(encoder, unproven_sample(session, encoder, settings.generation)):
        raise _another_model(encoder)
    if settings.embedder is None or settings.dimensions is None:
        settings = settings._replace(embedder=encoder.name, dimensions=dimensions)
        write_settings(session, settings)
    return settings


def require_same_embedder(settings: Settings, encoder: Encoder, dimensions: int | None = None) -> None:
    if settings.embedder not in (None, encoder.name):
        raise EmbedderError(
            f"This store was built with the embedder {settings.embedder!r}, not {encoder.name!r}. Name none "
            "to use the store's own, or switch with `mnemeter reindex --embedder …` or mnemeter.reindex()."
        )
    if dimensions is not None and settings.dimensions not in (None, dimensions):
        raise EmbedderError(
            f"This store holds {settings.dimensions}-dimension vectors, but {encoder.name!r} now gives "
            f"{dimensions}. Use the original model, or run `mnemeter reindex` or mnemeter.reindex()."
        )


def unproven_sample(session: Session, encoder: Encoder, generation: int) -> list[tuple[str, bytes]]:
    """Stored passages that a user's object has yet to reproduce. Its name does not tell its model."""
    if not isinstance(encoder, CustomEncoder):
        return []
    first = passages.first_vector(session, generation)
    if first is None or encoder.made(first):
        return []
    return passages.first_encoded(session, generation, _SAMPLE_PASSAGES)


def is_same_model(encoder: Encoder, sample: list[tuple[str, bytes]]) -> bool:
    return encoder.reproduces(sample) if sample and isinstance(encoder, CustomEncoder) else True


def _another_model(encoder: Encoder) -> EmbedderError:
    return EmbedderError(
        f"This store was built with another model called {encoder.name!r}: this embedder gives its texts "
        "other vectors, or other dimensions. Pass the original, or switch with mnemeter.reindex()."
    )
