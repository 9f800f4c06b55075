"""`mnemeter supersede`, `fork`, `merge`, `contest` and `retract`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from mnemeter.cli.inputs import STDIN, read_text
from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import print_json, say
from mnemeter.cli.values import parse_metadata
from mnemeter.files.spelled_times import parse_moment
from mnemeter.model.errors import InvalidInput

Id = Annotated[str, typer.Argument(metavar="ID")]
Reason = Annotated[str | None, typer.Option(help="Why, for the audit trail.")]
Actor = Annotated[str | None, typer.Option(help="Who, for the audit trail.")]
Time = Annotated[str | None, typer.Option(metavar="TIME")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="When it happened. Default: now.")]


def register(app: typer.Typer) -> None:
    app.command("supersede", help="Replace a memory with a new version, and print its id.")(
        _writer("supersede")
    )
    app.command("fork", help="Add a variant of a memory, and print its id.")(_writer("fork"))
    app.command("merge", help="Replace several memories with one, and print its id.")(_writer("merge"))
    app.command("contest")(contest)
    app.command("retract")(retract)


def _writer(verb: str) -> Callable[..., None]:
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


def _run(shared: Shared, verb: str, *arguments: Any, **options: Any) -> None:
    with shared.open() as memory:
        record = getattr(memory, verb)(*arguments, **options)
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(record.id)
