"""`mnemeter check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import AsJson
from mnemeter.cli.output import note, print_json, say
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.evaluation.checks import SuiteResult
    from mnemeter.evaluation.checks.context.driver import MakeDriver


def register(app: typer.Typer) -> None:
    app.command("check")(run_check)


def run_check(
    suites: Annotated[
        list[str] | None,
        typer.Argument(
            help="typed, revision, decay, trust, competence, plan, consolidation, metrics, invariants, "
            "recall, context or grpc. Default: all."
        ),
    ] = None,
    *,
    output_dir: Annotated[Path, typer.Option(help="Where report.json goes.")] = Path("mnemeter-check"),
    embedder: Annotated[str, typer.Option(help="The embedder of the disposable stores.")] = "hashing",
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
