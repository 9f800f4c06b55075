"""What a drift run reports."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from mnemeter.evaluation.report.plots import line_chart
from mnemeter.evaluation.studies.drift.replay import Curve, Drift, Plan
from mnemeter.evaluation.studies.drift.rounds import POPULAR
from mnemeter.evaluation.studies.study import (
    Document,
    Study,
    Table,
    about,
    compare,
    figure,
    mean_with_interval,
    p_value,
)

_ABOUT_ROUNDS = (
    "In each round a store answers queries, a few of them far more often than the rest, is told which of the "
    "results that it showed were helpful, and is tuned. Each point scores every question on the one store "
    "whose traffic never held it. The first point comes before any feedback.",
    f"Popular is the share of results that are wrong and among the {POPULAR} memories that were most often "
    "helpful to that store's traffic. If they lock in, it rises while recall falls. Alone, a rise can mean "
    "that tuning favours their kind of memory.",
)
_ABOUT_REPLAY = (
    "Each point is the mean recall of the same questions, each asked once, of one of several stores that "
    "started at different questions. A system that does not change with use is exactly flat.",
    "The first point already includes the first few queries. More stores make it earlier.",
)
_NOTES = (
    "Changed is the share of questions whose results differ between the first point and the last.",
    "Intervals and tests take the questions of this one haystack as independent. They do not extend to "
    "other haystacks. No memory is written between queries.",
)


def describe_drift(drift: Drift) -> Study:
    plan = drift.plan
    scored = {curve.spec.name: curve for curve in drift.curves if not curve.failure}
    questions = sorted(question.id for question in drift.haystack.questions)
    changes = compare([(curve.recalls(-1), curve.recalls(0)) for curve in scored.values()], questions)
    figures = {
        name: {**_figures(curve, plan), "change": change}
        for (name, curve), change in zip(scored.items(), changes, strict=True)
    }
    tables = [_table(figures, plan.k)]
    if plan.rounds:
        shares = {name: [_popular(curve, plan, step) for step in (-1, 0)] for name, curve in scored.items()}
        rises = compare([(last, first) for last, first in shares.values()], questions)
        for (name, (last, first)), rise in zip(shares.items(), rises, strict=True):
            adopted = [lesson.adopted for lesson in scored[name].lessons if lesson.adopted is not None]
            figures[name]["popular"] = {"first": fmean(first), "last": fmean(last), "change": rise}
            figures[name]["tunes_adopted"] = sum(adopted) if adopted else None
        tables.append(_popular_table(figures, plan.rounds * len(plan.blocks)))
    configuration = {
        "haystack": drift.haystack.id,
        "items": len(drift.haystack.items),
        "questions": plan.questions,
        "stores": len(plan.blocks),
        "queries_per_store": round(plan.queries_after(plan.steps)),
        "rounds": plan.rounds,
        "k": plan.k,
        "seed": plan.seed,
    }
    systems = {
        curve.spec.name: {
            "config": dict(curve.spec.config),
            **figures.get(curve.spec.name, {"failure": curve.failure}),
        }
        for curve in drift.curves
    }
    notes = [*(_ABOUT_ROUNDS if plan.rounds else _ABOUT_REPLAY), *_NOTES, *_warnings(figures, drift)]
    document = {**about(drift.dataset, configuration), "notes": notes, "systems": systems}
    series = {name: [(at["queries"], at["recall"]) for at in each["curve"]] for name, each in figures.items()}
    chart = line_chart(series, x_label="Queries answered", y_label=f"recall@{plan.k}") if series else ""
    return Study("Drift", document, tables, chart=chart)


def _warnings(figures: Document, drift: Drift) -> Iterator[str]:
    for name, each in figures.items():
        if each.get("tunes_adopted") == 0:
            yield (
                f"Warning: {name} adopted no tuning, so this run does not show what one would do. "
                "Give it more questions or more --queries."
            )
    own = drift.dataset.embedder
    for spec in (curve.spec for curve in drift.curves if curve.spec.name == "mnemeter"):
        if own and own not in (used := spec.config.get("embedder", own), used.partition("@")[0]):
            yield f"Warning: the store's embedder is {own}, and its copies ran with {used}. Give --embedder."


def _popular(curve: Curve, plan: Plan, step: int) -> list[float]:
    """For each question, in the order of `Curve.recalls`."""
    stores = zip(plan.blocks, curve.lessons, strict=True)
    popular = {question.id: lesson.popular for block, lesson in stores for question in block}
    return [
        len(popular[id].intersection(cut.ids) - cut.relevant) / cut.k
        for id, cut in sorted(curve.steps[step].items())
    ]


def _popular_table(figures: Document, tunes: int) -> Table:
    rows = [
        [
            name,
            f"{each['popular']['first']:.3f}",
            f"{each['popular']['last']:.3f}",
            figure(each["popular"]["change"]),
            p_value(each["popular"]["change"]),
            "-" if each["tunes_adopted"] is None else f"{each['tunes_adopted']} of {tunes}",
        ]
        for name, each in figures.items()
    ]
    header = ["System", "First", "Last", "Change (95%)", "p (Holm)", "Tunes adopted"]
    return Table("Share of results that are popular and wrong", header, rows)


def _figures(curve: Curve, plan: Plan) -> Document:
    first, last = curve.steps[0], curve.steps[-1]
    questions = sorted(first)
    return {
        "first": mean_with_interval(curve.recalls(0), questions),
        "last": mean_with_interval(curve.recalls(-1), questions),
        "changed": fmean(first[question].ids != last[question].ids for question in questions),
        "curve": [
            {"queries": plan.queries_after(step + 1), "recall": fmean(curve.recalls(step))}
            for step in range(plan.steps)
        ],
    }


def _table(figures: Document, k: int) -> Table:
    rows = [
        [
            name,
            f"{each['first']['mean']:.3f}",
            f"{each['last']['mean']:.3f}",
            figure(each["change"]),
            p_value(each["change"]),
            f"{each['changed']:.0%}",
        ]
        for name, each in figures.items()
    ]
    return Table(f"recall@{k}", ["System", "First", "Last", "Change (95%)", "p (Holm)", "Changed"], rows)
