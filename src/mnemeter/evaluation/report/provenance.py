"""Which code produced a report."""

from __future__ import annotations

import subprocess
from pathlib import Path


def _git(folder: Path, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def revision(folder: Path) -> str | None:
    """The commit checked out at `folder`, marked if tracked files differ from it. None outside Git."""
    commit = _git(folder, "rev-parse", "HEAD")
    return f"{commit}-modified" if commit and _git(folder, "status", "--porcelain", "-uno") else commit


def own_revision() -> str | None:
    """None for an installed copy, even one that sits inside someone else's checkout."""
    here = Path(__file__)
    return revision(here.parent) if _git(here.parent, "ls-files", "__init__.py") else None
