"""Watch a store's queries, label them, and tune its ranker."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import describe, preview, print_json, print_page, say
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.queries import Label, LabelPage, LoggedRecall, RecallPage, RecallReport

TITLE = "Learn from use"

AllUsers = Annotated[bool, typer.Option("--all-users", help="Of every user and agent that is not named.")]
Limit = Annotated[int, typer.Option(help="The most to list.")]
Cursor = Annotated[str | None, typer.Option(help="Go on from an earlier page.")]
_DAYS_SHOWN = 14


@shared_options
def set_recall_log(
    shared: Shared, days: Annotated[float, typer.Argument(help="0 turns the log off and erases it.")]
) -> None:
    """Log the tenant's queries, and keep them for some days."""
    with shared.open(create=True) as memory:
        memory.set_recall_log(days)
    if shared.as_json:
        print_json({"days": days})
    else:
        say(f"Queries are logged and kept for {days:g} days." if days else "The log is off and erased.")


@shared_options
def recall_log(shared: Shared, all_users: AllUsers = False, limit: Limit = 20, cursor: Cursor = None) -> None:
    """List the logged queries, latest first, each with its best score."""
    with shared.open() as memory:
        page = memory.recall_log(all_users=all_users, limit=limit, cursor=cursor)
    _print_page(
        shared, page, [f"{max(one.scores, default=0):.2f}  {one.seconds * 1000:4.0f} ms" for one in page]
    )


@shared_options
def report(
    shared: Shared,
    all_users: Annotated[bool, typer.Option("--all-users", help="The default here.")] = True,
    limit: Limit = 10,
) -> None:
    """Sum up the recall log, over every user and project unless one is named."""
    with replace(shared, all_projects=shared.all_projects or shared.project is None).open() as memory:
        found = memory.recall_report(all_users=all_users, limit=limit)
    if shared.as_json:
        print_json(found.to_dict())
    elif not found.days:
        say("The recall log is off. Turn it on with `mnemeter set-recall-log 30`, and ask again later.")
    elif not found.recalls:
        say(f"No recall is logged in this scope. The log keeps {found.days:g} days.")
    else:
        _print_report(found, shared)


@shared_options
def feedback(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="The query, as it was asked.")],
    helpful: Annotated[list[str] | None, typer.Option(metavar="ID", help="It answered. Repeatable.")] = None,
    unhelpful: Annotated[list[str] | None, typer.Option(metavar="ID", help="It did not. Repeatable.")] = None,
) -> None:
    """Say which memories answered a query; with no id, that none does."""
    with shared.open() as memory:
        memory.feedback(query, helpful=helpful or (), unhelpful=unhelpful or ())
    if shared.as_json:
        print_json({"query": query, "helpful": helpful or [], "unhelpful": unhelpful or []})
    else:
        say("Labelled." if helpful or unhelpful else "Labelled as a query that nothing stored answers.")


@shared_options
def labels(shared: Shared, all_users: AllUsers = False, limit: Limit = 20, cursor: Cursor = None) -> None:
    """List the feedback given, latest first."""
    with shared.open() as memory:
        page = memory.labels(all_users=all_users, limit=limit, cursor=cursor)
    _print_page(shared, page, [f"{len(one.helpful)} helpful  {len(one.unhelpful)} unhelpful" for one in page])


@shared_options
def tune(
    shared: Shared,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped ranker.")] = False,
) -> None:
    """Fit the ranker to the tenant's feedback, and use it if it ranks clearly better."""
    with shared.open() as memory:
        tuning = memory.tune(reset=reset)
    if shared.as_json:
        print_json(tuning.to_dict())
    else:
        say(tuning.reason)


def _print_page(shared: Shared, page: RecallPage | LabelPage, details: list[str]) -> None:
    zone = parse_zone(shared.timezone)
    items: Sequence[LoggedRecall | Label] = page.items
    lines = (
        f"{one.at.astimezone(zone):%Y-%m-%d %H:%M}  {detail}  {_asker(one.scope.user)}{preview(one.query)}"
        for one, detail in zip(items, details, strict=True)
    )
    if_empty = "None in this scope. --all-users and --all-projects widen it."
    print_page(page, lines, if_empty, as_json=shared.as_json)


def _print_report(found: RecallReport, shared: Shared) -> None:
    say(f"{found.recalls:,} recalls in the last {found.days:g} days, and {found.labels:,} labels")
    for day, count in list(found.recalls_by_day.items())[-_DAYS_SHOWN:]:
        say(f"  {day}  {count:>7,}")
    median, p95 = found.median_seconds * 1000, found.p95_seconds * 1000
    say(f"Time taken: median {median:.1f} ms, 95% within {p95:.1f} ms")
    say(f"Found nothing: {found.empty_share:.1%}. Found only weak matches: {found.weak_share:.1%}.")
    say("\nThe weakest queries, with their best scores:")
    for one in found.weakest:
        say(f"  {max(one.scores, default=0):.2f}  {_asker(one.scope.user)}{preview(one.query)}")
    say(f"\nNever returned: {found.never_used:,} of {found.memories:,} memories. The oldest:")
    for record in found.oldest_unused:
        say(f"  {describe(record, preview(record.text), parse_zone(shared.timezone))}")


def _asker(user: str | None) -> str:
    return f"[{preview(user)}] " if user else ""


COMMANDS = {
    "set-recall-log": set_recall_log,
    "recall-log": recall_log,
    "report": report,
    "feedback": feedback,
    "labels": labels,
    "tune": tune,
}
