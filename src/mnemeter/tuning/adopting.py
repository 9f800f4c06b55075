"""`tune`: fit on a tenant's labels, and keep the result only if it ranks clearly better."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.queries import Tuning
from mnemeter.model.scope import View
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.ranking import tuned
from mnemeter.recall.ranking.ranker import model_for
from mnemeter.store.tenants import read_tenant, set_tenant
from mnemeter.tuning import correction
from mnemeter.tuning.correction import FEWEST, Case
from mnemeter.tuning.replaying import cases

_RECALL_SLACK = 0.02
"""Feedback covers what was shown, so it can see recall fall but hardly rise."""


def tune(engine: Engine, indexes: IndexCache, view: View, *, reset: object) -> Tuning:
    view.require_writable()
    if checks.flag(reset, "reset"):
        _keep(engine, view, None)
        return Tuning(adopted=False, reason="The shipped ranker is in use again. The labels are kept.")
    embedder = engine.encoder().name
    found, left_out = cases(engine, indexes, view.tenant)
    # A few queries may be in another language, and so be ranked by another set of weights.
    commonest = [kind for kind, _ in Counter(case.kind for case in found if case.wanted).most_common(1)]
    left_out["whose query was taken for another language than the rest"] = sum(
        1 for case in found if case.wanted and case.kind not in commonest
    )
    found = [case for case in found if case.kind in commonest]
    result, trial = judge(found)
    if causes := "; ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count):
        result = replace(result, reason=f"Labels left out of the test: {causes}. {result.reason}")
    if trial and result.adopted:
        calibration = correction.calibrated(model_for(commonest[0]).calibration, found, trial.logits)
        _keep(engine, view, tuned.stored(embedder, commonest[0], correction.fit(found), calibration))
        return result
    with engine.database.read() as session:
        earlier = tuned.models(read_tenant(session, view.tenant).tuning, embedder)
    stays = "The earlier tuning stays in use" if earlier else "The shipped ranker stays in use"
    return replace(result, reason=f"{result.reason} {stays}.")


def judge(found: list[Case]) -> tuple[Tuning, correction.Trial | None]:
    answerable = [case for case in found if case.wanted]
    distinct = len({case.query for case in answerable})
    if distinct < FEWEST:
        now = [correction.measures(case, case.logits) for case in answerable] or [(0.0, 0.0)]
        ndcg, recall = (float(sum(column)) / len(now) for column in zip(*now, strict=True))
        reason = (
            f"Too few labels. A test needs {FEWEST} different queries with a helpful memory, and has "
            f"{distinct}. About 50 do best; give feedback on {50 - distinct} more."
        )
        same = Tuning(adopted=False, reason=reason, queries=len(answerable), more_labels=50 - distinct)
        return replace(same, before=ndcg, after=ndcg, recall_before=recall, recall_after=recall), None
    trial = correction.cross_validate(found)
    (before, recall_before), (after, recall_after) = (one.mean(axis=0).tolist() for one in trial[:2])
    better = after > before and recall_after >= recall_before - _RECALL_SLACK
    adopted = better and trial.p_value <= correction.LEVEL
    more = trial.more_labels if better and not adopted else None
    if adopted:
        verdict = "The gain is unlikely to be chance, so the tuned ranker is now in use."
    elif more:
        verdict = f"The gain could be chance; about {more:,} more labels would settle it."
    else:
        verdict = (
            "Tuning is no better on these labels; only labels of other kinds of query could change that."
        )
    result = Tuning(
        adopted=adopted,
        reason=f"On {len(answerable):,} queries, each tested without learning from it, ranking quality "
        f"(nDCG@10) goes from {before:.3f} to {after:.3f}, and the share of helpful memories in the first "
        f"ten from {recall_before:.3f} to {recall_after:.3f}. {verdict}",
        queries=len(answerable),
        before=before,
        after=after,
        recall_before=recall_before,
        recall_after=recall_after,
        p_value=trial.p_value,
        more_labels=more,
    )
    return result, trial


def _keep(engine: Engine, view: View, tuning: str | None) -> None:
    with engine.database.write() as session:
        set_tenant(session, view.tenant, tuning=tuning)
