"""A score floor, as an application sets with `min_score`. Only mnemeter's scores are on that scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput


def with_floor(systems: Sequence[SystemSpec], floor: float | None) -> list[SystemSpec]:
    if floor is None:
        return list(systems)
    checks.number(floor, "--min-score", 0, 1)
    ours = {
        spec.name: replace(
            spec, make=partial(_floored, spec, floor), config={**spec.config, "score floor": f"{floor:g}"}
        )
        for spec in systems
        if spec.name.partition(":")[0] == "mnemeter"
    }
    if not ours:
        raise InvalidInput("--min-score applies to mnemeter's scores only. Add --system mnemeter.")
    return [ours.get(spec.name, spec) for spec in systems]


def _floored(spec: SystemSpec, floor: float) -> Any:
    system: Any = spec.make()
    system.min_score = floor
    return system
