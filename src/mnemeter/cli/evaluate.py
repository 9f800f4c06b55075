"""`mnemeter eval`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from mnemeter.cli.output import inert, note, print_json, say
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("eval")(run_eval)


def run_eval(
    dataset: Annotated[
        Path | None,
        typer.Argument(help="LoCoMo, BEAM, LongMemEval, Membrane or mnemeter data. Default: a bundled set."),
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(help="mnemeter, bm25, vector, recency or everything. Repeat for several. Default: all."),
    ] = None,
    k: Annotated[str, typer.Option("-k", help="Cut-offs, separated by commas.")] = "5,10",
    output_dir: Annotated[Path, typer.Option(help="Where the report files go.")] = Path("mnemeter-report"),
    embedder: Annotated[
        str | None, typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder for mnemeter and vector.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print report.json instead of tables.")] = False,
) -> None:
    """Measure recall on a data set, against baselines, and write a report."""
    from mnemeter.evaluation import evaluate, load_dataset, resolve_systems
    from mnemeter.evaluation.report import prepare_folder, write_report

    ks = _parse_ks(k)
    systems = resolve_systems(system or (), embedder=embedder)
    data = load_dataset(dataset)
    prepare_folder(output_dir)
    with _progress() as progress:
        evaluation = evaluate(data, systems, ks=ks, progress=progress)
    document = write_report(evaluation, output_dir)
    if as_json:
        print_json(document)
    else:
        _print_summary(document)
    note(f"\nReport: {output_dir / 'report.html'}")
    for name, failure in evaluation.failures.items():
        note(f"{name} failed: {failure}")
    if evaluation.failures:
        raise typer.Exit(2)


def _print_summary(document: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from mnemeter.evaluation.report.tables import dataset_notes, headline_tables

    for line in (document["dataset"]["name"], *dataset_notes(document)):
        say(line)
    console = Console(markup=False, emoji=False, highlight=False)
    for content in headline_tables(document):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for position, heading in enumerate(content.header):
            table.add_column(heading, justify="right" if position else "left", overflow="fold")
        for row in content.rows:
            table.add_row(*map(inert, row))
        say(f"\n{content.title}")
        console.print(table)


def _parse_ks(text: str) -> list[int]:
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InvalidInput(f"-k takes whole numbers and commas, as in -k 5,10; not {text!r}.") from None


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar in a terminal; in a log, a line for each system."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading the data set", total=None)

        def show(name: str, done: int, total: int) -> None:
            bar.update(task, description=name, completed=done, total=total)
            if bar.disable and not done:
                note(f"Running {name}")

        yield show
