"""Projects and their instructions. A project exists while it has instructions or records."""

from __future__ import annotations

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import INSTRUCTIONS_LEVEL, View
from mnemeter.store import properties, records
from mnemeter.store.buckets import find_bucket, lock_bucket
from mnemeter.store.clauses import at_most
from mnemeter.store.properties import INSTRUCTIONS, REPOSITORY
from mnemeter.write.masking import masked

_MOST_BYTES = 8192


def require_project(view: View, sensitivity: int) -> None:
    view.require_writable(sensitivity)
    if not view.project:
        raise InvalidInput(
            "Instructions and documents belong to a project; choose one with scope(project=…) or --project."
        )


def as_stored(engine: Engine, text: object) -> str:
    return masked(engine, checks.string(text, "instructions", _MOST_BYTES).strip())


def set_instructions(engine: Engine, view: View, text: object) -> str:
    require_project(view, INSTRUCTIONS_LEVEL)
    if kept := as_stored(engine, text):
        with engine.database.write() as session:
            properties.write(session, lock_bucket(session, view.bucket), INSTRUCTIONS, view.project, 0, kept)
    else:
        with engine.database.erase() as session:
            if bucket := find_bucket(session, view.bucket):
                properties.remove(session, bucket, INSTRUCTIONS, view.project)
    return kept


def instructions(engine: Engine, view: View) -> str:
    if not view.project or view.max_level < INSTRUCTIONS_LEVEL:
        return ""
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        stored = properties.read(session, bucket, INSTRUCTIONS, view.project) if bucket else None
    return str(stored[1]) if stored else ""


def projects(engine: Engine, view: View) -> list[str]:
    with engine.database.read() as session:
        if (bucket := find_bucket(session, view.bucket)) is None:
            return []
        names = records.projects(session, bucket, at_most("sensitivity", view.max_level))
        if view.max_level >= INSTRUCTIONS_LEVEL:
            names.update(properties.numbers(session, bucket, INSTRUCTIONS))
    return _within(view, names)


def repositories(engine: Engine, view: View) -> dict[str, str]:
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket) if view.max_level >= INSTRUCTIONS_LEVEL else None
        owners = properties.documents(session, bucket, REPOSITORY) if bucket else {}
    return {name: str(owners[name]) for name in _within(view, set(owners))}


def set_repository(engine: Engine, view: View, repository: object, replacing: object) -> bool:
    require_project(view, INSTRUCTIONS_LEVEL)
    wanted = checks.string(repository, "repository", _MOST_BYTES)
    expected = checks.string(replacing, "replacing", _MOST_BYTES)
    with engine.database.write() if wanted else engine.database.erase() as session:
        bucket = lock_bucket(session, view.bucket)
        _, owner = properties.read(session, bucket, REPOSITORY, view.project) or (0, wanted)
        if owner not in (wanted, expected):
            return False
        if wanted:
            properties.write(session, bucket, REPOSITORY, view.project, 0, wanted)
        else:
            properties.remove(session, bucket, REPOSITORY, view.project)
    return True


def _within(view: View, names: set[str]) -> list[str]:
    if view.project or view.project_only:  # any other view could narrow to each of them
        names &= {one.project for one in view.by_bucket()[view.bucket]}
    return sorted(names - {""})
