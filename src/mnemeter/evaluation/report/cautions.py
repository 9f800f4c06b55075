"""Warnings that a run's figures may mislead. A new one is a function and a row in _CHECKS."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mnemeter.api.hosting import ranker_fitted_on
from mnemeter.evaluation.run.outcome import OWN_K
from mnemeter.evaluation.scoring.score_columns import Document, scored_systems, systems_under_test
from mnemeter.evaluation.scoring.statistics import too_few_clusters

_ENOUGH_QUESTIONS = 50
_NEAR_SIZE = 0.25
_NEAR_CEILING = 0.95

LIMITATIONS = (
    "These figures measure retrieval, not the answers that a model would write from it.",
    "Labels are binary and may be incomplete: a useful item that nobody labelled counts as a miss.",
    "Intervals treat haystacks as a sample of similar ones. With one haystack they treat questions as "
    "independent and speak only for it. They do not cover label errors or other kinds of data.",
    "A difference that is not significant is not evidence that two systems are equal.",
    "Scores and tests use each system's first run; the runs table shows how much later runs differ.",
    "Tokens are estimated from characters. Timings depend on the machine and its load.",
)


def _few_questions(document: Document) -> Iterator[str]:
    if (count := document["dataset"]["questions"]) < _ENOUGH_QUESTIONS:
        yield (
            f"Too few questions: with {count}, one question moves a score by up to {1 / count:.2f}. "
            f"Label at least {_ENOUGH_QUESTIONS}."
        )


def few_haystacks(haystacks: Sequence[str]) -> Iterator[str]:
    """`haystacks` names each question's."""
    if (count := len(set(haystacks))) > 1 and too_few_clusters(haystacks):
        yield (
            f"Only {count} haystacks, too few or too unequal to test across. Paired tests count questions "
            "instead, and speak only for these haystacks. A score's own interval is wide."
        )


def _few_haystacks(document: Document) -> Iterator[str]:
    for system in list(scored_systems(document).values())[:1]:
        yield from few_haystacks([question["haystack"] for question in system["questions"].values()])


def _k_near_size(document: Document) -> Iterator[str]:
    size, k = document["dataset"]["median_haystack_items"], document["configuration"]["largest_k"]
    if k >= _NEAR_SIZE * size:
        yield (
            f"k = {k} is near the haystack's size (median {size:g} items): picking at random would recall "
            f"about {min(1, k / size):.0%}. Use a smaller k or more memories."
        )


def _unmatched_labels(document: Document) -> Iterator[str]:
    for fault, count in document["dataset"]["label_counts"].items():
        if "match" in fault and count:
            yield f"Some labels match nothing ({fault}: {count:,}). Scores leave them out."


def _precision_ceiling(document: Document) -> Iterator[str]:
    for name, system in systems_under_test(document).items():
        sizes = [len(question["expected"]) for question in system["questions"].values()]
        for k in (int(label) for label in document["configuration"]["cutoffs"] if label != OWN_K):
            ceiling = sum(min(size, k) for size in sizes) / (k * len(sizes))
            if ceiling < 1 and system["metrics"][f"precision@{k}"]["mean"] >= _NEAR_CEILING * ceiling:
                yield (
                    f"precision@{k} of {name} is at or near its ceiling of {ceiling:.3f}, which the number "
                    "of labels sets. It does not show how much noise came back."
                )


def _fitted_on_this_data(document: Document) -> Iterator[str]:
    if not any(name.startswith("mnemeter") for name in scored_systems(document)):
        return
    dataset, fitted = document["dataset"], ranker_fitted_on()
    if any(one["sha256"] == dataset["sha256"] for one in fitted):
        yield "mnemeter's weights were fitted on this data, so its scores here are optimistic."
    elif related := [one["name"] for one in fitted if one["name"].split("-")[0] == dataset["format"]]:
        yield (
            f"mnemeter's weights were fitted on part of this benchmark ({', '.join(related)}). "
            "Its scores are optimistic on any conversations that the two share."
        )


def _no_better_than_recency(document: Document) -> Iterator[str]:
    against = [one for one in document["comparisons"] if one["against"] == "recency"]
    for name in dict.fromkeys(one["system"] for one in against):
        if not any(one["significant"] and one["difference"] > 0 for one in against if one["system"] == name):
            yield f"{name} is no better than recency, as far as these questions can show."


def _rewritten_text(document: Document) -> Iterator[str]:
    for name, system in scored_systems(document).items():
        if system["rewrites"]:
            yield f"{name} rewrites what it stores. Compare it by recall at a token budget, not at k."


def _uncited_text(document: Document) -> Iterator[str]:
    for name, system in scored_systems(document).items():
        if system["uncited"]:
            yield (
                f"{system['uncited']:,} of the results of {name} have no source ids and cannot be scored. "
                "They earn nothing, so its scores may be too low."
            )


def _nothing_returned(document: Document) -> Iterator[str]:
    for name, system in scored_systems(document).items():
        if not any(question["returned"] for question in system["questions"].values()):
            yield f"{name} returned nothing for any question, so it scores 0. Check its add and search."


def _other_embedder(document: Document) -> Iterator[str]:
    own, config = document["dataset"]["embedder"], document["systems"].get("mnemeter", {}).get("config", {})
    used = config.get("embedder", own)
    if own and "store" not in config and own not in (used, used.partition("@")[0]):
        yield (
            f"This data was frozen from a store with the embedder {own}, and mnemeter ran with {used}. "
            "To repeat the store's scores, give its embedder with --embedder."
        )


def _rival_held_back(document: Document) -> Iterator[str]:
    for name, system in scored_systems(document).items():
        if system["config"].get("keyword search", "").startswith("off"):
            yield f"{name} ran without its keyword search, so this understates it. Try --system mem0-milvus."


_CHECKS = (
    _few_questions,
    _few_haystacks,
    _k_near_size,
    _unmatched_labels,
    _precision_ceiling,
    _fitted_on_this_data,
    _no_better_than_recency,
    _rewritten_text,
    _uncited_text,
    _nothing_returned,
    _other_embedder,
    _rival_held_back,
)


def find_warnings(document: Document) -> list[str]:
    return [message for check in _CHECKS for message in check(document)]
