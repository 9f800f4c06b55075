"""`mnemeter reinforce`, `penalize`, `pin`, `set-pruning` and `prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import describe, note, preview, print_json, say
from mnemeter.cli.read import Types
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter import Record

_Id = Annotated[str, typer.Argument(metavar="ID", help="The memory.")]
_Reason = Annotated[str | None, typer.Option(help="Why, for the audit trail.")]
_Actor = Annotated[str | None, typer.Option(help="Who says so, for the audit trail.")]


def register(app: typer.Typer) -> None:
    app.command("reinforce")(reinforce)
    app.command("penalize")(penalize)
    app.command("pin")(pin)
    app.command("set-pruning")(set_pruning)
    app.command("prune")(prune)


@shared_options
def reinforce(shared: Shared, record_id: _Id, reason: _Reason = None, actor: _Actor = None) -> None:
    """Say that a memory helped, so that it ranks higher."""
    with shared.open() as memory:
        _show(shared, memory.reinforce(record_id, reason=reason, actor=actor))


@shared_options
def penalize(
    shared: Shared,
    record_id: _Id,
    amount: Annotated[float, typer.Argument(metavar="AMOUNT", help="The salience to take off, such as 0.2.")],
    reason: _Reason = None,
    actor: _Actor = None,
) -> None:
    """Say that a memory misled, so that it ranks lower."""
    with shared.open() as memory:
        _show(shared, memory.penalize(record_id, amount, reason=reason, actor=actor))


@shared_options
def pin(
    shared: Shared, record_id: _Id, off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False
) -> None:
    """Stop a memory from fading or being pruned."""
    with shared.open() as memory:
        _show(shared, memory.pin(record_id, not off))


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


def _show(shared: Shared, record: "Record") -> None:
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(f"{record.id}  salience {record.salience:.2f}{', pinned' if record.pinned else ''}")
