"""Projects and their instructions. A project exists while it has instructions or records."""

from __future__ import annotations

from mnemeter.engine import Engine
from mnemeter.lifecycle.masking import masked
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import View, level
from mnemeter.store import properties
from mnemeter.store.buckets import find_bucket, lock_bucket

_PROPERTY = "instructions"
_MOST_BYTES = 8192
_LEVEL = level("low")


def require_project(view: View, sensitivity: int) -> None:
    view.require_writable(sensitivity)
    if not view.project:
        raise InvalidInput(
            "Instructions and documents belong to a project; choose one with scope(project=…) or --project."
        )


def set_instructions(engine: Engine, view: View, text: object) -> str:
    require_project(view, _LEVEL)
    kept = masked(engine, checks.string(text, "instructions", _MOST_BYTES).strip())
    # Old instructions are overwritten, so they are scrubbed as erased text is.
    transaction = engine.database.erase if instructions(engine, view) else engine.database.write
    with transaction() as session:
        if kept:
            properties.write(session, lock_bucket(session, view.bucket), _PROPERTY, view.project, 0, kept)
        elif bucket := find_bucket(session, view.bucket):
            properties.remove(session, bucket, _PROPERTY, view.project)
    return kept


def instructions(engine: Engine, view: View) -> str:
    if not view.project or view.max_level < _LEVEL:
        return ""
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        stored = properties.read(session, bucket, _PROPERTY, view.project) if bucket else None
    return str(stored[1]) if stored else ""


def projects(engine: Engine, view: View) -> list[str]:
    with engine.database.read() as session:
        if (bucket := find_bucket(session, view.bucket)) is None:
            return []
        sql = "SELECT DISTINCT project FROM records WHERE bucket = ? AND sensitivity <= ?"
        names = {name for (name,) in session.rows(sql, [bucket.id, view.max_level])}
        if view.max_level >= _LEVEL:
            names.update(properties.numbers(session, bucket, _PROPERTY))
    if view.project or view.project_only:  # any other view could narrow to each of them
        names &= {one.project for one in view.by_bucket()[view.bucket]}
    return sorted(names - {""})
