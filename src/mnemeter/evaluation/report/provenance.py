"""Which code produced a report."""

from __future__ import annotations

import hashlib
import subprocess
from pathlib import Path

_HERE = Path(__file__).parent
BUILT_FROM = _HERE / "revision.txt"
"""Written into a package by hatch_build.py, which runs this module alone."""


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


def checked_out_revision() -> str | None:
    """None for an installed copy, even one that sits inside someone else's checkout."""
    return revision(_HERE) if _git(_HERE, "ls-files", "__init__.py") else None


def own_revision() -> str:
    """The commit that this copy was built from or is checked out at. With neither, a hash of its code."""
    if BUILT_FROM.is_file():
        return BUILT_FROM.read_text("ascii")
    if commit := checked_out_revision():
        return commit
    code = b"".join(path.read_bytes() for path in sorted(_HERE.parents[1].rglob("*.py")))
    return f"sha256:{hashlib.sha256(code).hexdigest()}"
