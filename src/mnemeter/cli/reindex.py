"""`mnemeter reindex`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from mnemeter.cli.options import AsJson, Db, EmbedderName, require_store
from mnemeter.cli.output import note, print_json, say


def register(app: typer.Typer) -> None:
    app.command("reindex")(reindex)


def reindex(db: Db = None, embedder: EmbedderName = None, as_json: AsJson = False) -> None:
    """Move a store to another embedder. If interrupted, run it again to go on."""
    import mnemeter

    require_store(db)
    with _progress() as progress:
        count = mnemeter.reindex(db, embedder, progress=progress)
    if as_json:
        print_json({"reindexed": count})
    else:
        say(f"Reindexed {count} {'memory' if count == 1 else 'memories'}.")


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal; in a log, a line for each tenth."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    tenths_logged = set()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reindexing", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            tenth = 10 * done // max(total, 1)
            if bar.disable and tenth not in tenths_logged:
                tenths_logged.add(tenth)
                note(f"Reindexing: {done} of {total}")

        yield show
