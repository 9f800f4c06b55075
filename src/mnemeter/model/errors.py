"""Every error mnemeter raises on purpose. Each message names the cause and the remedy."""


class MnemeterError(Exception):
    """Base of all mnemeter errors."""


class InvalidInput(MnemeterError, ValueError):
    """An argument, file or setting is wrong. Nothing was changed."""


class NotFound(MnemeterError, LookupError):
    """No such record, or none that this scope may see."""


class Conflict(MnemeterError):
    """The record is not in a state that allows the change."""


class StillRunning(Conflict):
    """An earlier attempt at the same request has not finished, so asking again may succeed."""


class StoreError(MnemeterError):
    """The database cannot be opened, read or written."""


class WrongKey(StoreError):
    """The file does not open with this encryption key, or without one."""


class EmbedderError(MnemeterError):
    """The embedder cannot be had, failed, or is not the one this store was built with."""


class Unauthenticated(MnemeterError):
    """The server needs a key, and none was given, or it is unknown or revoked."""


class Forbidden(MnemeterError):
    """The request asks for more than its key allows. Nothing was read or changed."""


class RateLimited(MnemeterError):
    """The key has made too many requests; `retry_after` is the wait in seconds."""

    def __init__(self, retry_after: float = 1.0) -> None:
        super().__init__(retry_after)
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"This key is over its rate limit; try again in {self.retry_after:.3g} s."
