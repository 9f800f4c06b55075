"""How a gold list was made, and which way that biases the scores on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from mnemeter.evaluation.gold.gold_list import Fields

_POOLED = "an answer that no pooled system found is not labelled, so recall reads high"
BIASES = {
    "feedback": "feedback names mostly what the store showed, so recall reads high and favours the store "
    "over other systems, the more so once it is tuned on this feedback",
    "log": f"the queries are real, but {_POOLED}",
    "queries": _POOLED,
    "memories": "a question written from a memory shares its words and always has an answer, so recall "
    "reads high, most of all for keyword search; other memories that answer it count as misses",
}
"""By the value of `made_from`."""


def describe_origins(rows: Sequence[Fields]) -> str:
    """Who labelled the rows, then each way of making them with its bias. Every report shows this."""
    labellers = ", ".join(sorted({row.labelled_by or "not stated in the file" for row in rows}))
    counts = Counter(row.made_from for row in rows)
    made = (f"{counts[name]:,} made from {name}: {bias}" for name, bias in BIASES.items() if counts[name])
    return ". ".join([labellers, *made])


def none_warning(unanswered: int, queries: int) -> str:
    return (
        f"{unanswered:,} of {queries:,} queries are labelled as having no answer, and recall leaves them "
        "out. If the candidates only missed the answer, that inflates recall: a reported 1.000 could be "
        f"{1 - unanswered / queries:.3f}."
    )
