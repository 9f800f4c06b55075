"""`mnemeter export` and `mnemeter backup`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mnemeter.cli.options import AsJson, Db, require_store
from mnemeter.cli.output import print_json, say
from mnemeter.cli.progress import progress_of


def register(app: typer.Typer) -> None:
    app.command("export")(export)
    app.command("backup")(backup)


def export(
    file: Annotated[Path, typer.Argument(help="The JSONL file to write, or - for standard output.")],
    db: Db = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this user, of --tenant or the default one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a store, a tenant or a user to a file that `import` reads back whole."""
    from mnemeter.transfer.archive.writer import export_archive, unreported, write_archive

    require_store(db)
    if str(file) == "-":
        write_archive(sys.stdout.buffer, db, tenant=tenant, user=user, progress=unreported)
        return
    with progress_of("memories") as progress:
        exported = export_archive(file, db, tenant=tenant, user=user, progress=progress)
    _report("Exported", exported.records, file, as_json)


def backup(
    file: Annotated[Path, typer.Argument(help="The copy to make. It must not exist.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Copy a SQLite store, even while it is in use."""
    from mnemeter.transfer.backup import backup as copy_store

    _report("Backed up", copy_store(file, db), file, as_json)


def _report(verb: str, count: int, file: Path, as_json: bool) -> None:
    if as_json:
        print_json({"records": count, "file": str(file)})
    else:
        say(f"{verb} {count:,} {'memory' if count == 1 else 'memories'} to {file}.")
