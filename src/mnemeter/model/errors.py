"""Every error mnemeter raises on purpose. Each message names the cause and the remedy."""


class MnemeterError(Exception):
    """Base of all mnemeter errors."""


class InvalidInput(MnemeterError, ValueError):
    """An argument, file or setting is wrong. Nothing was changed."""


class NotFound(MnemeterError, LookupError):
    """No such record, or none that this scope may see."""


class Conflict(MnemeterError):
    """The record is not in a state that allows the change."""


class StoreError(MnemeterError):
    """The database cannot be opened, read or written."""


class EmbedderError(MnemeterError):
    """The embedder cannot be had, failed, or is not the one this store was built with."""
