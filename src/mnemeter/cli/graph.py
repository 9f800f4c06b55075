"""`mnemeter entity`, `relate`, `relations` and `graph`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import note, one_line, preview, print_json, say
from mnemeter.cli.write import Sensitivity, print_saved

if TYPE_CHECKING:
    from mnemeter.model.results import Edge


def register(app: typer.Typer) -> None:
    app.command("entity")(entity)
    app.command("relate")(relate)
    app.command("relations")(relations)
    app.command("graph")(graph)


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
        print_saved(
            shared, memory.entity(name, aliases=alias or (), types=types or (), sensitivity=sensitivity)
        )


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
def relations(shared: Shared, record_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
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
