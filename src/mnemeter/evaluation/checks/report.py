"""The report.json of a check."""

from __future__ import annotations

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mnemeter.evaluation.checks.runner import SuiteResult
from mnemeter.evaluation.report import provenance
from mnemeter.files.text import replacing
from mnemeter.model.record import plain


def write_report(results: Sequence[SuiteResult], path: Path, *, embedder: str) -> dict[str, Any]:
    """Replace `path` in one step, and return what it holds."""
    document = _document(results, embedder)
    # A faulty engine may give NaN or a strange object, and the report must still be JSON.
    portable: dict[str, Any] = json.loads(json.dumps(document, default=repr), parse_constant=str)
    with replacing(path) as file:
        file.write(f"{json.dumps(portable, indent=1)}\n".encode())
    return portable


def _document(results: Sequence[SuiteResult], embedder: str) -> dict[str, Any]:
    observations = [one for result in results for one in result.observations]
    own = {
        "passed": bool(results) and all(result.passed for result in results),
        "observations": len(observations),
        "failures": sum(not one.passed for one in observations),
        "configuration": {
            "mnemeter_version": version("mnemeter"),
            "source_revision": provenance.own_revision(),
            "working_folder_revision": provenance.revision(Path()),
            "embedder": embedder.partition("@")[0],  # an endpoint's address may hold a key
        },
        "suites": {
            result.name: {"passed": result.passed, "observations": plain(result.observations)}
            for result in results
        },
    }
    return own | {key: part for result in results for key, part in result.sections.items() if key not in own}
