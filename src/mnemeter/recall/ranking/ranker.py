"""The fitted models that turn signals into an order, and an order into comparable scores."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from mnemeter.model.errors import InvalidInput
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.catalogue import KINDS, SIGNALS, UNFITTED, require_known

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

IDENTIFIER_LIFT = 4.0
"""Set, not fitted: an exact identifier must win, and few labelled questions hold one."""

CONDITIONS = {"query_length": 0, "store_size": -1}
"""What makes a chance match likelier or a true one weaker, with the sign that its weight must have."""
EVIDENCE = ("cosine", "tokens_match", "topic", "keywords_share", "identifier", "date", *CONDITIONS)
"""The signals that mean the same in every query, and so can say that nothing is relevant."""
_LEADERS = 3
_UNTHREADED = 1 << 18
_RAW_EVIDENCE = ("cosine", *UNFITTED)
"""These count towards a score even where the model has no weight for them."""
require_known(EVIDENCE + _RAW_EVIDENCE)


@dataclass(frozen=True)
class Model:
    """A linear term plus one small hidden layer."""

    signals: tuple[str, ...]
    linear: Array
    hidden: Array
    bias: Array
    output: Array
    calibration: Array
    """Weights of `calibration_inputs`."""

    def __post_init__(self) -> None:
        require_known(self.signals)

    def logits(self, table: Array) -> Array:
        """`table` has a row for each candidate and a column for each of `signals`."""
        units = np.maximum(_product(table, self.hidden) + self.bias, 0)
        logits: Array = table @ self.linear + units @ self.output
        return logits

    def lifts(self, rows: Array, typical: Array, alone: Array) -> dict[str, Array]:
        """About how far each group of signals lifts these rows' logits above a typical candidate's."""
        active = (_product((rows + typical) / 2, self.hidden) + self.bias > 0) * self.output
        parts = (self.linear + _product(active, self.hidden.T)) * (rows - typical)
        groups, in_thread, by_itself = self._groups
        return dict(
            zip(groups, np.where(alone[:, None], parts @ by_itself, parts @ in_thread).T, strict=True)
        )

    @cached_property
    def _groups(self) -> tuple[list[str], Array, Array]:
        """The groups, and which signals belong to each: for a message, and for a record that stands alone."""
        owners = [
            np.array([SIGNALS[name].group(alone=alone) for name in self.signals], str)
            for alone in (False, True)
        ]
        groups = np.array(sorted({*owners[0].tolist(), *owners[1].tolist()}), str)
        in_thread, by_itself = (np.equal.outer(own, groups).astype(np.float32) for own in owners)
        return groups.tolist(), in_thread, by_itself

    def scores(self, logits: Array, signals: Mapping[str, Array]) -> Array:
        """The chance that each candidate is relevant. It rises with the logit."""
        inputs = calibration_inputs(logits, evidence_table(signals, self.signals, len(logits)))
        chances: Array = 1 / (1 + np.exp(-inputs.dot(self.calibration).clip(-700, 30)))
        return chances

    @cached_property
    def digest(self) -> str:
        return sha256(json.dumps(self.to_dict()).encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        arrays = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "signals"}
        return {"signals": self.signals} | {
            n: np.round(a.astype(float), 4).tolist() for n, a in arrays.items()
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Model:
        arrays = {name: np.array(value, np.float32) for name, value in stored.items() if name != "signals"}
        return cls(tuple(stored["signals"]), **arrays)


def _product(rows: Array, matrix: Array) -> Array:
    """In steps so small that BLAS wakes no thread, which would then spin on a core for a while."""
    step = max(1, _UNTHREADED // max(1, matrix.size))
    return np.concatenate([rows[first : first + step] @ matrix for first in range(0, len(rows) or 1, step)])


def signal_table(signals: Mapping[str, Array], names: tuple[str, ...], size: int) -> Array:
    """A signal that does not apply to a query is 0."""
    absent = np.zeros(size, np.float32)
    return np.array([signals.get(name, absent) for name in names], np.float32).reshape(len(names), size).T


def evidence_table(signals: Mapping[str, Array], known: tuple[str, ...], size: int) -> Array:
    return signal_table(signals, tuple(n if n in known or n in _RAW_EVIDENCE else "" for n in EVIDENCE), size)


def calibration_inputs(logits: Array, evidence: Array) -> Array:
    """How far each candidate trails the best, then the evidence that any of the first few is good."""
    leaders = (-logits).argsort(kind="stable")[:_LEADERS]
    inputs = np.empty((len(logits), 2 + len(EVIDENCE)))
    inputs[:, 0] = logits - logits[leaders[0]]
    inputs[:, 1] = 1
    inputs[:, 2:] = np.maximum.reduce(evidence[leaders])
    return inputs


def logistic(
    inputs: Array, outcomes: Array, pull: float, offsets: Array | float = 0.0, counts: Array | float = 1.0
) -> Array:
    """Logistic regression, with each weight pulled towards 0."""
    weights = np.zeros(inputs.shape[1])
    for _ in range(50):
        chances = 1 / (1 + np.exp(-(offsets + inputs @ weights).clip(-30, 30)))
        curvature = (inputs.T * (counts * chances * (1 - chances))) @ inputs + pull * np.eye(len(weights))
        step = np.linalg.solve(curvature, inputs.T @ (counts * (chances - outcomes)) + pull * weights)
        weights -= step / max(1.0, float(abs(step).max()))  # a full step from far off overshoots
    return weights


def shipped() -> dict[str, Any]:
    """The weights in use before any tuning: ours, or those of the file that `MNEMETER_RANKER` names."""
    named = os.environ.get("MNEMETER_RANKER")
    return _read(Path(named).absolute() if named else WEIGHTS_FILE)


@cache
def _read(path: Path) -> dict[str, Any]:
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        return stored | {"models": {kind: Model.from_dict(stored["models"][kind]) for kind in KINDS}}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InvalidInput(
            f"Cannot read ranking weights from {path} ({error!r}). Set MNEMETER_RANKER to a file that "
            "`mnemeter fit` wrote, or unset it."
        ) from error


_trial: ContextVar[Mapping[str, Model] | None] = ContextVar("trial", default=None)


def model_for(kind: str) -> Model:
    model: Model = (_trial.get() or shipped()["models"])[kind]
    return model


@contextmanager
def using(models: Mapping[str, Model]) -> Iterator[None]:
    """Rank with other weights, for cross-validation."""
    token = _trial.set(models)
    try:
        yield
    finally:
        _trial.reset(token)
