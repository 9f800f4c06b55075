"""Progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from mnemeter.cli.output import inert, note

_SECONDS_BETWEEN_LOG_LINES = 10


@contextmanager
def progress_of(unit: str) -> Iterator[Callable[[str, int, int], None]]:
    """Call it with a step's name, the units done and their total.

    A terminal gets a bar. A log gets a line as each step starts and ends, and more while it runs long.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        logged_step, logged_at = None, monotonic()

        def show(step: str, done: int, total: int) -> None:
            nonlocal logged_step, logged_at
            bar.update(task, description=escape(inert(step)), completed=done, total=total)
            overdue = monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES
            if bar.disable and (step != logged_step or done == total or overdue):
                note(f"{step}: {done:,} of {total:,} {unit}")
                logged_step, logged_at = step, monotonic()

        yield show
