"""`mnemeter remember`, `add-messages`, `capture` and `working-state`."""

import json
from typing import Annotated, Any

import typer

from mnemeter.cli.inputs import STDIN, parse_messages, read_text
from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import note, preview, print_json, say
from mnemeter.cli.values import parse_metadata
from mnemeter.files.spelled_times import parse_moment
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import Decay, Record
from mnemeter.model.times import DAY, SECOND

Sensitivity = Annotated[str, typer.Option(metavar="LEVEL", help="public, low, medium, high or hyper.")]
Tags = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A tag. Repeatable.")]
Meta = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata. Repeatable.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="When it happened. Default: now.")]
Thread = Annotated[str | None, typer.Option(help="The thread that it belongs to.")]


def register(app: typer.Typer) -> None:
    app.command("remember")(remember)
    app.command("add-messages")(add_messages)
    app.command("capture")(capture)
    app.command("working-state")(working_state)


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
        payload=_json(payload, "--payload"),
        triple=triple,
        evidence=evidence,
        provenance=_json(provenance, "--provenance"),
        valid_from=parse_moment(valid_from, shared.timezone),
        valid_until=parse_moment(valid_until, shared.timezone, end_of_day=True),
        decay=Decay(**decay) if decay else None,
        thread=thread,
    )
    if text is None or text == STDIN:
        text = read_text(text).rstrip("\n")
    with shared.open(create=True) as memory:
        print_saved(shared, memory.remember(text, pinned=pinned, **fields))


def print_saved(shared: Shared, record: Record) -> None:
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


@shared_options
def capture(
    shared: Shared,
    kind: Annotated[str, typer.Argument(help="event, tool_output, observation, working_state or your own.")],
    content: Annotated[
        str | None, typer.Argument(help="A JSON object or text. Default: standard input.")
    ] = None,
    thread: Thread = None,
    source: Annotated[str | None, typer.Option(help="Who or what reported it.")] = None,
    summary: Annotated[str | None, typer.Option(help="The text to recall it by.")] = None,
    context: Annotated[str | None, typer.Option(metavar="JSON", help="What surrounded it.")] = None,
    tag: Tags = None,
    meta: Meta = None,
    sensitivity: Sensitivity = "low",
    at: At = None,
    propose_fact: Annotated[bool, typer.Option("--propose-fact", help="Keep its triple as a fact.")] = False,
) -> None:
    """Store something that happened and print its id."""
    if content is None or content == STDIN:
        content = read_text(content).rstrip("\n")
    body = _json(content, "The content") if content.lstrip().startswith("{") else content
    fields = given(
        thread=thread,
        source=source,
        summary=summary,
        context=_json(context, "--context"),
        tags=tag,
        metadata=parse_metadata(meta),
        at=parse_moment(at, shared.timezone),
    )
    with shared.open(create=True) as memory:
        captured = memory.capture(kind, body, sensitivity=sensitivity, propose_fact=propose_fact, **fields)
    if shared.as_json:
        print_json(captured.to_dict())
        return
    say(captured.record.id)
    for record in captured.created:
        note(f"New {record.type}: {record.id}  {preview(record.text)}")


@shared_options
def working_state(shared: Shared, thread: Annotated[str, typer.Argument(help="The thread's name.")]) -> None:
    """Show a thread's current working state."""
    with shared.open() as memory:
        record = memory.working_state(thread)
    if record is None:
        raise NotFound(f"Thread {thread!r} has no working state in this scope; capture one first.")
    if shared.as_json:
        print_json(record.to_dict())
    else:
        say(record.text)


def _json(text: str | None, name: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not JSON ({error}); check its quotes and brackets.") from None
