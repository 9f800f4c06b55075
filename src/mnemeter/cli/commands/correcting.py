"""Revise memories, and say which of them helped."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mnemeter.cli.inputs import STDIN, read_text
from mnemeter.cli.options import At, Id, Shared, Types, given, parse_metadata, shared_options
from mnemeter.cli.output import describe, marks, note, one_line, preview, print_json, print_saved, say
from mnemeter.files.spelled_times import parse_moment, parse_zone
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Record

if TYPE_CHECKING:
    pass

TITLE = "Correct and weigh memories"

Reason = Annotated[str | None, typer.Option(help="Why, for the audit trail.")]
Actor = Annotated[str | None, typer.Option(help="Who, for the audit trail.")]
Time = Annotated[str | None, typer.Option(metavar="TIME")]


def _writer(verb: str, summary: str) -> Callable[..., None]:
    """The command for a verb that writes a new record."""
    several = verb == "merge"

    def command(
        shared: Shared,
        words: Annotated[
            list[str],
            typer.Argument(
                metavar="ID... TEXT" if several else "ID TEXT", help="A TEXT of - reads standard input."
            ),
        ],
        reason: Reason = None,
        actor: Actor = None,
        at: At = None,
        tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="New tags. Repeatable.")] = None,
        meta: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="New metadata.")] = None,
        sensitivity: Annotated[str | None, typer.Option(metavar="LEVEL", help="A higher level.")] = None,
        confidence: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
        evidence: Annotated[
            list[str] | None, typer.Option(metavar="ID", help="A source. Repeatable.")
        ] = None,
        expires: Time = None,
        valid_from: Time = None,
        valid_until: Time = None,
    ) -> None:
        *ids, text = words
        if not ids or (len(ids) > 1 and not several):
            raise InvalidInput(f"Give {'the ids' if several else 'one id'}, then the new text in quotes.")
        if text.startswith("m_") and text[2:].isalnum():
            raise InvalidInput("The last argument looks like an id; add the new text after the ids.")
        fields = given(
            reason=reason,
            actor=actor,
            tags=tag,
            metadata=parse_metadata(meta) or None,
            sensitivity=sensitivity,
            confidence=confidence,
            evidence=evidence,
            at=parse_moment(at, shared.timezone),
            expires=parse_moment(expires, shared.timezone, end_of_day=True),
            valid_from=parse_moment(valid_from, shared.timezone),
            valid_until=parse_moment(valid_until, shared.timezone, end_of_day=True),
        )
        text = read_text(text).rstrip("\n") if text == STDIN else text
        _run(shared, verb, ids if several else ids[0], text, **fields)

    command.__doc__ = summary
    return shared_options(command)


@shared_options
def contest(
    shared: Shared,
    record_id: Id,
    by: Annotated[str | None, typer.Option(metavar="ID", help="The memory that disputes it.")] = None,
    reason: Reason = None,
    actor: Actor = None,
    at: At = None,
) -> None:
    """Mark a memory as disputed. It is still recalled."""
    _run(
        shared, "contest", record_id, by=by, reason=reason, actor=actor, at=parse_moment(at, shared.timezone)
    )


@shared_options
def retract(shared: Shared, record_id: Id, reason: Reason = None, actor: Actor = None, at: At = None) -> None:
    """Withdraw a memory, keeping its history."""
    _run(shared, "retract", record_id, reason=reason, actor=actor, at=parse_moment(at, shared.timezone))


@shared_options
def mark_outdated(
    shared: Shared,
    record_id: Id,
    by: Annotated[str | None, typer.Option(metavar="ID", help="The memory that replaces it.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Say instead that it still holds.")] = False,
    reason: Reason = None,
    actor: Actor = None,
) -> None:
    """Say that a turn or note is outdated, whatever was inferred."""
    _run(shared, "mark_outdated", record_id, by=by, outdated=not off, reason=reason, actor=actor)


@shared_options
def annotate(
    shared: Shared,
    record_id: Id,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A tag to add. Repeatable.")] = None,
    untag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A tag to remove.")] = None,
    meta: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata to set.")] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Metadata to remove.")] = None,
    reason: Reason = None,
    actor: Actor = None,
) -> None:
    """Change a memory's tags and metadata, with no new version."""
    metadata = parse_metadata(meta) or {}
    if not (tag or untag or meta or unset):
        raise InvalidInput("Say what to change, with --tag, --untag, --meta or --unset.")
    if both := metadata.keys() & set(unset or ()):
        raise InvalidInput(f"{min(both)!r} is in both --meta and --unset; choose one.")
    changes = given(add_tags=tag, remove_tags=untag, metadata=metadata | dict.fromkeys(unset or ()))
    _run(shared, "annotate", record_id, reason=reason, actor=actor, **changes)


def _run(shared: Shared, verb: str, *arguments: Any, **options: Any) -> None:
    with shared.open() as memory:
        record = getattr(memory, verb)(*arguments, **options)
    print_saved(record, shared.as_json)


@shared_options
def history(shared: Shared, record_id: Id) -> None:
    """Show every version of a memory, oldest first."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        versions = memory.history(record_id)
    if shared.as_json:
        print_json([version.to_dict() for version in versions])
        return
    for version in versions:
        say(describe(version, preview(version.text), zone) + marks(version))


@shared_options
def audit(shared: Shared, record_id: Id) -> None:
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


@shared_options
def reinforce(shared: Shared, record_id: Id, reason: Reason = None, actor: Actor = None) -> None:
    """Say that a memory helped, so that it ranks higher."""
    with shared.open() as memory:
        _print_salience(shared, memory.reinforce(record_id, reason=reason, actor=actor))


@shared_options
def penalize(
    shared: Shared,
    record_id: Id,
    amount: Annotated[float, typer.Argument(metavar="AMOUNT", help="The salience to take off, such as 0.2.")],
    reason: Reason = None,
    actor: Actor = None,
) -> None:
    """Say that a memory misled, so that it ranks lower."""
    with shared.open() as memory:
        _print_salience(shared, memory.penalize(record_id, amount, reason=reason, actor=actor))


@shared_options
def pin(
    shared: Shared, record_id: Id, off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False
) -> None:
    """Stop a memory from fading or being pruned."""
    with shared.open() as memory:
        _print_salience(shared, memory.pin(record_id, not off))


@shared_options
def set_pruning(
    shared: Shared,
    below: Annotated[float | None, typer.Option(help="Allow erasing under this salience, 0 to 1.")] = None,
    min_age_days: Annotated[
        float, typer.Option(help="Spare what was written, reinforced or retired more recently.")
    ] = 30,
    types: Types = None,
    off: Annotated[bool, typer.Option("--off", help="Remove the policy.")] = False,
) -> None:
    """Set or remove the policy under which `prune` erases."""
    if off == (below is not None):
        raise InvalidInput("Give --below SALIENCE to set a policy, or --off to remove it.")
    with shared.open() as memory:
        memory.set_pruning(below=below, min_age_days=min_age_days, **given(types=types))
    if shared.as_json:
        print_json(None if off else {"below": below, "min_age_days": min_age_days, "types": types or None})
    else:
        say("Pruning is off." if off else "Policy set. `mnemeter prune --dry-run` shows what it would erase.")


@shared_options
def prune(
    shared: Shared,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go; erase nothing.")] = False,
) -> None:
    """Erase faded memories, as far as the pruning policy allows."""
    zone = parse_zone(shared.timezone)
    with shared.open() as memory:
        pruned = memory.prune(dry_run=dry_run)
    if shared.as_json:
        print_json([record.to_dict() for record in pruned])
        return
    for record in pruned:
        say(describe(record, preview(record.text), zone))
    if pruned:
        noun = "memory" if len(pruned) == 1 else "memories"
        note(f"{'Would erase' if dry_run else 'Erased'} {len(pruned)} {noun}.")
    else:
        note(
            "Nothing to prune: no memory has faded enough, or `mnemeter set-pruning` has set no policy here."
        )


def _print_salience(shared: Shared, record: Record) -> None:
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(f"{record.id}  salience {record.salience:.2f}{', pinned' if record.pinned else ''}")


COMMANDS = {
    "supersede": _writer("supersede", "Replace a memory with a new version, and print its id."),
    "fork": _writer("fork", "Add a variant of a memory, and print its id."),
    "merge": _writer("merge", "Replace several memories with one, and print its id."),
    "annotate": annotate,
    "mark-outdated": mark_outdated,
    "contest": contest,
    "retract": retract,
    "history": history,
    "audit": audit,
    "reinforce": reinforce,
    "penalize": penalize,
    "pin": pin,
    "set-pruning": set_pruning,
    "prune": prune,
}
