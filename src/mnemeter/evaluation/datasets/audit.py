"""A third party's corrections to LoCoMo's evidence (dial481/locomo-audit, errors.json).

A correction is matched by the question's text and position, so a subset of conversations works too.
A conversation with no correction has no audited labels.
"""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path

from mnemeter.evaluation.datasets.json_files import Json, json_array, located, text_of
from mnemeter.files.objects import json_objects
from mnemeter.files.text import read_text
from mnemeter.model.errors import InvalidInput

Corrections = dict[tuple[int, str], tuple[str, ...]]
"""Turn ids by a question's position and text. A conversation's position would change in a subset."""

_QUESTION_ID = re.compile(r"locomo_\d+_qa(\d+)")


def read_audit(data: Path, audit: Path | None) -> Corrections:
    if audit is None:
        return _read(found) if (found := _beside(data)) else {}
    corrections = _read(audit)
    for place, sample in json_array(data):
        with located(place):
            if corrections_for(sample, corrections):
                return corrections
    raise InvalidInput(f"{audit} corrects no question of {data}. Give the audit of this data set.")


def corrections_for(sample: Json, corrections: Corrections) -> dict[int, tuple[str, ...]]:
    keys = ((number, _question(entry)) for number, entry in enumerate(sample["qa"]))
    return {key[0]: corrections[key] for key in keys if key in corrections}


def _beside(data: Path) -> Path | None:
    found = sorted(file for file in data.parent.glob("audit*.json") if file.name != data.name)
    if len(found) > 1:
        raise InvalidInput(f"Both {found[0]} and {found[1]} could be the audit. Choose one with --audit.")
    return found[0] if found else None


def _read(path: Path) -> Corrections:
    corrections = {}
    for place, entry in json_objects(read_text(path), path):
        with located(f"The audit {place}"):
            if not (match := _QUESTION_ID.fullmatch(text_of(entry, "question_id"))):
                raise ValueError("question_id must look like locomo_0_qa12")
            if not isinstance(evidence := entry.get("correct_evidence") or [], list):
                raise ValueError("correct_evidence must be a list of turn ids")
            corrections[int(match[1]), _question(entry)] = tuple(turn.strip() for turn in evidence)
    return corrections


def _question(entry: Json) -> str:
    """The two files may have been through different editors."""
    return " ".join(unicodedata.normalize("NFKC", text_of(entry, "question")).split())
