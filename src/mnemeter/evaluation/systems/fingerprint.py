"""Tell whether code has changed since an interrupted run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path


def fingerprint(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(set(paths)):
        try:
            digest.update(f"{path!a}".encode() + hashlib.sha256(path.read_bytes()).digest())
        except OSError:  # a folder, or a module inside an archive
            continue
    return digest.hexdigest()


def package_files(folder: Path) -> list[Path]:
    return [*folder.rglob("*.py"), *folder.rglob("*.json")]
