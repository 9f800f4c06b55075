"""LoCoMo: long conversations between two people. Only turns and captions are read; the summaries leak."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from mnemeter.evaluation.datasets.audit import Corrections, corrections_for, read_audit
from mnemeter.evaluation.datasets.builder import REPAIRED, HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question
from mnemeter.evaluation.datasets.json_files import Json, json_array, located, sha256_of, text_of
from mnemeter.files.spelled_times import parse_time

_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
_AUDIT_DROPPED = "audited evidence ids dropped as they match nothing"
_SESSION = re.compile(r"session_(\d+)")
_TURN_ID = re.compile(r"D:?(\d+):(\d+)")


def matches(first: Json) -> bool:
    return "conversation" in first and "qa" in first


def load(path: Path, audit: Path | None = None) -> Dataset:
    """The audit, given or found beside the file, adds labels and leaves the data set's hash as it is."""
    corrections = read_audit(path, audit)

    def haystacks() -> Iterator[Haystack]:
        seen: set[str] = set()
        for place, sample in json_array(path):
            with located(place):
                claim_question_id(str(sample["sample_id"]), seen)
                haystack = _haystack(sample, corrections)
            yield haystack

    labelled_by = "the LoCoMo authors (snap-research/locomo)"
    return Dataset(path.stem, "locomo", sha256_of([path]), labelled_by, "CC BY-NC 4.0", haystacks)


def _haystack(sample: Json, corrections: Corrections) -> Haystack:
    builder = HaystackBuilder(str(sample["sample_id"]))
    for item in _turns(sample["conversation"]):
        builder.add_item(item)
    corrected = corrections_for(sample, corrections)
    for number, entry in enumerate(sample["qa"]):
        question = Question(
            id=f"{sample['sample_id']}-q{number}",
            text=text_of(entry, "question"),
            category=_CATEGORIES.get(int(entry["category"]), str(entry["category"])),
            answer=str(entry["answer"]) if "answer" in entry else None,
        )
        if question.category == "adversarial":
            builder.add_question(question)
            continue
        relevant = _evidence(entry.get("evidence", ()), builder)
        audited = _audited(relevant, corrected.get(number, ()), builder) if corrected else None
        builder.add_published_question(replace(question, relevant=relevant, audited=audited))
    return builder.build()


def _turns(conversation: Json) -> Iterator[Item]:
    sessions = sorted((int(match[1]), name) for name in conversation if (match := _SESSION.fullmatch(name)))
    for _, session in sessions:
        date = conversation.get(f"{session}_date_time")
        at = parse_time(date) if date else None
        for turn in conversation[session]:
            text = text_of(turn, "text")
            if caption := turn.get("blip_caption"):
                text = f"{text} [image: {caption}]"
            yield Item(
                turn["dia_id"], text, speaker=text_of(turn, "speaker"), at=at, thread=session, role="user"
            )


def _audited(original: frozenset[str], correction: Iterable[str], builder: HaystackBuilder) -> frozenset[str]:
    """The original evidence stands where the audit names no turn that exists."""
    cited = frozenset(correction)
    builder.label_counts[_AUDIT_DROPPED] += len(cited - builder.known(cited))
    return builder.known(cited) or builder.known(original)


def _evidence(labels: Iterable[str], builder: HaystackBuilder) -> frozenset[str]:
    """Repairs `D8:6; D9:17`, `D:11:26` and `D30:05`."""
    evidence: set[str] = set()
    for label in labels:
        repaired = [f"D{int(session)}:{int(turn)}" for session, turn in _TURN_ID.findall(label)]
        if label in builder or not repaired:
            evidence.add(label)
        else:
            evidence.update(repaired)
            builder.label_counts[REPAIRED] += sum(turn_id in builder for turn_id in repaired)
    return frozenset(evidence)
