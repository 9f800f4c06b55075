"""What a drift run reports."""

from __future__ import annotations

from statistics import fmean

from mnemeter.evaluation.report.plots import line_chart
from mnemeter.evaluation.studies.drift.replay import Curve, Drift, Plan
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

_NOTES = (
    "Each point is the mean recall of the same questions, each asked once, of one of several stores that "
    "started at different questions. A system that does not change with use is exactly flat.",
    "The first point already includes the first few queries. More stores make it earlier.",
    "Changed is the share of questions whose results differ between the first point and the last.",
    "Intervals and tests take the questions of this one haystack as independent. They do not extend to "
    "other haystacks. Nothing is written between queries.",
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
    configuration = {
        "haystack": drift.haystack.id,
        "items": len(drift.haystack.items),
        "questions": plan.questions,
        "stores": len(plan.blocks),
        "queries_per_store": round(plan.queries_after(plan.steps)),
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
    document = {**about(drift.dataset, configuration), "notes": list(_NOTES), "systems": systems}
    series = {name: [(at["queries"], at["recall"]) for at in each["curve"]] for name, each in figures.items()}
    chart = line_chart(series, x_label="Queries answered", y_label=f"recall@{plan.k}") if series else ""
    return Study("Drift", document, [_table(figures, plan.k)], chart=chart)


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
