"""Instants: aware datetimes outside, whole microseconds since 1970 UTC inside."""

from datetime import UTC, datetime, timedelta

from mnemeter.model.errors import InvalidInput

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
NEVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# A day inside datetime's range, so that any zone can show any stored instant.
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


def to_micros(value: object, name: str) -> int:
    """Read an aware datetime, or ISO 8601 text with an offset."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise InvalidInput(f"{name} is not an ISO 8601 time; write it like 2026-03-01T09:00Z.") from None
    if not isinstance(value, datetime):
        raise InvalidInput(f"{name} must be a datetime with a time zone, not {type(value).__name__}.")
    if value.utcoffset() is None:
        raise InvalidInput(f"{name} has no time zone; give it one, such as tzinfo=UTC or a trailing Z.")
    if not _EARLIEST <= value <= _LATEST:
        raise InvalidInput(f"{name} is out of range; use a time from 0001-01-02 to 9999-12-30.")
    return (value - _EPOCH) // _MICROSECOND


def optional_micros(value: object, name: str) -> int | None:
    return None if value is None else to_micros(value, name)


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def optional_time(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)
