"""Errors as RFC 9457 problems, and failures as log lines that hold nobody's text."""

import json
import logging
import math
import traceback
from collections.abc import Mapping
from http import HTTPStatus

from starlette.responses import Response

from mnemeter.model import errors

_STATUSES = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.RateLimited: 429,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.StoreError: 503,
    errors.EmbedderError: 503,
}

_log = logging.getLogger("mnemeter.server")


def problem(
    status: int, error: str, detail: str, headers: Mapping[str, str] | None = None, **more: object
) -> Response:
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": detail, "error": error}
    return Response(json.dumps(body | more), status, headers, "application/problem+json")


def problem_for(operation: str, error: Exception) -> Response:
    if not isinstance(error, errors.MnemeterError):
        log_failure(operation, error)
        return problem(500, "MnemeterError", "The server failed unexpectedly; its log says where.")
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    if status >= 500:
        log_failure(operation, error)
    if isinstance(error, errors.StillRunning):
        return problem(status, "Conflict", str(error), retryable=True)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, errors.RateLimited):
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    return problem(status, type(error).__name__, str(error), headers)


def log_failure(operation: str, error: Exception) -> None:
    """The error's class and where it arose. Its message may quote a memory, so that is left out."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s failed with %s\n%s", operation, type(error).__name__, frames.rstrip())
