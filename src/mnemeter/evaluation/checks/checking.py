"""Find suites by name, run each scenario on a store of its own, and report.

A new suite is a module in suites/, a name in SUITES or NAMED_ONLY and in the command's help, and a fault
that it must catch in tests/evaluation/checks/test_faults.py.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mnemeter import EmbedderError, InvalidInput
from mnemeter.evaluation.checks.scenario import Clock, Observation, Probe, Scenario
from mnemeter.evaluation.report import provenance
from mnemeter.evaluation.systems.disposable import disposable_store
from mnemeter.files.text import replacing
from mnemeter.model.record import plain

if TYPE_CHECKING:
    from mnemeter.evaluation.checks.context.driver import MakeDriver

# Imported only when run, so that a suite may need an optional extra.
SUITES = {
    name: f"mnemeter.evaluation.checks.suites.{name}"
    for name in (
        "typed",
        "revision",
        "decay",
        "trust",
        "competence",
        "plan",
        "consolidation",
        "metrics",
        "invariants",
        "recall",
        "context",
        "grpc",
    )
}
# These need the real model and take a while, so they run only when named.
NAMED_ONLY = {"standing": "mnemeter.evaluation.checks.suites.standing"}
_MODULES = SUITES | NAMED_ONLY


@dataclass(frozen=True, slots=True)
class SuiteResult:
    name: str
    observations: tuple[Observation, ...]
    sections: dict[str, Any]

    @property
    def passed(self) -> bool:
        return bool(self.observations) and all(one.passed for one in self.observations)


def run_suites(
    names: Sequence[str] = (), *, embedder: str | None = None, driver: MakeDriver | None = None
) -> Iterator[SuiteResult]:
    """Yield the result of each named suite, or of all. A bad name or embedder raises before any runs."""
    chosen = {name: import_module(_MODULES[name]).SCENARIOS for name in _chosen(names)}
    if driver and "context" not in chosen:
        raise InvalidInput("A driver or control is for the context suite; name that suite too.")
    embedders = {name: _embedder_for([name], embedder) for name in chosen}
    for one in dict.fromkeys(embedders.values()):
        _require_embedder(one)
    return (_run_suite(name, scenarios, embedders[name], driver) for name, scenarios in chosen.items())


def _embedder_for(names: Sequence[str], given: str | None) -> str:
    if given is not None:
        return given
    return "default" if names and all(name in NAMED_ONLY for name in names) else "hashing"


def uninstalled() -> list[str]:
    """Suites that "all" leaves out, because the extra of the same name is missing."""
    return [] if find_spec("grpc_health") else ["grpc"]


def _chosen(names: Sequence[str]) -> list[str]:
    wanted = [name.lower() for given in names for name in given.replace(",", " ").split() or [given]]
    for name in wanted:
        if name not in _MODULES:
            raise InvalidInput(f"No suite is called {name!r}. Choose from {', '.join(_MODULES)}.")
    return wanted or [name for name in SUITES if name not in uninstalled()]


def _require_embedder(embedder: str) -> None:
    """A model that cannot load means "could not run", which must not read as a fault of the engine."""
    with disposable_store(embedder=embedder) as memory:
        try:
            memory.remember("The embedder works.")
        except EmbedderError:
            raise
        except Exception:
            return  # any other fault is for the scenarios to meet and report


def _run_suite(
    name: str, scenarios: Sequence[Scenario], embedder: str, driver: MakeDriver | None
) -> SuiteResult:
    probes = [_run_scenario(scenario, embedder, driver) for scenario in scenarios]
    return SuiteResult(
        name,
        tuple(one for probe in probes for one in probe.observations),
        {key: section for probe in probes for key, section in probe.sections.items()},
    )


def _run_scenario(scenario: Scenario, embedder: str, driver: MakeDriver | None) -> Probe:
    clock = Clock()
    with disposable_store(embedder=embedder, clock=clock) as memory:
        probe = Probe(scenario.__name__, memory, clock, embedder, driver)
        try:
            scenario(probe)
        except Exception as error:
            probe.equal("the scenario finishes", f"{type(error).__name__}: {error}", "no error")
    if not probe.observations:
        probe.above("the scenario observes something", 0, 0)
    return probe


def write_report(results: Sequence[SuiteResult], path: Path, *, embedder: str | None) -> dict[str, Any]:
    """Replace `path` in one step, and return what it holds.

    `suites.NAME.observations` lists each one's `scenario`, `name`, `expected`, `observed` and `passed`.
    """
    document = _document(results, _embedder_for([result.name for result in results], embedder))
    # A faulty engine may give NaN or a strange object, and the report must still be JSON.
    portable: dict[str, Any] = json.loads(json.dumps(document, default=repr), parse_constant=str)
    with replacing(path) as file:
        file.write(f"{json.dumps(portable, indent=1)}\n".encode())
    return portable


def _document(results: Sequence[SuiteResult], embedder: str) -> dict[str, Any]:
    observations = [one for result in results for one in result.observations]
    own = {
        "passed": bool(results) and all(result.passed for result in results),
        "observations": len(observations),
        "failures": sum(not one.passed for one in observations),
        "configuration": {
            "mnemeter_version": version("mnemeter"),
            "source_revision": provenance.own_revision(),
            "working_folder_revision": provenance.revision(Path()),
            "embedder": embedder.partition("@")[0],  # an endpoint's address may hold a key
        },
        "suites": {
            result.name: {"passed": result.passed, "observations": plain(result.observations)}
            for result in results
        },
    }
    return own | {key: part for result in results for key, part in result.sections.items() if key not in own}
