"""A tenant's correction to the shipped weights, as the store keeps it."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.catalogue import KINDS
from mnemeter.recall.ranking.ranker import Model, model_for

SET_ASIDE = (
    "The tuned ranker was fitted with another embedder or release, and is set aside; run `mnemeter tune`."
)


def stored(embedder: str, kind: str, added: Array, calibration: Array) -> str:
    basis = {"embedder": embedder, "kind": kind, "model": model_for(kind).digest}
    return json.dumps(
        basis | {"added": added.round(5).tolist(), "calibration": calibration.round(5).tolist()}
    )


def models(tuning: str | None, embedder: str) -> Mapping[str, Model]:
    """The tuned model by its kind, if there is one that still applies."""
    return {} if tuning is None else _applied(tuning, embedder, *(model_for(kind).digest for kind in KINDS))


@lru_cache(maxsize=1024)
def _applied(tuning: str, embedder: str, *digests: str) -> Mapping[str, Model]:
    kept = json.loads(tuning)
    model = model_for(kept["kind"])
    if kept["embedder"] != embedder or kept["model"] not in digests:
        logging.getLogger("mnemeter").warning(SET_ASIDE)
        return {}
    linear = model.linear + np.array(kept["added"], np.float32)
    return {kept["kind"]: replace(model, linear=linear, calibration=np.array(kept["calibration"]))}
