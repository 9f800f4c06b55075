"""`mnemeter outcome`, `select` and `maintain`."""

from typing import Annotated

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import note, preview, print_json, say


def register(app: typer.Typer) -> None:
    app.command("outcome")(outcome)
    app.command("select")(select)
    app.command("maintain")(maintain)


@shared_options
def outcome(
    shared: Shared,
    record_id: Annotated[str, typer.Argument(metavar="ID", help="An episode, skill or plan.")],
    result: Annotated[str, typer.Argument(metavar="OUTCOME", help="success, failure or partial.")],
    latency_ms: Annotated[float | None, typer.Option(help="How long the skill or plan took.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why, for the audit trail.")] = None,
) -> None:
    """Record how an episode, skill or plan turned out."""
    with shared.open() as memory:
        record = memory.record_outcome(record_id, result, latency_ms=latency_ms, reason=reason)
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(f"Recorded {result} for {record.id}.")


@shared_options
def select(
    shared: Shared,
    task: Annotated[str, typer.Argument(help="What is to be done.")],
    types: Annotated[list[str] | None, typer.Option("--type", help="competence or plan_graph.")] = None,
    k: Annotated[int | None, typer.Option("-k", "--k", help="How many at most. Default: 5.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The score that is enough. Default: 0.7.")] = None,
) -> None:
    """Choose the skills and plans for a task, best first."""
    with shared.open() as memory:
        selection = memory.select(task, **given(types=types, k=k, threshold=threshold))
    if shared.as_json:
        print_json(selection.to_dict())
        return
    for record in selection.selected:
        say(f"{selection.scores[record.id]:.2f}  {record.id}  {preview(record.text)}")
    if selection.needs_more:
        note("None reaches the threshold." if selection.selected else "No skill or plan applies.")


@shared_options
def maintain(
    shared: Shared,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and change nothing.")] = False,
) -> None:
    """Learn from new episodes, then prune. With no scope, do so in every scope."""
    with shared.open() as memory:
        done = memory.maintain(dry_run=dry_run)
    if shared.as_json:
        print_json(done.to_dict())
        return
    for name, count in {**done.consolidation.to_dict(), "pruned": done.pruned}.items():
        say(f"{name:<12}{count}")
    if dry_run:
        note("A dry run: nothing was changed.")
