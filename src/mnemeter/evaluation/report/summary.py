"""The sentences that open a report: which system is best, by how much, how sure that is, and what next."""

from __future__ import annotations

from collections.abc import Iterator

from mnemeter.evaluation.run.outcome import OWN_K
from mnemeter.evaluation.scoring.measures import BUDGET_METRIC
from mnemeter.evaluation.scoring.score_columns import Document, pair, scored_systems
from mnemeter.evaluation.scoring.statistics import ALPHA, paired_test


def summarise_run(document: Document) -> list[str]:
    scored = scored_systems(document)
    ranked = {name: system for name, system in scored.items() if not system["uncut"]}
    sentences = list(_findings(document, ranked)) if ranked else []
    if failed := [name for name in document["systems"] if name not in scored]:
        sentences.insert(0, f"No score for {', '.join(failed)}, which failed. Fix that and run it again.")
    if uncut := [name for name in scored if name not in ranked]:
        tokens = document["dataset"]["tokens_to_send_everything"]
        sentences.append(
            f"{', '.join(map(repr, uncut))} has no cut-off, so it is not ranked. "
            f"Sending every memory costs {tokens:,.0f} tokens a question."
        )
    return sentences


def _metric(document: Document, ranked: Document) -> tuple[str, str]:
    """What to judge by, and how to say it."""
    if any(system["rewrites"] for system in ranked.values()):
        return BUDGET_METRIC, f"within {int(BUDGET_METRIC.partition('@')[2]):,} tokens"
    cutoff = document["configuration"]["cutoffs"][-1]
    words = {OWN_K: "within each question's own k", "1": "in its first result"}
    return f"recall@{cutoff}", words.get(cutoff, f"in its first {cutoff} results")


def _findings(document: Document, ranked: Document) -> Iterator[str]:
    metric, where = _metric(document, ranked)
    means = {name: system["metrics"][metric]["mean"] for name, system in ranked.items()}
    best, *others = sorted(ranked, key=lambda name: (-means[name], ranked[name]["baseline"]))
    found = f"finds {means[best]:.1%} of the memories that a question needs {where} ({metric})"
    if not others:
        cell = ranked[best]["metrics"][metric]
        yield f"{best} {found}. The 95% interval runs from {cell['low']:.1%} to {cell['high']:.1%}."
        yield "Next: add --system bm25, to see whether plain keyword search does as well."
        return
    second = others[0]
    if means[best] == means[second]:
        yield f"{best} and {second} tie for first. Each {found}."
        yield "Next: label more or harder questions, or choose between them on speed and cost."
        return
    yield f"{best} scores highest. It {found}, against {means[second]:.1%} for {second}."
    test = paired_test(*pair(ranked[best], ranked[second], metric))
    corrected = (
        one["p_holm"]
        for one in document["comparisons"]
        if one["metric"] == metric and {one["system"], one["against"]} == {best, second}
    )
    is_clear = next(corrected, test.p) < ALPHA
    lead, low, high = (100 * value for value in (test.difference, test.interval.low, test.interval.high))
    verdict = "is unlikely to be chance" if is_clear else "could be chance"
    if not is_clear and test.p < ALPHA:
        verdict += ", given how many comparisons were made"
    yield (
        f"On {document['dataset']['questions']:,} questions, that lead of {lead:.1f} points {verdict} "
        f"(95% interval: {low:.1f} to {high:.1f})."
    )
    tested = [name for name in (best, *others) if not ranked[name]["baseline"]]
    if not is_clear:
        yield "Next: label more questions to tell them apart, or choose on speed and cost."
    elif tested and tested[0] != best:
        yield f"Next: read the questions that {tested[0]} misses, to see why it trails."
    elif means[best] < 1:
        yield f"Next: read what {best} still misses, and guard its score with --baseline report.json."
    else:
        yield "Next: add harder questions, and guard this score with --baseline report.json."
