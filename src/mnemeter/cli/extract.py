"""`mnemeter extract` and `extractions`."""

from typing import Annotated

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import note, one_line, print_json, say


def register(app: typer.Typer) -> None:
    app.command("extract")(extract)
    app.command("extractions")(extractions)


@shared_options
def extract(
    shared: Shared,
    extractor: Annotated[
        str | None, typer.Option(metavar="MODEL", help="openai:MODEL[@URL]. Default: MNEMETER_EXTRACTOR.")
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Also try the turns that failed.")] = False,
) -> None:
    """Turn queued messages into facts with a language model. Exits 1 if any fails."""
    with shared.open(extractor=extractor) as memory:
        done = memory.extract(retry=retry)
    if shared.as_json:
        print_json(done.to_dict())
    elif done.turns or done.failed:
        say(
            f"{done.turns} turn(s) done, {done.failed} failed. Facts: {done.added} added, "
            f"{done.replaced} replaced, {done.removed} removed, {done.unchanged} unchanged."
        )
        for reason, count in done.scope_rejections.items():
            say(f"Rejected for {reason}: {count}")
    else:
        say("Nothing is waiting. Messages are queued if an extractor is set when they are added.")
    for error in done.errors:
        note(error)
    if done.failed:
        note("The turns are kept; run again with --retry.")
        raise typer.Exit(1)


@shared_options
def extractions(
    shared: Shared,
    status: Annotated[str | None, typer.Option(help="Only pending, running, failed or done.")] = None,
    limit: Annotated[int | None, typer.Option(help="How many at most. Default: 100.")] = None,
) -> None:
    """Show how extraction stands for each message, latest first."""
    with shared.open() as memory:
        jobs = memory.extractions(**given(status=status, limit=limit))
    if shared.as_json:
        print_json([job.to_dict() for job in jobs])
        return
    for job in jobs:
        say(f"{job.turn}  {job.status:7}  {one_line(job.thread or '')}  {job.error or ''}".rstrip())
    if not jobs:
        note("No such jobs in this scope.")
