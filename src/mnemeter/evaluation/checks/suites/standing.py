"""Whether the memory knows what lasts about a user, and what has changed, on a held-out set."""

from __future__ import annotations

from statistics import fmean
from typing import Any, NamedTuple

from mnemeter.evaluation.checks.scenario import Probe
from mnemeter.evaluation.checks.standing.outcomes import Survey, summary
from mnemeter.evaluation.checks.standing.people import HELD_OUT, read_items


class Bar(NamedTuple):
    name: str
    target: float | None
    """What the feature aims at. It is reported, and fails nothing."""
    threshold: float | None
    """What the suite must reach to pass. Without one, the figure is only reported."""
    at_most: bool = False

    def met(self, value: float, bound: float) -> bool:
        return value <= bound if self.at_most else value >= bound

    def wording(self, bound: float) -> str:
        return f"at {'most' if self.at_most else 'least'} {bound:g}"


BARS = {
    "fact_in_context": Bar("a standing fact is in a 1,000-token context", 0.90, 0.88),
    "fact_in_profile": Bar("a standing fact is in the profile", None, None),
    "non_fact_kept_out": Bar("a non-fact is out of the profile", 0.90, 0.88),
    "non_fact_turn_kept_out": Bar("so is the rest of its turn", None, None),
    "new_leads": Bar("the new value ranks ahead of the old", 0.90, 0.90),
    "old_marked": Bar("the old value is marked outdated", 0.75, 0.75),
    "replaced_by_new": Bar("replaced_by names the new value", None, None),
    "old_leads_for_past": Bar("the old value ranks ahead for the past", None, None),
    "wrongly_marked": Bar("facts that both hold are wrongly marked", 0.03, 0.07, at_most=True),
    "thanks_profile_alone": Bar("a thank-you gets the profile alone", 1, 1),
    "thanks_tokens": Bar("the most tokens for a thank-you", 600, 600, at_most=True),
}


def held_out_users(probe: Probe) -> None:
    survey = Survey(probe.memory, probe.clock(), read_items(HELD_OUT))
    survey.run()
    measures = {}
    for measure, bar in BARS.items():
        if measure == "thanks_tokens":
            tokens = survey.thanks_tokens
            figures: dict[str, Any] = {"most": max(tokens), "mean": fmean(tokens), "n": len(tokens)}
            value, shown = figures["most"], "{most} (mean {mean:.0f}, n = {n})".format(**figures)
        else:
            figures = summary([one for one in survey.outcomes if one.measure == measure])
            value, shown = figures["mean"], "{mean:.3f} ({low:.3f} to {high:.3f}, n = {n})".format(**figures)
        met = None if bar.target is None else bar.met(value, bar.target)
        measures[measure] = figures | {"target": bar.target, "target_met": met, "threshold": bar.threshold}
        if bar.target is not None:
            shown += f"; target of {bar.wording(bar.target)} {'met' if met else 'missed'}"
        if bar.threshold is None:
            probe.note(f"{bar.name} (not judged)", "any", shown, True)
        else:
            probe.note(bar.name, bar.wording(bar.threshold), shown, bar.met(value, bar.threshold))
    probe.sections["standing"] = {
        "embedder": probe.embedder.partition("@")[0],  # an endpoint's address may hold a key
        "labelled_by": "model-labelled",
        "measures": measures,
    }


SCENARIOS = (held_out_users,)
