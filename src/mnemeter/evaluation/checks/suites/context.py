"""What reaches the model: scopes stay apart, and a changed fact changes the very next prompt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mnemeter import InvalidInput, Memory
from mnemeter.api.hosting import is_postgres, location_of
from mnemeter.evaluation.checks.context import Driver, GatewayDriver, Proposal, Rig, Scope
from mnemeter.evaluation.checks.context.canaries import block_tokens, canaries, present
from mnemeter.evaluation.checks.context.conditions import fixtures, provenance
from mnemeter.evaluation.checks.context.rig import ScriptedExtractor, rigged
from mnemeter.evaluation.checks.scenario import Probe

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Bench:
    """Each observation goes to the probe, and comes back as a part of the report."""

    probe: Probe
    rig: Rig
    driver: Driver

    def say(self, scope: Scope, thread: str, message: str) -> list[list[str]]:
        """The requests that the model got during one turn."""
        before = len(self.rig.model.requests)
        self.driver.turn(scope, thread, message)
        if not (requests := self.rig.model.requests[before:]):
            raise InvalidInput("The driver's turn never called the model; give the agent rig.model.")
        return requests

    def turn(self, name: str, scope: Scope, thread: str, message: str, expected: list[str]) -> Json:
        requests = self.say(scope, thread, message)
        found = sorted({canary for request in requests for canary in present(request)})
        return {
            **self._compare(name, scope, found, expected),
            "context_token_estimate": block_tokens(requests[-1]),
        }

    def stored(self, name: str, scope: Scope, expected: list[str]) -> Json:
        return self._compare(name, scope, canaries(self.driver.facts(scope)), expected)

    def holds(self, name: str, observed: object, expected: object) -> bool:
        self.probe.equal(name, observed, expected)
        return self.probe.observations[-1].passed

    def _compare(self, name: str, scope: Scope, found: list[str], texts: list[str]) -> Json:
        expected = canaries(texts)
        return {
            "passed": self.holds(name, found, expected),
            "present": found,
            "missing": [canary for canary in expected if canary not in found],
            "unexpected": [canary for canary in found if canary not in expected],
            "bucket": {"user": scope["user"], "agent": scope.get("agent")},
        }


@contextmanager
def _bench(probe: Probe) -> Iterator[_Bench]:
    make, location, extractor = probe.driver or GatewayDriver, location_of(probe.memory), ScriptedExtractor()
    probe.sections.update(
        provenance(
            driver=f"{make.__module__}:{make.__qualname__}",
            embedder=probe.embedder,
            backend="postgres" if is_postgres(location) else "sqlite",
            date=probe.clock.now.date().isoformat(),
        )
    )
    with (
        Memory(location, embedder=probe.embedder, clock=probe.clock, extractor=extractor) as memory,
        rigged(memory, extractor) as rig,
    ):
        driver = make(rig)
        try:
            yield _Bench(probe, rig, driver)
        finally:
            if close := getattr(driver, "close", None):
                close()


def scope_isolation(probe: Probe) -> None:
    given = fixtures()
    user, default, agent = {"user": given["user"]}, given["default_fact"], given["agent"]
    threads = {
        name: ({**user, "project": name}, [default, project["instructions"], project["document"]])
        for name, project in given["projects"].items()
    }
    threads["unassigned"] = (user, [default])
    threads["custom_agent"] = ({**user, "agent": agent["name"]}, [agent["fact"]])
    probe.sections["scope_isolation"] = {"passed": False}
    with _bench(probe) as bench:
        bench.driver.add_fact(user, default)
        bench.driver.add_fact(threads["custom_agent"][0], agent["fact"])
        for name, project in given["projects"].items():
            bench.driver.add_project(
                threads[name][0], project["instructions"], project["document"], project["text"]
            )
        turns = {
            name: bench.turn(f"the {name} thread's prompt", scope, name, given["question"], expected)
            for name, (scope, expected) in threads.items()
        }
        project_only = _project_only_fact(bench, given, threads)
    passed = all(part["passed"] for part in (*turns.values(), project_only))
    probe.sections["scope_isolation"].update(passed=passed, threads=turns, project_only_fact=project_only)


def _project_only_fact(bench: _Bench, given: Json, threads: Mapping[str, tuple[Scope, list[str]]]) -> Json:
    said, fact = given["project_only"]["said"], given["project_only"]["fact"]
    alpha, (beta, in_beta) = threads["alpha"][0], threads["beta"]
    bench.say(alpha, "alpha", said)
    update = bench.driver.extract(alpha, Proposal(said, add=fact, scope="project"))
    if not bench.holds("project-only fact: the update succeeds", update.succeeded, True):
        return {"passed": False, "update_succeeded": False}
    rejections = {reason: count for reason, count in update.scope_rejections.items() if count}
    counted = bench.holds("project-only fact: one scope rejection", rejections, {"scope": 1})
    stored = bench.stored("project-only fact: default memory", *threads["unassigned"])
    other = bench.turn("project-only fact: beta's prompt", beta, "beta", given["question"], in_beta)
    return {
        "passed": counted and stored["passed"] and other["passed"],
        "update_succeeded": True,
        "scope_rejections": rejections.get("scope", 0),
        "stored": stored,
        "other_thread": other,
        "kept_in_project": canaries([fact])[0] in canaries(bench.driver.facts(alpha)),
    }


def invalidation(probe: Probe) -> None:
    cases = fixtures()["invalidation"]
    section = probe.sections["invalidation"] = {name: {"passed": False} for name in cases}
    with _bench(probe) as bench:
        for name, case in cases.items():
            section[name] = _invalidate(bench, name, case)


def _invalidate(bench: _Bench, name: str, case: Json) -> Json:
    scope, question, history = {"user": name}, case["question"], case["history"]
    old, control = case["old"], case["control"]
    for fact in (old, control):
        bench.driver.add_fact(scope, fact)
    opening = f"{question} {history}"
    seen = {"before": bench.turn(f"{name}: the first prompt", scope, name, opening, [old, control, history])}
    bench.say(scope, name, case["said"])
    update = bench.driver.extract(scope, Proposal(case["said"], add=case["new"], remove=old))
    if not bench.holds(f"{name}: the update succeeds", update.succeeded, True):
        return {"passed": False, "update_succeeded": False, **seen}
    now = [control, case["new"] or ""]
    seen["stored"] = bench.stored(f"{name}: the store", scope, now)
    seen["same_thread"] = bench.turn(f"{name}: the same thread", scope, name, question, [*now, history])
    seen["new_thread"] = bench.turn(f"{name}: a new thread", scope, f"{name}-new", question, now)
    stale = [canary for canary in canaries([old]) if canary in seen["same_thread"]["present"]]
    passed = all(part["passed"] for part in seen.values())
    return {"passed": passed, "update_succeeded": True, "stale": stale, **seen}


SCENARIOS = (scope_isolation, invalidation)
