"""Store, find and erase memories."""

import json
from dataclasses import replace
from typing import Annotated, Any

import typer

from mnemeter.cli.inputs import STDIN, parse_messages, read_text
from mnemeter.cli.options import (
    At,
    Budget,
    Id,
    Meta,
    Sensitivity,
    Shared,
    Tags,
    Thread,
    Types,
    given,
    parse_json,
    parse_metadata,
    parse_where,
    shared_options,
)
from mnemeter.cli.output import (
    describe,
    marks,
    note,
    one_line,
    preview,
    print_json,
    print_page,
    print_saved,
    say,
)
from mnemeter.files.spelled_times import parse_moment, parse_zone
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Decay
from mnemeter.model.times import DAY, SECOND

TITLE = "Everyday"

WithTags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="Only with this tag. Repeat to require several."),
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="TEST", help="Metadata: KEY=VALUE, KEY>=N or KEY<=N. Repeatable.")
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only what happened from this time on.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only what happened up to this time.")]
AsOf = Annotated[str | None, typer.Option(metavar="TIME", help="What was stored then.")]
Redacted = Annotated[bool, typer.Option("--redacted", help="Add stubs for one sensitivity level up.")]
MinScore = Annotated[
    float | None, typer.Option(help="Leave out hits below this, from 0 to 1. A profile stays.")
]
History = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The messages already in the prompt, as JSON; - for standard input."),
]
Limit = Annotated[int, typer.Option(help="The most to print.")]
Cursor = Annotated[str | None, typer.Option(help="Go on from where an earlier page ended.")]
_SCOPE_HINT = "--tenant, --user, --agent and --project must match the ones used to store it."


@shared_options
def remember(
    shared: Shared,
    text: Annotated[str | None, typer.Argument(help="What to remember. Default: standard input.")] = None,
    record_type: Annotated[str | None, typer.Option("--type", help="Default: semantic.")] = None,
    key: Annotated[str | None, typer.Option(help="A slot with one value: this replaces the last.")] = None,
    tag: Tags = None,
    meta: Meta = None,
    sensitivity: Sensitivity = "low",
    confidence: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    at: At = None,
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="When to stop recalling it.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Mark it as pinned.")] = False,
    payload: Annotated[str | None, typer.Option(metavar="JSON", help="The fields of its type.")] = None,
    triple: Annotated[
        tuple[str, str, str] | None, typer.Option(metavar="S P O", help="Subject, predicate and object.")
    ] = None,
    evidence: Annotated[list[str] | None, typer.Option(metavar="ID", help="Its source. Repeatable.")] = None,
    provenance: Annotated[str | None, typer.Option(metavar="JSON", help="A list of outside sources.")] = None,
    valid_from: Annotated[str | None, typer.Option(metavar="TIME", help="When it starts to hold.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="TIME", help="When it stops holding.")] = None,
    half_life: Annotated[float | None, typer.Option(metavar="DAYS", help="Default: by type.")] = None,
    floor: Annotated[float | None, typer.Option(help="The salience that it never falls below.")] = None,
    gain: Annotated[float | None, typer.Option(help="The salience that a reinforcement adds.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Never prune it.")] = False,
    thread: Thread = None,
) -> None:
    """Store one memory and print its id."""
    seconds = None if half_life is None else half_life * DAY / SECOND
    decay = given(half_life=seconds, floor=floor, gain=gain, prunable=False if keep else None)
    fields = given(
        type=record_type,
        key=key,
        tags=tag,
        metadata=parse_metadata(meta),
        sensitivity=sensitivity,
        confidence=confidence,
        at=parse_moment(at, shared.timezone),
        expires=parse_moment(expires, shared.timezone, end_of_day=True),
        payload=parse_json(payload, "--payload"),
        triple=triple,
        evidence=evidence,
        provenance=parse_json(provenance, "--provenance"),
        valid_from=parse_moment(valid_from, shared.timezone),
        valid_until=parse_moment(valid_until, shared.timezone, end_of_day=True),
        decay=Decay(**decay) if decay else None,
        thread=thread,
    )
    if text is None or text == STDIN:
        text = read_text(text).rstrip("\n")
    with shared.open(create=True) as memory:
        print_saved(memory.remember(text, pinned=pinned, **fields), shared.as_json)


@shared_options
def add_messages(
    shared: Shared,
    thread: Annotated[str, typer.Option(help="The conversation that they belong to.")],
    file: Annotated[str | None, typer.Argument(help="JSON or JSONL. Default: standard input.")] = None,
    sensitivity: Sensitivity = "low",
) -> None:
    """Store a conversation's messages and print their ids."""
    messages = parse_messages(read_text(file), shared.timezone)
    with shared.open(create=True) as memory:
        records = memory.add_messages(messages, thread=thread, sensitivity=sensitivity)
    if shared.as_json:
        print_json([record.to_dict() for record in records])
    else:
        for record in records:
            say(record.id)
    if len(records) < len(messages):
        note(f"Kept {len(records)} of {len(messages)}: system, blank and erased messages are left out.")


@shared_options
def recall(
    shared: Shared,
    query: Annotated[
        str, typer.Argument(help="A question or some words. Put -- before one that starts with -.")
    ],
    k: Annotated[int, typer.Option("-k", help="The most hits to print.")] = 10,
    types: Types = None,
    tags: WithTags = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    min_score: MinScore = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each hit ranked there.")] = False,
    redacted: Redacted = False,
    thread: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    history: History = None,
    compact: Annotated[bool, typer.Option("--compact", help="As JSON, without records and signals.")] = False,
) -> None:
    """Find the memories that best answer a query."""
    zone = parse_zone(shared.timezone)
    filters = _filters(shared, types, tags, where, since, until) | _reading(shared, as_of, min_score, history)
    with shared.open() as memory:
        hits = memory.recall(query, k=k, redacted=redacted, **filters, **given(thread=thread))
    if shared.as_json or compact:
        print_json([(hit.compact() if compact else hit).to_dict() for hit in hits])
        return
    for hit in hits:
        line = describe(hit.record, one_line(hit.text), zone)
        say(f"{hit.score:.2f}  {line}{marks(hit.record, outdated=hit.outdated, by=hit.replaced_by)}")
        if explain:
            say(_explanation(hit.signals))
    if not hits:
        narrowed = min_score or thread or types or tags or where or since or until or as_of
        hint = "Try fewer filters, or no --min-score. " if narrowed else ""
        note(f"No memory matches. {hint}{_SCOPE_HINT}")


@shared_options
def profile(
    shared: Shared, limit: Annotated[int, typer.Option(help="The most sentences to print.")] = 50
) -> None:
    """Show what lasts about a user and their project, most important first."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        hits = memory.profile(limit=limit)
    if shared.as_json:
        print_json([hit.to_dict() for hit in hits])
        return
    for hit in hits:
        say(f"{next(iter(hit.signals)):<12}  {describe(hit.record, one_line(hit.text), zone)}")
    if not hits:
        note(f"Nothing lasting is known. {_SCOPE_HINT}")


@shared_options
def get(shared: Shared, record_id: Id) -> None:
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
    tags: WithTags = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    thread: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_of: AsOf = None,
    retired: Annotated[bool, typer.Option("--retired", help="Also what is not current.")] = False,
    redacted: Redacted = False,
    oldest_first: Annotated[
        bool | None,
        typer.Option(
            "--oldest-first/--latest-first", help="Default: the latest, but a thread reads in order."
        ),
    ] = None,
) -> None:
    """List memories, a page at a time."""
    zone = parse_zone(shared.timezone)
    filters = _filters(shared, types, tags, where, since, until) | given(thread=thread, cursor=cursor)
    filters |= given(as_of=parse_moment(as_of, shared.timezone, end_of_day=True))
    filters["oldest_first"] = thread is not None if oldest_first is None else oldest_first
    with shared.open() as memory:
        page = memory.list(limit=limit, retired=retired, redacted=redacted, **filters)
    lines = (describe(record, preview(record.text), zone) + marks(record) for record in page)
    print_page(page, lines, f"No memory matches. {_SCOPE_HINT}", as_json=shared.as_json)


@shared_options
def users(shared: Shared, limit: Limit = 50, cursor: Cursor = None) -> None:
    """List a tenant's users: last write, memories, name and agents."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        page = memory.users(limit=limit, cursor=cursor)
    lines = (
        f"{user.written_at.astimezone(zone):%Y-%m-%d %H:%M}  {user.records:>7,}  {_name(user.name)}"
        + (f"  agents: {', '.join(map(_name, user.agents))}" if any(user.agents) else "")
        for user in page
    )
    print_page(
        page, lines, "No user has memories here. Each --tenant has its own users.", as_json=shared.as_json
    )


@shared_options
def threads(shared: Shared, limit: Limit = 50, cursor: Cursor = None) -> None:
    """List conversations: last turn, length, name and opening words."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        page = memory.threads(limit=limit, cursor=cursor)
    lines = (
        f"{one.last_at.astimezone(zone):%Y-%m-%d %H:%M}  {one.records:>5,}  {_name(one.name)}  "
        f"{one_line(one.opening)}"
        for one in page
    )
    print_page(page, lines, f"No thread matches. {_SCOPE_HINT}", as_json=shared.as_json)


def _name(name: str | None) -> str:
    return "(default)" if name is None else one_line(name)


def _filters(
    shared: Shared, types: Types, tags: WithTags, where: Where, since: Since, until: Until
) -> dict[str, Any]:
    return given(
        types=types,
        tags=tags,
        where=parse_where(where),
        since=parse_moment(since, shared.timezone),
        until=parse_moment(until, shared.timezone, end_of_day=True),
    )


def _reading(shared: Shared, as_of: AsOf, min_score: MinScore, history: History) -> dict[str, Any]:
    return given(
        as_of=parse_moment(as_of, shared.timezone, end_of_day=True),
        min_score=min_score,
        history=None if history is None else _history(read_text(history), shared.timezone),
    )


def _history(text: str, zone: str) -> list[dict[str, Any]]:
    """A conversation's first message has none."""
    return [] if "".join(text.split()) in ("", "[]") else parse_messages(text, zone)


def _explanation(signals: dict[str, float]) -> str:
    """What lifted a hit above a typical candidate, largest first, then the plain evidence."""
    from mnemeter.recall.ranking.ordering import LIFT
    from mnemeter.recall.ranking.ranker import EVIDENCE

    lifts = {name.removeprefix(LIFT): value for name, value in signals.items() if name.startswith(LIFT)}
    why = (f"{name} {lifts[name]:+.1f}" for name in sorted(lifts, key=lambda name: -abs(lifts[name])))
    evidence = (f"{name} {signals[name]:.2f}" for name in EVIDENCE if name in signals)
    return f"      lifted by: {', '.join(why) or 'nothing'}\n      evidence:  {', '.join(evidence) or 'none'}"


@shared_options
def load_context(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="The message that the model is about to answer.")],
    thread: Annotated[str | None, typer.Option(help="The asking thread, for its working state.")] = None,
    budget: Budget = 2000,
    history: History = None,
    min_score: MinScore = None,
    types: Types = None,
    tags: WithTags = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
) -> None:
    """Print the blocks to put in a prompt, within a token budget."""
    filters = _filters(shared, types, tags, where, since, until) | _reading(shared, as_of, min_score, history)
    with shared.open() as memory:
        context = memory.load_context(
            query, thread=thread, budget=budget, timezone=shared.timezone, **filters
        )
    if shared.as_json:
        print_json(context.to_dict())
        return
    for line in context.text.splitlines():
        say(line)
    shortened = f"; shortened: {', '.join(context.shortened)}" if context.shortened else ""
    note(f"{context.total_tokens} of {budget} tokens{shortened}")


@shared_options
def erase(
    shared: Shared,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The memories to erase.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All of --project; without one, all of this user and agent.")
    ] = False,
    thread: Annotated[str | None, typer.Option(help="One conversation.")] = None,
    sources: Annotated[bool, typer.Option("--sources", help="With ids: also the turns they cite.")] = False,
    whole_user: Annotated[
        bool, typer.Option("--whole-user", help="All of --user, in every agent and project.")
    ] = False,
) -> None:
    """Erase memories for good, with their revisions and what derives only from them."""
    if [bool(ids), everything or thread is not None, whole_user].count(True) != 1:
        raise InvalidInput("Say what to erase in one way: ids, --thread NAME, --all or --whole-user.")
    if sources and not ids:
        raise InvalidInput("--sources goes with ids; give some, or leave it out.")
    if whole_user:
        count = _erase_user(shared)
    else:
        with shared.open() as memory:
            count = memory.erase(ids, sources=sources) if ids else memory.erase_all(thread=thread)
    if shared.as_json:
        print_json({"erased": count})
    else:
        say(f"Erased {count} {'memory' if count == 1 else 'memories'}.")


def _erase_user(shared: Shared) -> int:
    if shared.user is None or (shared.agent, shared.project, shared.max_sensitivity) != (None, None, None):
        raise InvalidInput(
            "--whole-user erases all that one user has. Give --user, and leave out --agent, --project "
            "and --max-sensitivity; to erase less, use --all."
        )
    with replace(shared, user=None, all_projects=False).open() as memory:
        return memory.erase_user(shared.user)


COMMANDS = {
    "remember": remember,
    "add-messages": add_messages,
    "recall": recall,
    "context": load_context,
    "profile": profile,
    "list": list_records,
    "users": users,
    "threads": threads,
    "get": get,
    "erase": erase,
}
