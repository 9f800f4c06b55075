"""Tell whether code has changed since an interrupted run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path


def fingerprint(paths: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in sorted(set(paths)):
        try:
            whole.update(f"{path!a}".encode() + hashlib.sha256(path.read_bytes()).digest())
        except OSError:  # a folder, or a module inside an archive
            continue
    return whole.hexdigest()


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def package_files(folder: Path) -> list[Path]:
    return [*folder.rglob("*.py"), *folder.rglob("*.json")]
