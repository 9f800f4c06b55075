"""What must never happen is refused, and a refusal changes nothing."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from mnemeter import Conflict, InvalidInput, NotFound
from mnemeter.evaluation.checks.scenario import Probe, texts

FACT = "The shop runs on MySQL."


def scopes(probe: Probe) -> None:
    memory = probe.memory
    low = memory.scope(user="ada", max_sensitivity="low")
    probe.refuses("an empty user is refused", lambda: memory.scope(user=""), InvalidInput)
    probe.refuses("a view cannot raise its level", lambda: low.scope(max_sensitivity="high"), InvalidInput)
    probe.refuses("nor change its user", lambda: low.scope(user="bob"), InvalidInput)


def episodes(probe: Probe) -> None:
    memory = probe.memory
    episode, fact = memory.remember("The deploy failed.", type="episodic"), memory.remember(FACT)
    for name, call in {
        "superseded": partial(memory.supersede, episode.id, "It worked."),
        "forked": partial(memory.fork, episode.id, "It worked."),
        "merged": partial(memory.merge, [fact.id, episode.id], "It worked."),
    }.items():
        probe.refuses(f"an episode cannot be {name}", call, InvalidInput)
    probe.equal("the refusals change nothing", texts(memory.list()), [FACT, episode.text])


def bad_arguments(probe: Probe) -> None:
    memory = probe.memory
    fact = memory.remember(FACT)
    for name, call in {
        "a merge of nothing": partial(memory.merge, [], "Nothing."),
        "a blank replacement": partial(memory.supersede, fact.id, " "),
        "an unknown sensitivity": partial(memory.remember, "Hello.", sensitivity="secret"),
        "a negative penalty": partial(memory.penalize, fact.id, -1),
        "a NaN penalty": partial(memory.penalize, fact.id, math.nan),
    }.items():
        probe.refuses(f"{name} is refused", call, InvalidInput)
    probe.refuses("a fact has no outcome", lambda: memory.record_outcome(fact.id, "success"), InvalidInput)
    probe.equal("the fact is untouched", memory.get(fact.id).to_dict() == fact.to_dict(), True)


def retirement_is_final(probe: Probe) -> None:
    memory = probe.memory
    fact = memory.remember(FACT)
    memory.retract(fact.id)
    probe.refuses("a retracted fact cannot be contested", lambda: memory.contest(fact.id), Conflict)
    probe.refuses("nor superseded", lambda: memory.supersede(fact.id, "On Postgres."), Conflict)


def race(probe: Probe) -> None:
    memory = probe.memory
    fact, start = memory.remember(FACT), threading.Barrier(2)

    def attempt(text: str) -> str:
        start.wait()
        try:
            return memory.supersede(fact.id, text).status
        except Conflict:
            return "Conflict"

    with ThreadPoolExecutor(2) as pool:
        endings = sorted(pool.map(attempt, ["On Postgres.", "On Oracle."]))
    probe.equal("of two racing supersessions one loses", endings, ["Conflict", "active"])
    probe.equal("and one fact is current", len(memory.list()), 1)


def erasure(probe: Probe) -> None:
    memory = probe.memory
    old, before = memory.remember(FACT), probe.clock.now
    probe.clock.advance(hours=1)
    memory.erase(memory.supersede(old.id, "The shop runs on Postgres.").id)
    probe.refuses("erasing a fact takes its revisions", lambda: memory.get(old.id), NotFound)
    probe.equal("and as_of does not bring them back", texts(memory.recall("shop", as_of=before)), [])


SCENARIOS = (scopes, episodes, bad_arguments, retirement_is_final, race, erasure)
