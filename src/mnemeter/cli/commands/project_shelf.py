"""A project's instructions and documents."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.inputs import STDIN, read_text
from mnemeter.cli.options import Sensitivity, Shared, shared_options
from mnemeter.cli.output import note, one_line, print_json, say
from mnemeter.files.pdf import document_text
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    pass

TITLE = "Projects"


@shared_options
def projects(shared: Shared) -> None:
    """List the projects."""
    with shared.open() as memory:
        names = memory.projects()
    _show(shared, names, [one_line(name) for name in names], "No projects.")


@shared_options
def instructions(
    shared: Shared,
    text: Annotated[
        str | None, typer.Argument(help='New instructions; - reads standard input, and "" removes them.')
    ] = None,
) -> None:
    """Show or set a project's instructions."""
    if shared.project is None:
        raise InvalidInput("Instructions belong to a project; name one with --project.")
    wanted = read_text(text) if text == STDIN else text
    with shared.open(create=wanted is not None) as memory:
        stored = memory.instructions() if wanted is None else memory.set_instructions(wanted)
    _show(shared, stored, stored.splitlines(), "No instructions.")


@shared_options
def add(
    shared: Shared,
    file: Annotated[str, typer.Argument(help="A text, Markdown or PDF file, or - for standard input.")],
    name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    sensitivity: Sensitivity = "low",
) -> None:
    """Put a file on a project's shelf and print its id."""
    if file == STDIN and name is None:
        raise InvalidInput("A document from standard input has no name; give one with --name.")
    text = read_text(file) if file == STDIN else document_text(Path(file).read_bytes(), file)
    title = Path(file).name if name is None else name
    with shared.open(create=True) as memory:
        document = memory.add_document(title, text, sensitivity=sensitivity)
    _show(shared, document.to_dict(), [document.id])
    if document.name != title:
        note(f"It is on the shelf as {document.name}.")


@shared_options
def listed(shared: Shared) -> None:
    """List the documents, latest first."""
    with shared.open() as memory:
        found = memory.documents()
    lines = [f"{one.id}  {one.updated_at:%Y-%m-%d}  {one.size:,} B  {one_line(one.name)}" for one in found]
    _show(shared, [one.to_dict() for one in found], lines, "No documents here; check --project.")


@shared_options
def read(
    shared: Shared,
    id: Annotated[str, typer.Argument(help="The document's id.")],
    start: Annotated[int, typer.Option(help="The first character.")] = 0,
    length: Annotated[int, typer.Option(help="How many characters.")] = 8000,
) -> None:
    """Print part of a document."""
    with shared.open() as memory:
        excerpt = memory.read_document(id, start=start, length=length)
    _show(shared, excerpt.to_dict(), excerpt.text.splitlines(), f"It has {excerpt.total:,} characters.")
    if excerpt.next is not None:
        note(f"It has {excerpt.total:,} characters; read on with --start {excerpt.next}.")


@shared_options
def search(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="A question or some words.")],
    k: Annotated[int, typer.Option("-k", help="How many passages.")] = 5,
) -> None:
    """Find the passages that best answer a query."""
    with shared.open() as memory:
        hits = memory.search_documents(query, k=k)
    lines = [one_line(f"{hit.score:.2f} {hit.id} {hit.record.metadata['name']}: {hit.text}") for hit in hits]
    _show(shared, [hit.to_dict() for hit in hits], lines, "No passages found; check --project.")


def _show(shared: Shared, data: object, lines: list[str], if_empty: str = "") -> None:
    if shared.as_json:
        print_json(data)
    elif lines:
        for line in lines:
            say(line)
    else:
        note(if_empty)


documents = typer.Typer(help="Add, list, read and search a project's documents.", no_args_is_help=True)
documents.command("add")(add)
documents.command("list")(listed)
documents.command("read")(read)
documents.command("search")(search)


COMMANDS = {
    "projects": projects,
    "instructions": instructions,
    "documents": documents,
}
