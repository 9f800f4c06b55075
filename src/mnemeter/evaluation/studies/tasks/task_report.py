"""What a task run reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from itertools import combinations
from statistics import fmean, stdev

from mnemeter.evaluation.report.cautions import few_haystacks
from mnemeter.evaluation.scoring.measures import TOKEN_COUNTER
from mnemeter.evaluation.scoring.statistics import holm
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
from mnemeter.evaluation.studies.tasks.attempts import WHOLE_HISTORY, Attempts, Condition, Outcomes
from mnemeter.evaluation.studies.tasks.graders import declines

_FEW_QUESTIONS = 30


def describe_tasks(outcomes: Outcomes) -> Study:
    settings = outcomes.settings
    context = {"memories": f"load_context, within {settings.budget} tokens"}
    configs = {
        spec.name: {**spec.config, **(context if settings.loads_context(spec) else {})}
        for spec in outcomes.systems
    }
    systems = {
        each.name: {"config": configs.get(each.name, {}), **_figures(each), "questions": _questions(each)}
        for each in outcomes.conditions
    }
    scored = [each for each in outcomes.conditions if not each.failure]
    figures = {each.name: systems[each.name] for each in scored}
    configuration = {
        "agent": outcomes.agent.name,
        **outcomes.agent.config,
        "grader": outcomes.grader.name,
        "questions": outcomes.questions,
        "unanswerable": outcomes.unanswerable,
        **asdict(settings),
    }
    comparisons = _comparisons(scored)
    document = {
        **about(outcomes.dataset, configuration),
        "notes": _notes(outcomes, scored, figures),
        "systems": systems,
        "comparisons": comparisons,
    }
    tables = [
        _score_table(figures),
        _pair_table(comparisons),
        _category_table(figures),
        _declining_table(figures),
    ]
    return Study("Task outcome", document, tables, details=[_answer_table(each) for each in scored])


def _mean(scores: Iterable[float | None]) -> float | None:
    graded = [score for score in scores if score is not None]
    return fmean(graded) if graded else None


def _answerable(condition: Condition) -> list[Attempts]:
    return [each for each in condition.attempts if each.question.relevant]


def _scores(attempts: Iterable[Attempts]) -> dict[tuple[str, str], float]:
    """By haystack and question. Runs repeat a question, so they are averaged and never counted as more."""
    means = {(each.haystack, each.question.id): _mean(each.scores) for each in attempts}
    return {key: mean for key, mean in means.items() if mean is not None}


def _estimate(attempts: Iterable[Attempts]) -> Document | None:
    if not (scores := _scores(attempts)):
        return None
    return {
        **mean_with_interval(list(scores.values()), [haystack for haystack, _ in scores]),
        "n": len(scores),
    }


def _figures(condition: Condition) -> Document:
    if condition.failure:
        return {"failure": condition.failure}
    answerable = _answerable(condition)
    runs = [_mean(run) for run in zip(*(each.scores for each in answerable), strict=True)]
    graded_runs = [run for run in runs if run is not None]
    categories: dict[str, list[Attempts]] = {}
    for each in answerable:
        if each.question.category:
            categories.setdefault(each.question.category, []).append(each)
    return {
        "score": _estimate(answerable),
        "runs": runs,
        "run_deviation": stdev(graded_runs) if len(graded_runs) > 1 else None,
        "tokens": fmean(each.tokens for each in answerable),
        "categories": {name: _estimate(categories[name]) for name in sorted(categories)},
        "unanswerable": _estimate(each for each in condition.attempts if not each.question.relevant),
        "declined_when_answerable": fmean(declines(answer) for each in answerable for answer in each.answers),
        "ungraded": sum(each.scores.count(None) for each in condition.attempts),
    }


def _questions(condition: Condition) -> Document:
    return {
        each.question.id: {
            "question": each.question.text,
            "category": each.question.category,
            "answerable": bool(each.question.relevant),
            "expected": each.question.answer,
            "answers": list(each.answers),
            "scores": list(each.scores),
        }
        for each in condition.attempts
    }


def _comparisons(scored: list[Condition]) -> list[Document]:
    """Each pair on the questions that were graded in both."""
    rows = []
    for earlier, later in combinations(scored, 2):
        a, b = _scores(_answerable(later)), _scores(_answerable(earlier))
        if shared := [key for key in a if key in b]:
            pair = [a[key] for key in shared], [b[key] for key in shared]
            (test,) = compare([pair], [haystack for haystack, _ in shared])
            rows.append({"a": later.name, "b": earlier.name, **test, "n": len(shared)})
    return [{**row, "p_holm": p} for row, p in zip(rows, holm([row["p_holm"] for row in rows]), strict=True)]


def _notes(outcomes: Outcomes, scored: list[Condition], figures: Document) -> list[str]:
    notes = [
        f"Score: {outcomes.grader.definition}",
        "A question's score is its mean over the runs. Intervals are clustered by haystack.",
        f"Tokens are those of the memories given for a question: {TOKEN_COUNTER}.",
    ]
    if outcomes.unanswerable:
        notes.append(
            "The right reply to an unanswerable question is to decline. These are scored apart, "
            "because an agent that declines everything gets them all right."
        )
    if ungraded := [f"{name}: {each['ungraded']}" for name, each in figures.items() if each["ungraded"]]:
        notes.append(
            f"Warning: the judge left answers ungraded ({'; '.join(ungraded)}). Scores leave them out."
        )
    if budget := outcomes.settings.history_tokens:
        notes.append(f"Warning: '{WHOLE_HISTORY}' holds at most the last {budget:,} tokens.")
    if (count := outcomes.questions - outcomes.unanswerable) < _FEW_QUESTIONS:
        notes.append(f"Warning: {count} question(s) can show only a very large difference.")
    haystacks = [each.haystack for each in _answerable(scored[0])] if scored else []
    return notes + [f"Warning: {warning}" for warning in few_haystacks(haystacks)]


def _cell(estimate: Document | None) -> str:
    return figure(estimate) if estimate else "ungraded"


def _score_table(systems: Document) -> Table:
    rows = [
        [
            name,
            _cell(each["score"]),
            "n/a" if each["run_deviation"] is None else f"{each['run_deviation']:.3f}",
            f"{each['tokens']:,.0f}",
        ]
        for name, each in systems.items()
    ]
    return Table("Scores", ["Condition", "Score (95%)", "SD of runs", "Tokens"], rows)


def _pair_table(comparisons: list[Document]) -> Table:
    rows = [
        [f"{each['a']} vs {each['b']}", figure(each), f"{each['better']}/{each['worse']}", p_value(each)]
        for each in comparisons
    ]
    return Table("Pairwise", ["Pair", "Difference (95%)", "Better/worse", "p (Holm)"], rows)


def _category_table(systems: Document) -> Table:
    rows = []
    for category in next(iter(systems.values()))["categories"] if systems else ():
        cells = [each["categories"][category] for each in systems.values()]
        rows.append([category, *map(_cell, cells), str(max(cell["n"] if cell else 0 for cell in cells))])
    return Table("Scores by category (95%)", ["Category", *systems, "n"], rows)


def _declining_table(systems: Document) -> Table:
    rows = [
        [name, figure(found), str(found["n"]), f"{each['declined_when_answerable']:.3f}"]
        for name, each in systems.items()
        if (found := each["unanswerable"])
    ]
    header = ["Condition", "Rightly declined (95%)", "n", "Declined when answerable"]
    return Table("Unanswerable questions", header, rows)


def _answer_table(condition: Condition) -> Table:
    rows = [
        [
            each.question.text,
            each.question.answer or "",
            each.answers[0],
            "ungraded" if (mean := _mean(each.scores)) is None else f"{mean:.2f}",
        ]
        for each in sorted(condition.attempts, key=lambda each: _mean(each.scores) or 0)
    ]
    header = ["Question", "Expected", "First run's answer", "Mean score"]
    return Table(f"Answers: {condition.name}, worst first", header, rows)
