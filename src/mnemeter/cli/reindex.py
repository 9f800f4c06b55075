"""`mnemeter reindex`."""

from functools import partial

import typer

from mnemeter.cli.options import AsJson, Db, EmbedderName, require_store
from mnemeter.cli.output import print_json, say
from mnemeter.cli.progress import progress_of


def register(app: typer.Typer) -> None:
    app.command("reindex")(reindex)


def reindex(db: Db = None, embedder: EmbedderName = None, as_json: AsJson = False) -> None:
    """Move a store to another embedder. If interrupted, run it again to go on."""
    import mnemeter

    require_store(db)
    with progress_of("memories") as progress:
        count = mnemeter.reindex(db, embedder, progress=partial(progress, "Reindexing"))
    if as_json:
        print_json({"reindexed": count})
    else:
        say(f"Reindexed {count} {'memory' if count == 1 else 'memories'}.")
