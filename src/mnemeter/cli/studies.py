"""What `drift` and `tasks` share: options, progress and output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.output import note, one_line, print_json, say
from mnemeter.cli.progress import progress_of

if TYPE_CHECKING:
    from mnemeter.evaluation.studies.study import Study, Table

DatasetPath = Annotated[Path | None, typer.Argument(help="As for eval. Default: a bundled set.")]
Seed = Annotated[int, typer.Option(help="For drawing the questions.")]
OutputDir = Annotated[Path, typer.Option(help="Where report.json and report.html go.")]
Embedder = Annotated[
    str | None, typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder of the built-in systems.")
]


@contextmanager
def running(output_dir: Path) -> Iterator[Callable[[str, int, int], None]]:
    """Makes the folder first, so that a wrong path does not waste a long run."""
    output_dir.mkdir(parents=True, exist_ok=True)
    with progress_of("questions") as progress:
        yield progress


def finish(study: "Study", output_dir: Path, as_json: bool) -> None:
    study.write(output_dir)
    if as_json:
        print_json(study.document)
    else:
        say(f"{study.document['dataset']['name']}: {study.document['configuration']['questions']} questions")
        for table in study.tables:
            _print_table(table)
    for line in study.document["notes"]:
        if line.startswith("Warning"):
            note(line)
    note(f"\nReport: {output_dir / 'report.html'}")
    for name, failure in study.failures.items():
        note(f"{name} failed: {failure}")
    if study.failures:
        raise typer.Exit(2)


def _print_table(table: "Table") -> None:
    if not table.rows:
        return
    rows = [table.header, *([one_line(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say(f"\n{table.title}")
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())
