import random
from collections import defaultdict

import ir_measures
import pytest

from mnemeter.evaluation.scoring.measures import (
    Cut,
    ndcg,
    precision,
    precision_of_returned,
    recall,
    reciprocal_rank,
)


def columns(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


@pytest.mark.parametrize(
    ("qrels", "results", "output", "lowest_grade"),
    [
        ("qrels.test", "results.test", "out.test.aq", 1),
        ("qrels.test", "results.trunc", "out.test.aqc", 1),
        ("qrels.rel_level", "results.test", "out.test.aql", 2),
    ],
)
def test_measures_match_trec_eval(public_data, qrels, results, output, lowest_grade):
    folder = public_data / "trec_eval"
    relevant, scored = defaultdict(set), defaultdict(list)
    for topic, _, document, grade in columns(folder / qrels):
        if int(grade) >= lowest_grade:
            relevant[topic].add(document)
    for topic, _, document, _, score, *_ in columns(folder / results):
        scored[topic].append((float(score), document))
    cases = {"recip_rank": (reciprocal_rank, 1000)}
    for k in (5, 10, 30, 100, 1000):
        cases |= {f"P_{k}": (precision, k), f"recall_{k}": (recall, k)}
        if lowest_grade == 1:  # with graded judgments trec_eval's gains are not binary
            cases[f"ndcg_cut_{k}"] = (ndcg, k)

    def ours(name, topic):
        measure, k = cases[name]
        if topic == "all":
            return sum(ours(name, each) for each in relevant) / len(relevant)
        ranking = [document for _, document in sorted(scored[topic], reverse=True)]
        return measure(Cut(k, ranking[:k], frozenset(relevant[topic])))

    expected = {(row[0], row[1]): float(row[2]) for row in columns(folder / output) if row[0] in cases}
    assert len(expected) >= 3 * len(cases)
    assert {key: ours(*key) for key in expected} == pytest.approx(expected, abs=5.1e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(recall, "R"), (precision, "P"), (reciprocal_rank, "RR"), (ndcg, "nDCG")]
)
@pytest.mark.parametrize("k", [1, 5, 20])
def test_measures_match_ir_measures(ours, theirs, k):
    generator = random.Random(7)
    documents = [f"d{number}" for number in range(30)]
    labels = {f"q{n}": generator.sample(documents, generator.randint(1, 8)) for n in range(100)}
    rankings = {query: generator.sample(documents, generator.randint(1, 25)) for query in labels}
    qrels = {query: dict.fromkeys(ids, 1) for query, ids in labels.items()}
    run = {query: {id: 100.0 - rank for rank, id in enumerate(ids)} for query, ids in rankings.items()}

    rows = ir_measures.iter_calc([ir_measures.parse_measure(f"{theirs}@{k}")], qrels, run)

    assert {q: ours(Cut(k, rankings[q][:k], frozenset(labels[q]))) for q in labels} == pytest.approx(
        {row.query_id: row.value for row in rows}
    )


def test_the_two_precisions_differ_when_few_come_back():
    cut = Cut(10, ["a", "b"], frozenset("a"))
    assert (precision(cut), precision_of_returned(cut)) == (0.1, 0.5)
    assert precision_of_returned(Cut(10, [], frozenset("a"))) == 0
