"""What a task run reports."""

from __future__ import annotations

from dataclasses import asdict
from itertools import combinations
from statistics import fmean, stdev

from mnemeter.evaluation.report.cautions import few_haystacks
from mnemeter.evaluation.scoring.measures import TOKEN_COUNTER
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
from mnemeter.evaluation.studies.tasks.attempts import WHOLE_HISTORY, Condition, Outcomes

_FEW_QUESTIONS = 30


def describe_tasks(outcomes: Outcomes) -> Study:
    configs = {spec.name: dict(spec.config) for spec in outcomes.systems}
    systems = {
        each.name: {"config": configs.get(each.name, {}), **_figures(each), "questions": _questions(each)}
        for each in outcomes.conditions
    }
    scored = [each for each in outcomes.conditions if not each.failure]
    configuration = {
        "agent": outcomes.agent.name,
        **outcomes.agent.config,
        "grader": outcomes.grader.name,
        "questions": outcomes.questions,
        **asdict(outcomes.settings),
    }
    comparisons = _comparisons(scored)
    document = {
        **about(outcomes.dataset, configuration),
        "notes": _notes(outcomes, _clusters(scored[0]) if scored else []),
        "systems": systems,
        "comparisons": comparisons,
    }
    tables = [_score_table({each.name: systems[each.name] for each in scored}), _pair_table(comparisons)]
    return Study("Task outcome", document, tables, details=[_answer_table(each) for each in scored])


def _scores(condition: Condition) -> list[float]:
    """Runs repeat a question, so they are averaged and never counted as more questions."""
    return [fmean(attempts.scores) for attempts in condition.attempts]


def _clusters(condition: Condition) -> list[str]:
    return [attempts.haystack for attempts in condition.attempts]


def _figures(condition: Condition) -> Document:
    if condition.failure:
        return {"failure": condition.failure}
    runs = [fmean(run) for run in zip(*(attempts.scores for attempts in condition.attempts), strict=True)]
    return {
        "score": mean_with_interval(_scores(condition), _clusters(condition)),
        "runs": runs,
        "run_deviation": stdev(runs) if len(runs) > 1 else None,
        "tokens": fmean(attempts.tokens for attempts in condition.attempts),
    }


def _questions(condition: Condition) -> Document:
    return {
        each.question.id: {
            "question": each.question.text,
            "expected": each.question.answer,
            "answers": list(each.answers),
            "scores": list(each.scores),
        }
        for each in condition.attempts
    }


def _comparisons(scored: list[Condition]) -> list[Document]:
    pairs = [(later, earlier) for earlier, later in combinations(scored, 2)]
    tests = compare([(_scores(a), _scores(b)) for a, b in pairs], _clusters(scored[0]) if scored else [])
    return [{"a": a.name, "b": b.name, **test} for (a, b), test in zip(pairs, tests, strict=True)]


def _notes(outcomes: Outcomes, haystacks: list[str]) -> list[str]:
    notes = [
        f"Score: {outcomes.grader.definition}",
        "A question's score is its mean over the runs. Intervals are clustered by haystack.",
        f"Tokens are those of the memories given for a question: {TOKEN_COUNTER}.",
    ]
    if budget := outcomes.settings.history_tokens:
        notes.append(f"Warning: '{WHOLE_HISTORY}' holds at most the last {budget:,} tokens.")
    if outcomes.questions < _FEW_QUESTIONS:
        notes.append(f"Warning: {outcomes.questions} question(s) can show only a very large difference.")
    return notes + [f"Warning: {warning}" for warning in few_haystacks(haystacks)]


def _score_table(systems: Document) -> Table:
    rows = [
        [
            name,
            figure(each["score"]),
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


def _answer_table(condition: Condition) -> Table:
    rows = [
        [each.question.text, each.question.answer or "", each.answers[0], f"{fmean(each.scores):.2f}"]
        for each in sorted(condition.attempts, key=lambda each: fmean(each.scores))
    ]
    header = ["Question", "Expected", "First run's answer", "Mean score"]
    return Table(f"Answers: {condition.name}, worst first", header, rows)
