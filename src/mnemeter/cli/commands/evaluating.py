"""Measure recall, on a data set or on labels of your own."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from mnemeter.cli.commands.label import gold_scope, label
from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import inert, note, print_json, progress_of, say
from mnemeter.model.errors import InvalidInput

TITLE = "Measure recall"

_FOR_ROWS = "With --db: the {} for queries that name none."


def run_eval(
    dataset: Annotated[
        str | None,
        typer.Argument(
            help="LoCoMo, BEAM, BEIR, LongMemEval, Membrane or mnemeter data; `locomo` to download it; "
            "or a gold list, with --db. Default: a bundled set."
        ),
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="mnemeter, bm25, vector, recency, everything, bm25-questions, mem0, mem0-milvus, chroma, "
            "langgraph, NAME:EMBEDDER, mem0:CONFIG.json, SERVICE.yaml, module:Class or trec:FILE. "
            "Repeat for several. Default: the first five.",
        ),
    ] = None,
    k: Annotated[str, typer.Option("-k", help="Cut-offs, separated by commas.")] = "5,10",
    output_dir: Annotated[Path, typer.Option(help="Where the report files go.")] = Path("mnemeter-report"),
    embedder: Annotated[
        str | None,
        typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder for mnemeter, vector and the rivals."),
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(help="A score floor, from 0 to 1: mnemeter returns no hit below it.")
    ] = None,
    runs: Annotated[int, typer.Option(metavar="N", help="Repeat on fresh stores, to show the variance.")] = 1,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume an interrupted run.")] = False,
    minimums: Annotated[
        list[str] | None,
        typer.Option("--min", metavar="METRIC=VALUE", help="Exit 1 below this, as in recall@10=0.8."),
    ] = None,
    preset: Annotated[
        bool, typer.Option("--gate", help="Exit 1 below recall, MRR and nDCG 0.90 or precision 0.20.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier report.json. Exit 1 on a significant or large drop.")
    ] = None,
    max_drop: Annotated[
        float | None, typer.Option(help="With --baseline, exit 1 on any drop larger than this. Default: 0.1.")
    ] = None,
    db: Annotated[
        str | None,
        typer.Option(
            metavar="LOCATION",
            help="The store or server that the gold list labels, or a PostgreSQL database to run a data "
            "set in.",
        ),
    ] = None,
    tenant: Annotated[str | None, typer.Option(help=_FOR_ROWS.format("tenant"))] = None,
    user: Annotated[str | None, typer.Option(help=_FOR_ROWS.format("user"))] = None,
    agent: Annotated[str | None, typer.Option(help=_FOR_ROWS.format("agent"))] = None,
    project: Annotated[str | None, typer.Option(help=_FOR_ROWS.format("project"))] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="For a gold list's times that have no offset.")
    ] = "UTC",
    audit: Annotated[Path | None, typer.Option(help="Corrections to LoCoMo's labels, to score too.")] = None,
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Leave questions and memories out of the report.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print report.json instead of tables.")] = False,
) -> None:
    """Measure recall on a data set, against baselines, and write a report."""
    from mnemeter.evaluation import evaluate
    from mnemeter.evaluation.gate import Gate
    from mnemeter.evaluation.report import prepare_folder, write_report
    from mnemeter.evaluation.run.checkpoints import Checkpoints
    from mnemeter.evaluation.run.floor import with_floor
    from mnemeter.evaluation.run.naming import open_source

    ks = _parse_ks(k)
    gate = Gate.parse(minimums or [], preset, baseline, max_drop)
    project = Shared(db, tenant=tenant, user=user, agent=agent, project=project).with_project_named().project
    scope = given(tenant=tenant, user=user, agent=agent, project=project)
    checkpoints = Checkpoints(output_dir / ".resume", fresh=fresh, on_resume=_note_resume)
    with (
        redirect_stdout(sys.stderr),  # what an adapter prints is not part of the result
        open_source(dataset, db=db, scope=scope, timezone=timezone, audit=audit) as source,
    ):
        systems = with_floor(source.systems(system or (), embedder), min_score)
        gate.check_before(source.dataset, systems, ks)
        prepare_folder(output_dir)
        with progress_of("questions") as progress:
            evaluation = evaluate(
                source.dataset,
                systems,
                ks=ks,
                runs=runs,
                own_k=gate.needs_own_k,
                checkpoints=checkpoints,
                progress=progress,
            )
        document = write_report(evaluation, output_dir, gate=gate, include_text=not no_text)
    (print_json if as_json else _print_summary)(document)
    _print_verdict(document, note if as_json else say)
    note(f"\nReport: {output_dir / 'report.html'}")
    for name, failure in evaluation.failures.items():
        note(f"{name} failed: {failure}")
    if evaluation.failures:
        raise typer.Exit(2)
    if gate and not document["gate"]["passed"]:
        raise typer.Exit(1)


def _note_resume(name: str) -> None:
    note(f"Resuming {name} from an interrupted run. Pass --fresh to start again.")


def _print_verdict(document: dict[str, Any], write: Callable[[str], None]) -> None:
    warnings = [f"Warning: {warning}" for warning in document["warnings"]]
    for lines in (warnings, (document.get("gate") or {}).get("lines", [])):
        for line in ["", *lines] if lines else []:
            write(line)


def _print_summary(document: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from mnemeter.evaluation.report.tables import dataset_notes, headline_tables

    for line in (document["dataset"]["name"], *dataset_notes(document)):
        say(line)
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
    for content in headline_tables(document):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for position, heading in enumerate(content.header):
            table.add_column(
                heading, justify="right" if position else "left", overflow="fold", no_wrap=position > 0
            )
        for row in content.rows:
            table.add_row(*map(inert, row))
        say(f"\n{content.title}")
        console.print(table)
    say("\n" + "\n".join(document["summary"]))


def _parse_ks(text: str) -> list[int]:
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InvalidInput(f"-k takes whole numbers and commas, as in -k 5,10; not {text!r}.") from None


@shared_options
def freeze(
    shared: Shared,
    gold: Annotated[Path, typer.Argument(help="The gold list: JSON, JSONL, CSV or GOLD = [...].")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The data set file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier frozen file.")] = False,
) -> None:
    """Write a store's memories and their gold list as one data set file, for CI."""
    from mnemeter.evaluation.gold.live import open_store
    from mnemeter.evaluation.gold.snapshot import SERVED_COPY
    from mnemeter.evaluation.run.naming import snapshot_of
    from mnemeter.files.text import replacing

    if output.exists():
        _require_replaceable(output, force)
    with open_store(shared.db) as store:
        snapshot = snapshot_of(store, gold, gold_scope(shared), shared.timezone)
    if store.served:
        note(f"Warning: {SERVED_COPY}")
    with replacing(output) as file:
        file.write(snapshot.content)
    survey = snapshot.dataset.survey()
    counts = {"memories": survey.items, "questions": survey.questions, "unanswerable": survey.unanswerable}
    if shared.as_json:
        summary = {"path": str(output), "sha256": snapshot.dataset.sha256, **counts}
        print_json({**summary, "label_counts": survey.label_counts})
        return
    for what, count in {**counts, **survey.label_counts}.items():
        say(f"{what}: {count}")
    note(f"Wrote {output}. It holds the memories' full text, so read it before you share it.")


def _require_replaceable(output: Path, force: bool) -> None:
    """Even --force must not overwrite the store or the gold list."""
    with output.open("rb") as file:
        start = file.read(64)
    if start and not start.startswith(b'{"type": "dataset"'):
        raise InvalidInput(f"{output} exists and is not a frozen data set. Choose another --output.")
    if start and not force:
        raise InvalidInput(f"{output} exists. Add --force to replace it.")


COMMANDS = {
    "eval": run_eval,
    "label": label,
    "freeze": freeze,
}
