"""Capture events, and draw facts, skills and relations from them."""

from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.inputs import STDIN, read_text
from mnemeter.cli.options import (
    At,
    Id,
    Meta,
    Sensitivity,
    Shared,
    Tags,
    Thread,
    given,
    parse_json,
    parse_metadata,
    shared_options,
)
from mnemeter.cli.output import note, one_line, preview, print_json, print_saved, say
from mnemeter.files.spelled_times import parse_moment
from mnemeter.model.errors import NotFound

if TYPE_CHECKING:
    from mnemeter.model.results import Edge

TITLE = "Events, facts, skills and relations"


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
    body = parse_json(content, "The content") if content.lstrip().startswith("{") else content
    fields = given(
        thread=thread,
        source=source,
        summary=summary,
        context=parse_json(context, "--context"),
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


@shared_options
def entity(
    shared: Shared,
    name: Annotated[str, typer.Argument(help="Its name, or an alias that it already has.")],
    alias: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Another name. Repeatable.")] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Such as Person. Repeatable.")] = None,
    sensitivity: Sensitivity = "low",
) -> None:
    """Find or create an entity and print its id."""
    with shared.open(create=True) as memory:
        record = memory.entity(name, aliases=alias or (), types=types or (), sensitivity=sensitivity)
    print_saved(record, shared.as_json)


@shared_options
def relate(
    shared: Shared,
    source: Annotated[str, typer.Argument(help="The id of a memory.")],
    predicate: Annotated[str, typer.Argument(help="Such as depends_on.")],
    target: Annotated[str, typer.Argument(help="The id of another.")],
    weight: Annotated[float, typer.Option(help="From 0 to 1.")] = 1.0,
) -> None:
    """Draw an edge from one memory to another."""
    with shared.open() as memory:
        edge = memory.relate(source, predicate, target, weight=weight)
    if shared.as_json:
        print_json(edge.to_dict())
    else:
        _say_edges([edge])


@shared_options
def relations(shared: Shared, record_id: Id) -> None:
    """List the edges from and to a memory."""
    with shared.open() as memory:
        edges = memory.relations(record_id)
    if shared.as_json:
        print_json([edge.to_dict() for edge in edges])
    elif edges:
        _say_edges(edges)
    else:
        note("It has no relations in this scope.")


@shared_options
def graph(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="Default: start from the most salient memories.")] = "",
    roots: Annotated[int, typer.Option(help="The most memories to start from.")] = 10,
    nodes: Annotated[int, typer.Option(help="The most memories in all.")] = 25,
    edges: Annotated[int, typer.Option(help="The most edges.")] = 100,
    hops: Annotated[int, typer.Option(help="How far to walk; 0 gives only roots.")] = 1,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only roots of this type.")] = None,
    min_salience: Annotated[float | None, typer.Option(help="Only roots at least this salient.")] = None,
    redacted: Annotated[bool, typer.Option("--redacted", help="Add stubs from one level up.")] = False,
) -> None:
    """Recall memories with their neighbours."""
    with shared.open() as memory:
        found = memory.recall_graph(
            query,
            roots=roots,
            nodes=nodes,
            edges=edges,
            hops=hops,
            types=types,
            min_salience=min_salience,
            redacted=redacted,
        )
    if shared.as_json:
        print_json(found.to_dict())
        return
    for node in found.nodes:
        place, record = "root " if node.root else f"hop {node.hop}", node.record
        text = "[redacted]" if record.redacted else preview(record.text)
        say(f"{node.score:.2f}  {place}  {record.id}  {record.type:<10}  {text}")
    _say_edges(found.edges)
    if not found.nodes:
        note("No memory matches in this scope.")


def _say_edges(edges: "list[Edge]") -> None:
    for edge in edges:
        say(f"{edge.source}  {one_line(edge.predicate)}  {edge.target}  {edge.weight:g}")


COMMANDS = {
    "capture": capture,
    "working-state": working_state,
    "extract": extract,
    "extractions": extractions,
    "outcome": outcome,
    "select": select,
    "maintain": maintain,
    "entity": entity,
    "relate": relate,
    "relations": relations,
    "graph": graph,
}
