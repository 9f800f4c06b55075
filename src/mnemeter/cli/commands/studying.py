"""Studies beyond recall, behaviour checks, and fitting the ranker."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import (
    AsJson,
    Budget,
    given,
)
from mnemeter.cli.output import (
    note,
    one_line,
    print_json,
    progress_of,
    say,
)
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.evaluation.checks import SuiteResult
    from mnemeter.evaluation.checks.context.driver import MakeDriver
    from mnemeter.evaluation.studies.study import Study, Table

TITLE = "Study and check"

DatasetPath = Annotated[Path | None, typer.Argument(help="As for eval. Default: a bundled set.")]
Seed = Annotated[int, typer.Option(help="For drawing the questions.")]
OutputDir = Annotated[Path, typer.Option(help="Where report.json and report.html go.")]
Embedder = Annotated[
    str | None, typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder of the built-in systems.")
]


def evaluate_context(
    dataset: Annotated[
        str | None, typer.Argument(help="A data set, as for `mnemeter eval`. Default: a bundled set.")
    ] = None,
    budget: Budget = 2000,
    embedder: Annotated[str | None, typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder.")] = None,
    minimum: Annotated[
        float, typer.Option("--min", min=0, max=1, help="Exit 1 if less of the evidence is delivered.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how much of a data set's evidence reaches the prompt."""
    from mnemeter.evaluation.run.naming import open_source
    from mnemeter.evaluation.studies.delivery import measure_delivery

    with open_source(dataset) as source:
        found = measure_delivery(source.dataset, budget, embedder)
    if as_json:
        print_json(found.to_dict())
    else:
        say(f"{found.dataset}: {found.questions:,} questions, {budget:,} tokens each")
        say(f"Evidence delivered: {found.evidence_delivered:.3f}")
        say(f"Questions with all their evidence: {found.all_evidence_delivered:.3f}")
        say(f"Tokens used: mean {found.mean_tokens:,.0f}, most {found.most_tokens:,}")
    if found.evidence_delivered < minimum:
        note(f"That is below the minimum of {minimum}.")
        raise typer.Exit(1)


def run_drift(
    dataset: DatasetPath = None,
    *,
    system: Annotated[
        list[str] | None,
        typer.Option(help="As for eval, or self-boosting. Repeatable. Default: mnemeter and self-boosting."),
    ] = None,
    haystack: Annotated[str | None, typer.Option(help="The haystack to store. Default: the first.")] = None,
    queries: Annotated[int, typer.Option(help="How many queries each store answers.")] = 300,
    stores: Annotated[int, typer.Option(help="Fresh stores to average over. More give a finer curve.")] = 4,
    rounds: Annotated[
        int, typer.Option(help="Give feedback on the queries, and tune so many times along the way.")
    ] = 0,
    k: Annotated[int, typer.Option("-k", help="The cut-off.")] = 5,
    max_drop: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit 1 if a system that is no baseline loses more recall."),
    ] = None,
    db: Annotated[
        str | None,
        typer.Option(metavar="LOCATION", help="The store that the gold list labels. Copies of it are used."),
    ] = None,
    tenant: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    user: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    agent: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    project: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="With --db, as for eval.")] = "UTC",
    seed: Seed = 0,
    output_dir: OutputDir = Path("mnemeter-drift"),
    embedder: Embedder = None,
    as_json: AsJson = False,
) -> None:
    """Replay queries against a store, with or without feedback and tuning, and plot recall over time."""
    from mnemeter.evaluation.run.naming import open_source
    from mnemeter.evaluation.studies.drift import SELF_BOOSTING, describe_drift, measure_drift, self_boosting

    names = system or ["mnemeter", SELF_BOOSTING]
    others = [name for name in names if name != SELF_BOOSTING]
    scope = given(tenant=tenant, user=user, agent=agent, project=project)
    with open_source(dataset, db=db, scope=scope, timezone=timezone, copy=True) as source:
        systems = source.systems(others, embedder) if others else []
        if SELF_BOOSTING in names:
            systems.append(self_boosting(embedder))
        gated = [spec.name for spec in systems if not spec.baseline]
        if max_drop is not None and not gated:
            raise InvalidInput("--max-drop does not check baselines. Add a --system that is not one.")
        with _running(output_dir, "rounds" if rounds else "stores") as progress:
            drift = measure_drift(
                source.dataset,
                systems,
                haystack=haystack,
                queries=queries,
                stores=stores,
                k=k,
                seed=seed,
                rounds=rounds,
                progress=progress,
            )
    study = describe_drift(drift)
    _finish(study, output_dir, as_json)
    if max_drop is not None:
        drops = {name: -study.document["systems"][name]["change"]["mean"] for name in gated}
        if failed := [f"{name} lost {drop:.3f}" for name, drop in drops.items() if drop > max_drop]:
            note(f"Recall fell by more than {max_drop}: {', '.join(failed)}.")
            raise typer.Exit(1)


def run_tasks_command(
    dataset: Annotated[
        str | None,
        typer.Argument(help="As for eval: a data set, or a gold list with --db. Default: a bundled set."),
    ] = None,
    *,
    agent: Annotated[str, typer.Option(help="module:function or openai:MODEL@URL.")],
    grader: Annotated[str, typer.Option(help="f1, exact, module:function or openai:MODEL@URL.")] = "f1",
    system: Annotated[
        list[str] | None, typer.Option(help="As for eval. Repeatable. Default: mnemeter.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="How many memories to recall.")] = 10,
    budget: Annotated[
        int | None,
        typer.Option(
            help="Use mnemeter's load_context, of so many tokens, not k hits. With a live store: 2000."
        ),
    ] = None,
    runs: Annotated[int, typer.Option(help="How often each question is asked.")] = 3,
    limit: Annotated[int | None, typer.Option(help="Ask this many questions, drawn at random.")] = None,
    history_tokens: Annotated[
        int | None,
        typer.Option(help="Cut the whole history to its last so many tokens. With a live store: --budget."),
    ] = None,
    temperature: Annotated[float | None, typer.Option(min=0, help="For a model agent.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="A model agent's longest answer.")] = None,
    unanswerable: Annotated[
        bool, typer.Option(help="Also ask the questions that nothing stored answers.")
    ] = True,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume an interrupted run.")] = False,
    db: Annotated[
        str | None, typer.Option(metavar="LOCATION", help="The live store that the gold list labels.")
    ] = None,
    tenant: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    user: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    store_agent: Annotated[str | None, typer.Option(help="With --db, as eval's --agent.")] = None,
    project: Annotated[str | None, typer.Option(help="With --db, as for eval.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="With --db, as for eval.")] = "UTC",
    seed: Seed = 0,
    output_dir: OutputDir = Path("mnemeter-tasks"),
    embedder: Embedder = None,
    as_json: AsJson = False,
) -> None:
    """Grade an agent's answers with no memory, recalled memory and the whole history."""
    from mnemeter.evaluation.run.naming import open_source
    from mnemeter.evaluation.studies import tasks

    settings = tasks.Settings(k, runs, limit, history_tokens, seed, budget, unanswerable)
    if store_agent is not None and db is None:
        raise InvalidInput("--store-agent chooses part of a live store. Add --db.")
    scope = given(tenant=tenant, user=user, agent=store_agent, project=project)
    with (
        redirect_stdout(sys.stderr),  # what an agent prints is not part of the result
        open_source(dataset, db=db, scope=scope, timezone=timezone) as source,
    ):
        answering = tasks.resolve_agent(agent, temperature=temperature, max_tokens=max_tokens)
        grading = tasks.resolve_grader(grader)
        systems = source.systems(system or ["mnemeter"], embedder)
        if source.store:
            settings = settings.for_live_store(systems)
        journal = tasks.Journal(
            output_dir / ".resume" / "tasks.jsonl",
            fresh=fresh,
            on_resume=lambda: note("Resuming an interrupted run. Pass --fresh to start again."),
        )
        with _running(output_dir, "questions") as progress:
            outcomes = tasks.run_tasks(
                source.dataset, systems, answering, grading, settings, progress, journal
            )
    _finish(tasks.describe_tasks(outcomes), output_dir, as_json)
    journal.discard()  # only if nothing failed


@contextmanager
def _running(output_dir: Path, unit: str) -> Iterator[Callable[[str, int, int], None]]:
    """Makes the folder first, so that a wrong path does not waste a long run."""
    output_dir.mkdir(parents=True, exist_ok=True)
    with progress_of(unit) as progress:
        yield progress


def _finish(study: "Study", output_dir: Path, as_json: bool) -> None:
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


def run_check(
    suites: Annotated[
        list[str] | None,
        typer.Argument(
            help="typed, revision, decay, trust, competence, plan, consolidation, metrics, invariants, "
            "recall, context, grpc or standing. Default: all but standing."
        ),
    ] = None,
    *,
    output_dir: Annotated[Path, typer.Option(help="Where report.json goes.")] = Path("mnemeter-check"),
    embedder: Annotated[
        str | None,
        typer.Option(help="The embedder of the disposable stores. Default: hashing; for standing, default."),
    ] = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Run in temporary schemas of this PostgreSQL database.")
    ] = None,
    driver: Annotated[
        str | None, typer.Option(metavar="MODULE:CLASS", help="Run the context suite against your own agent.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(help="Run it against a faulty agent: frozen, leak or no-gate. Exits 1.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the engine's behaviour on disposable stores, and write a report."""
    from mnemeter.evaluation.checks import run_suites
    from mnemeter.evaluation.checks.checking import uninstalled, write_report
    from mnemeter.evaluation.systems.disposable import disposables_in

    if agent := _agent(driver, control):
        suites = suites or ["context"]
    for name in [] if suites else uninstalled():
        note(f"The {name} suite is left out; to run it: pip install 'mnemeter[{name}]'")
    with disposables_in(db):
        pending = run_suites(suites or (), embedder=embedder, driver=agent)
        path = output_dir / "report.json"
        # Finds a wrong folder early, and leaves no earlier pass behind if this run is cut short.
        write_report([], path, embedder=embedder)
        results = []
        for result in pending:
            results.append(result)
            if not as_json:
                _print_suite(result)
    document = write_report(results, path, embedder=embedder)
    if as_json:
        print_json(document)
    failed = ", ".join(result.name for result in results if not result.passed)
    verdict = f"Failed: {failed}" if failed else "Passed"
    total = document["observations"]
    (note if as_json else say)(f"{verdict}. {total - document['failures']} of {total} observations hold.")
    note(f"Report: {path}")
    if not document["passed"]:
        raise typer.Exit(1)


def _agent(driver: str | None, control: str | None) -> "MakeDriver | None":
    if driver is not None and control is not None:
        raise InvalidInput("Give --driver or --control, not both.")
    if driver is not None:
        from mnemeter.evaluation.checks.context.driver import load_driver

        return load_driver(driver)
    if control is not None:
        from mnemeter.evaluation.checks.context.controls import load_control

        return load_control(control)
    return None


def _print_suite(result: "SuiteResult") -> None:
    say(result.name)
    for one in result.observations:
        if one.passed:
            say(f"  ok    {one.name}: {_shown(one.observed)}")
        else:
            say(f"  FAIL  {one.name} ({one.scenario})")
            say(f"          expected {_shown(one.expected)}\n          observed {_shown(one.observed)}")
    say("")


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False, default=repr)


def fit(
    datasets: Annotated[
        list[Path], typer.Argument(help="Labelled data sets, in any format that eval reads.")
    ],
    output: Annotated[Path, typer.Option(help="Where the weights go.")] = Path("weights.json"),
    validate: Annotated[
        bool, typer.Option("--validate", help="Also print cross-validated figures and an ablation, as JSON.")
    ] = False,
) -> None:
    """Fit the ranker's weights. For contributors: the package ships with a fitted set."""
    from mnemeter.fitting.command import fit_weights

    figures = fit_weights(datasets, output, validate=validate, progress=note)
    note(f"Wrote {output}")
    if validate:
        print_json(figures)


COMMANDS = {
    "eval-context": evaluate_context,
    "drift": run_drift,
    "tasks": run_tasks_command,
    "check": run_check,
    "fit": fit,
}
