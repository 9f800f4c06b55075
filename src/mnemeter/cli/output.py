"""Results on standard output and remarks on standard error. Stored text never acts on the terminal."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mnemeter import Record

# Control characters but tab and newline, and the marks that reorder a line.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PREVIEW_CHARACTERS = 200
_SECONDS_BETWEEN_LOG_LINES = 10


def prepare_streams() -> None:
    # Python has None for a closed stream, and `print` to that would go to standard output.
    sys.stdout, sys.stderr = (one or Path(os.devnull).open("w") for one in (sys.stdout, sys.stderr))  # noqa: SIM115
    # Windows gives pipes and files a code page such as cp1252, which lacks most scripts.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keep = stream.isatty() or stream.encoding == "ascii"  # ASCII with escapes is UTF-8 too
            stream.reconfigure(encoding=stream.encoding if keep else "utf-8", errors="backslashreplace")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    print(inert(text))


def note(text: str) -> None:
    print(inert(text), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))  # ASCII, so it is valid in any terminal's encoding


def one_line(text: str) -> str:
    return " ".join(text.split())


def preview(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= _PREVIEW_CHARACTERS else f"{line[:_PREVIEW_CHARACTERS]}…"


def describe(record: "Record", text: str, zone: tzinfo | None) -> str:
    """One line: id, when it happened, who said it if anyone did, and `text`."""
    speaker = record.speaker or record.role
    said = f"{one_line(speaker)}: {text}" if speaker else text
    return f"{record.id}  {record.at.astimezone(zone):%Y-%m-%d %H:%M}  {said}"


def marks(record: "Record", *, outdated: bool = False, by: str | None = None) -> str:
    marks = {
        f"redacted: {record.sensitivity}": record.redacted,
        record.status: record.status != "active",
        f"outdated by {by}" if by else "outdated": outdated,
    }
    return "".join(f"  [{mark}]" for mark, applies in marks.items() if applies)


def print_page(page: Any, lines: Iterable[str], if_empty: str, *, as_json: bool) -> None:
    if as_json:
        print_json(page.to_dict())
        return
    for line in lines:
        say(line)
    if page.cursor:
        note(f"There are more. Add --cursor={page.cursor}")
    elif not page.items:
        note(if_empty)


def print_saved(record: "Record", as_json: bool) -> None:
    if as_json:
        print_json(record.to_dict())
    else:
        say(record.id)


@contextmanager
def progress_of(unit: str) -> Iterator[Callable[[str, int, int], None]]:
    """Call it with a step's name, the units done and their total.

    A terminal gets a bar, and a log gets lines.
    """
    if not sys.stderr.isatty():
        yield _progress_log(unit)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(
            task, description=escape(inert(step)), completed=done, total=total
        )


def _progress_log(unit: str) -> Callable[[str, int, int], None]:
    """A line as each step starts and ends, and more while it runs long, but none twice."""
    logged: dict[str, int] = {}
    totals: dict[str, int] = {}
    logged_at = monotonic()

    def show(step: str, done: int, total: int) -> None:
        nonlocal logged_at
        ended = done == total == totals.get(step)  # a total that grows with the count is no end
        totals[step] = total
        overdue = monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES
        if logged.get(step) != done and (step not in logged or ended or overdue):
            note(f"{step}: {done:,} of {total:,} {unit}")
            logged[step], logged_at = done, monotonic()

    return show
