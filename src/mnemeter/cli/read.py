"""`mnemeter recall`, `get`, `list`, `history` and `audit`."""

import json
from typing import Annotated, Any

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import describe, note, one_line, preview, print_json, say
from mnemeter.cli.values import parse_where
from mnemeter.files.spelled_times import parse_moment, parse_zone
from mnemeter.model.record import Record

Types = Annotated[
    list[str] | None, typer.Option("--type", metavar="TYPE", help="Only this type. Repeatable.")
]
Tags = Annotated[
    list[str] | None, typer.Option("--tag", metavar="TAG", help="Only with this tag. Repeatable.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="TEST", help="Metadata: KEY=VALUE, KEY>=N or KEY<=N. Repeatable.")
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only what happened from this time on.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only what happened up to this time.")]
AsOf = Annotated[str | None, typer.Option(metavar="TIME", help="What was stored then.")]
Redacted = Annotated[bool, typer.Option("--redacted", help="Add stubs for one sensitivity level up.")]

_SCOPE_HINT = "--tenant, --user, --agent and --project must match the ones used to store it."


def register(app: typer.Typer) -> None:
    app.command("recall")(recall)
    app.command("get")(get)
    app.command("list")(list_records)
    app.command("history")(history)
    app.command("audit")(audit)


@shared_options
def recall(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="A question or some words, as plain text.")],
    k: Annotated[int, typer.Option("-k", help="The most hits to print.")] = 10,
    types: Types = None,
    tags: Tags = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out hits below this, from 0 to 1.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each hit ranked there.")] = False,
    redacted: Redacted = False,
) -> None:
    """Find the memories that best answer a query."""
    zone = parse_zone(shared.timezone)
    filters = _filters(shared, types, tags, where, since, until)
    filters |= given(as_of=parse_moment(as_of, shared.timezone, end_of_day=True), min_score=min_score)
    with shared.open() as memory:
        hits = memory.recall(query, k=k, redacted=redacted, **filters)
    if shared.as_json:
        print_json([hit.to_dict() for hit in hits])
        return
    for hit in hits:
        line = describe(hit.record, one_line(hit.text), zone)
        say(f"{hit.score:.2f}  {line}{_marks(hit.record, outdated=hit.outdated)}")
        if explain:
            say(_explanation(hit.signals))
    if not hits:
        note(f"No memory matches. {_SCOPE_HINT}")


@shared_options
def get(shared: Shared, record_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Show one memory in full."""
    with shared.open() as memory:
        fields = memory.get(record_id).to_dict()
    if shared.as_json:
        print_json(fields)
        return
    text = fields.pop("text")
    for name, value in fields.items():
        if value not in (None, [], {}):
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            say(f"{name}: {one_line(shown)}")
    say(f"\n{text}")


@shared_options
def list_records(
    shared: Shared,
    types: Types = None,
    tags: Tags = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    thread: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    limit: Annotated[int, typer.Option(help="The most memories to print.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="Go on from where an earlier page ended.")] = None,
    as_of: AsOf = None,
    retired: Annotated[bool, typer.Option("--retired", help="Also what is not current.")] = False,
    redacted: Redacted = False,
) -> None:
    """List memories, a page at a time."""
    zone = parse_zone(shared.timezone)
    filters = _filters(shared, types, tags, where, since, until) | given(thread=thread, cursor=cursor)
    filters |= given(as_of=parse_moment(as_of, shared.timezone, end_of_day=True))
    with shared.open() as memory:
        page = memory.list(limit=limit, retired=retired, redacted=redacted, **filters)
    if shared.as_json:
        print_json({"items": [record.to_dict() for record in page.items], "cursor": page.cursor})
        return
    for record in page.items:
        say(describe(record, preview(record.text), zone) + _marks(record))
    if page.cursor:
        note(f"There are more. Add --cursor={page.cursor}")
    elif not page.items:
        note(f"No memory matches. {_SCOPE_HINT}")


@shared_options
def history(shared: Shared, record_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Show every version of a memory, oldest first."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        versions = memory.history(record_id)
    if shared.as_json:
        print_json([version.to_dict() for version in versions])
        return
    for version in versions:
        say(describe(version, preview(version.text), zone) + _marks(version))


@shared_options
def audit(shared: Shared, record_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Show what was done to a memory, by whom and why."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        entries = memory.audit(record_id)
    if shared.as_json:
        print_json([entry.to_dict() for entry in entries])
        return
    for entry in entries:
        actor = f" by {entry.actor}" if entry.actor else ""
        reason = f": {entry.reason}" if entry.reason else ""
        say(f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M}  {one_line(entry.action + actor + reason)}")


def _marks(record: Record, *, outdated: bool = False) -> str:
    marks = {
        f"redacted: {record.sensitivity}": record.redacted,
        record.status: record.status != "active",
        "outdated": outdated,
    }
    return "".join(f"  [{mark}]" for mark, applies in marks.items() if applies)


def _filters(
    shared: Shared, types: Types, tags: Tags, where: Where, since: Since, until: Until
) -> dict[str, Any]:
    return given(
        types=types,
        tags=tags,
        where=parse_where(where),
        since=parse_moment(since, shared.timezone),
        until=parse_moment(until, shared.timezone, end_of_day=True),
    )


def _explanation(signals: dict[str, float]) -> str:
    """What lifted a hit above a typical candidate, largest first, then the plain evidence."""
    from mnemeter.recall.ranking.ordering import LIFT
    from mnemeter.recall.ranking.ranker import EVIDENCE

    lifts = {name.removeprefix(LIFT): value for name, value in signals.items() if name.startswith(LIFT)}
    why = (f"{name} {lifts[name]:+.1f}" for name in sorted(lifts, key=lambda name: -abs(lifts[name])))
    evidence = (f"{name} {signals[name]:.2f}" for name in EVIDENCE if name in signals)
    return f"      lifted by: {', '.join(why) or 'nothing'}\n      evidence:  {', '.join(evidence) or 'none'}"
