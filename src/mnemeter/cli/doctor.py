"""`mnemeter doctor`."""

from typing import Annotated

import typer

from mnemeter.cli.options import AsJson, Db, EmbedderName, require_store
from mnemeter.cli.output import note, print_json, say
from mnemeter.cli.progress import progress_of


def register(app: typer.Typer) -> None:
    app.command("doctor")(doctor)


def doctor(
    db: Db = None,
    embedder: EmbedderName = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="First rebuild every index.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the settings in force and check the store. Exits with 1 on a fault."""
    from mnemeter.transfer import doctor as checking

    if rebuild:
        require_store(db)
        with progress_of("memories") as progress:
            note(f"Memories indexed anew: {checking.rebuild(db, progress):,}.")
    diagnosis = checking.diagnose(db, embedder)
    if as_json:
        print_json({"healthy": diagnosis.healthy, **diagnosis.to_dict()})
    else:
        say("Settings")
        for setting in diagnosis.settings:
            say(f"  {setting.name:<27} {setting.value}  ({setting.source})")
        say("Checks")
        for check in diagnosis.checks:
            say(f"  {check.name:<27} {f'FAULT: {check.fault}' if check.fault else 'ok'}")
    if not diagnosis.healthy:
        raise typer.Exit(1)
