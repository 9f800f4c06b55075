"""`mnemeter remember` and `mnemeter add-messages`."""

from typing import Annotated

import typer

from mnemeter.cli.inputs import STDIN, parse_messages, read_text
from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import note, print_json, say
from mnemeter.cli.values import parse_metadata
from mnemeter.files.times import parse_moment

Sensitivity = Annotated[str, typer.Option(metavar="LEVEL", help="public, low, medium, high or hyper.")]


def register(app: typer.Typer) -> None:
    app.command("remember")(remember)
    app.command("add-messages")(add_messages)


@shared_options
def remember(
    shared: Shared,
    text: Annotated[str | None, typer.Argument(help="What to remember. Default: standard input.")] = None,
    record_type: Annotated[str | None, typer.Option("--type", help="Default: semantic.")] = None,
    key: Annotated[str | None, typer.Option(help="A slot with one value: this replaces the last.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A tag. Repeatable.")] = None,
    meta: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata. Repeatable.")] = None,
    sensitivity: Sensitivity = "low",
    confidence: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it happened. Default: now.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="When to stop recalling it.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Mark it as pinned.")] = False,
) -> None:
    """Store one memory and print its id."""
    fields = given(
        type=record_type,
        key=key,
        tags=tag,
        metadata=parse_metadata(meta),
        sensitivity=sensitivity,
        confidence=confidence,
        at=parse_moment(at, shared.timezone),
        expires=parse_moment(expires, shared.timezone, end_of_day=True),
    )
    if text is None or text == STDIN:
        text = read_text(text).rstrip("\n")
    with shared.open(create=True) as memory:
        record = memory.remember(text, pinned=pinned, **fields)
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(record.id)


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
