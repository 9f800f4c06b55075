"""What a context report was measured with."""

from __future__ import annotations

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

from mnemeter.evaluation.checks.context.canaries import canaries
from mnemeter.evaluation.report.provenance import own_revision

_FOLDER = Path(__file__).parent
_FIXTURES = _FOLDER / "fixtures.json"


def fixtures() -> dict[str, Any]:
    return dict(json.loads(_FIXTURES.read_bytes()))


def provenance(*, driver: str, embedder: str, backend: str, date: str) -> dict[str, Any]:
    config = {
        "prompt_path": driver,
        "checkpoint_backend": backend,
        "token_estimate_method": "characters",
        "date": date,
    }
    ids = canaries([json.dumps(fixtures())])
    return {
        "source_revision": own_revision(),
        "runner_sha256": _digest([*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "suites" / "context.py"]),
        "fixture_sha256": _digest([_FIXTURES]),
        "config_sha256": sha256(json.dumps([config, embedder], sort_keys=True).encode()).hexdigest(),
        "dataset": fixtures()["dataset"],
        **config,
        "canaries": {"count": len(ids), "ids": ids},
    }


def _digest(paths: Iterable[Path]) -> str:
    """Read as text, so that a checkout's line endings do not matter."""
    return sha256("".join(path.read_text("utf-8") for path in paths).encode()).hexdigest()
