"""Each recall, answer and grade as it is made, so that an interrupted run pays for none twice."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from mnemeter.evaluation.systems.fingerprint import digest

T = TypeVar("T")


class Journal:
    """A line for each result, under a hash of all that decides it. Failing to keep one never stops a run."""

    def __init__(
        self, path: Path | None = None, *, fresh: bool = False, on_resume: Callable[[], None] = lambda: None
    ) -> None:
        self._path = path
        self._on_resume = on_resume
        self._saved: dict[str, Any] = {}
        if fresh:
            self.discard()
        with suppress(OSError):
            for line in path.read_bytes().splitlines() if path else ():
                with suppress(ValueError, TypeError):  # cut short by the interruption
                    self._saved.update(json.loads(line))

    def once(self, inputs: object, make: Callable[[], T]) -> T:
        """What `make` gives must survive JSON."""
        key = digest(inputs)
        if key in self._saved:
            self._on_resume()
            self._on_resume = lambda: None
            saved: T = self._saved[key]
            return saved
        made = make()
        if self._path:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="ascii") as file:
                    file.write("\n" + json.dumps({key: made}))  # never on the end of a torn line
        return made

    def discard(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
                self._path.parent.rmdir()
