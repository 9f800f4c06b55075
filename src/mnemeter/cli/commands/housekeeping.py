"""Move memories in and out of a store, and keep it sound."""

import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mnemeter.cli.options import AsJson, Db, EmbedderName, Shared, given, require_store, shared_options
from mnemeter.cli.output import note, preview, print_json, progress_of, say
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput, StoreError

if TYPE_CHECKING:
    from mnemeter.transfer.importers.reading import Settings
    from mnemeter.transfer.importers.sources import Source

TITLE = "Look after a store"

_REMARKS_SHOWN = 20
_NEW_KEY = "MNEMETER_NEW_ENCRYPTION_KEY"
_FIRST_OF_USAGE = "tokens_stored"


@shared_options
def import_files(
    shared: Shared,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zips.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Such as csv, json, chatgpt or slack. Default: by the content."),
    ] = None,
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column with the text.")] = None,
    sensitivity: Annotated[str, typer.Option(metavar="LEVEL", help="For rows that state none.")] = "low",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be stored.")] = False,
    date_order: Annotated[
        str | None, typer.Option(metavar="ORDER", help="dmy, mdy or ymd, for a WhatsApp chat's dates.")
    ] = None,
) -> None:
    """Import notes and chats: CSV, JSON, Markdown, and the exports of chat apps and memory tools."""
    from mnemeter.model.scope import View
    from mnemeter.transfer.archive import is_archive
    from mnemeter.transfer.importers.reading import DATE_ORDERS, Settings
    from mnemeter.transfer.importers.sources import find_sources

    if shared.all_projects:
        raise InvalidInput("--all-projects only reads. Give --project, or neither.")
    order = date_order and checks.choice(date_order.lower(), "--date-order", DATE_ORDERS)
    shared = shared.with_project_named(writing=not dry_run)
    scope = given(tenant=shared.tenant, user=shared.user, agent=shared.agent, project=shared.project)
    view = View().narrowed(**scope, **given(max_sensitivity=shared.max_sensitivity))
    settings = Settings(view, shared.timezone, format and format.lower(), text_column, sensitivity, order)
    with ExitStack() as open_zips:
        sources = find_sources(paths, open_zips)
        readable = [source.path for source in sources if source.kind or source.named]
        if not (archive := next(filter(is_archive, readable), None)):
            return _report_import(shared, _import_sources(shared, sources, settings, dry_run))
    if len(readable) > 1 or dry_run or settings != Settings(timezone=shared.timezone):
        raise InvalidInput(
            f"{archive} is a mnemeter export, which is restored as it is. Import it alone, "
            "with no --dry-run, scope or format options. Nothing was stored."
        )
    return _report_import(shared, _restore(shared, archive))


def _import_sources(
    shared: Shared, sources: "list[Source]", settings: "Settings", dry_run: bool
) -> dict[str, Any]:
    from mnemeter.transfer.importers.formats import KNOWN, choose_formats
    from mnemeter.transfer.importers.passes import store, survey

    files, passed = choose_formats(sources, settings.format)
    _remark([f"Passed over {path}: {reason}." for path, reason in passed.items()])
    with progress_of("rows") as show:
        found = survey(files, settings, show)
        _remark(found.reading.remarks)
        total, left_out = found.notes + found.messages, dict(found.reading.skipped.most_common())
        result: dict[str, Any] = {
            "files": len(files),
            "formats": dict(found.formats),
            "notes": found.notes,
            "messages": found.messages,
            "skipped": sum(left_out.values()),
            "left_out": left_out,
            "passed_over": len(passed),
            "users": sorted(found.users - {""}),
        }
        if dry_run:
            result["preview"] = found.preview
        # A document that has been emptied still has notes to retire.
        elif total or (any(format.document for _, format in files) and _has_store(shared.db)):
            progress = partial(show, "Storing")
            result |= store(
                files, settings, shared.db, embedder=shared.embedder, progress=lambda n: progress(n, total)
            )
    if not total and not result.get("retired"):
        why = _left_out(left_out) if left_out else f"Check the path. {KNOWN}"
        raise InvalidInput(f"Found no notes or messages, so nothing was stored. {why}")
    return result


def _has_store(db: str | None) -> bool:
    with suppress(StoreError):
        require_store(db)
        return True
    return False


def _remark(lines: list[str]) -> None:
    for line in lines[:_REMARKS_SHOWN]:
        note(line)
    if more := len(lines[_REMARKS_SHOWN:]):
        note(f"… and {more:,} more.")


def _left_out(kinds: dict[str, int]) -> str:
    return f"Skipped: {'; '.join(f'{kind} ({count:,})' for kind, count in kinds.items())}."


def _restore(shared: Shared, path: Path) -> dict[str, Any]:
    from mnemeter.transfer.archive import import_archive

    with progress_of("records") as show:
        imported = import_archive(path, shared.db, embedder=shared.embedder, progress=show)
    return {"stored": imported.stored, "unchanged": imported.unchanged}


def _report_import(shared: Shared, result: dict[str, Any]) -> None:
    if shared.as_json:
        print_json(result)
        return
    for shown in result.get("preview", ()):
        speaker = shown.get("speaker") or shown.get("role")
        say(preview(f"[{speaker or 'note'}] {shown['text']}"))
    if "preview" in result and (more := result["notes"] + result["messages"] - len(result["preview"])):
        say(f"… and {more:,} more.")
    if "files" in result:
        counts = "Files: {files:,}. Notes: {notes:,}. Messages: {messages:,}.".format(**result)
        say(f"{counts} Read as: {', '.join(result['formats'])}.")
    if result.get("skipped"):
        say(_left_out(result["left_out"]))
    if result.get("retired"):
        say(f"Notes retired, as their files no longer hold them: {result['retired']:,}.")
    if users := result.get("users"):
        say(f"Users: {', '.join(users[:10])}{', …' if users[10:] else ''} (read theirs with --user).")
    if "stored" in result:
        say("Stored {stored:,}; {unchanged:,} already there.".format(**result))
    else:
        say("Dry run: every row can be read. Nothing was stored.")


def export(
    file: Annotated[Path, typer.Argument(help="The JSONL file to write, or - for standard output.")],
    db: Db = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this user, of --tenant or the default one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a store, a tenant or a user to a file that `import` reads back whole."""
    from mnemeter.transfer.archive.writer import export_archive, unreported, write_archive

    require_store(db)
    if str(file) == "-":
        write_archive(sys.stdout.buffer, db, tenant=tenant, user=user, progress=unreported)
        return
    with progress_of("memories") as progress:
        exported = export_archive(file, db, tenant=tenant, user=user, progress=progress)
    _report_copy("Exported", exported.records, file, as_json)


def backup(
    file: Annotated[Path, typer.Argument(help="The copy to make. It must not exist.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Copy a SQLite store, even while it is in use."""
    from mnemeter.transfer.backup import backup as copy_store

    _report_copy("Backed up", copy_store(file, db), file, as_json)


def _report_copy(verb: str, count: int, file: Path, as_json: bool) -> None:
    if as_json:
        print_json({"records": count, "file": str(file)})
    else:
        say(f"{verb} {count:,} {'memory' if count == 1 else 'memories'} to {file}.")


def encrypt(
    db: Db = None,
    off: Annotated[bool, typer.Option("--off", help="Decrypt the store instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Encrypt a SQLite store, change its key, or decrypt it.

    The key is MNEMETER_ENCRYPTION_KEY. To change it, also set MNEMETER_NEW_ENCRYPTION_KEY.

    A store in use is refused. The command writes a copy named like the store plus .rekeying, checks it and
    renames it over the store, so it needs room for both. If it is killed, the store is whole, under the old
    key or the new. Run it again to finish and to remove the copy, which after a decryption is plain text.
    """
    from mnemeter.store.location import resolve_location
    from mnemeter.store.rekeying import rekey
    from mnemeter.store.sqlite_drivers import KEY_VARIABLE, checked_key

    location = resolve_location(db)
    key, new_key = (checked_key(os.environ.get(name), name) for name in (KEY_VARIABLE, _NEW_KEY))
    require_store(db)
    if "://" in location or location == ":memory:":
        raise InvalidInput("encrypt works on SQLite files. For PostgreSQL, encrypt its disk and its backups.")
    if off and new_key:
        raise InvalidInput(f"--off decrypts, but {_NEW_KEY} is set; drop one of them.")
    if not (off or key or new_key):
        raise InvalidInput(f"Set {KEY_VARIABLE} to the key; `openssl rand -hex 32` makes a good one.")
    changed = rekey(Path(location), key, None if off else new_key or key)
    if as_json:
        print_json({"encrypted": not off, "changed": changed})
    elif off:
        say(f"{location} is {'now' if changed else 'already'} decrypted. Unset {KEY_VARIABLE}.")
    else:
        name = _NEW_KEY if new_key else KEY_VARIABLE
        then = f"Set {KEY_VARIABLE} to it." if new_key else "Keep it safe: nothing else opens the store."
        say(f"{location} is {'now' if changed else 'already'} encrypted with {name}. {then}")


def doctor(
    db: Db = None,
    embedder: EmbedderName = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="First rebuild every index.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the settings in force and check the store. Exits with 1 on a fault."""
    from mnemeter.transfer import doctor as checking

    if rebuild:
        require_store(db)
        with progress_of("memories") as progress:
            note(f"Memories indexed anew: {checking.rebuild(db, progress):,}.")
    diagnosis = checking.diagnose(db, embedder)
    if as_json:
        print_json({"healthy": diagnosis.healthy, **diagnosis.to_dict()})
    else:
        say("Settings")
        for setting in diagnosis.settings:
            say(f"  {setting.name:<27} {setting.value}  ({setting.source})")
        say("Checks")
        for check in diagnosis.checks:
            say(f"  {check.name:<27} {f'FAULT: {check.fault}' if check.fault else 'ok'}")
    if not diagnosis.healthy:
        raise typer.Exit(1)


def reindex(db: Db = None, embedder: EmbedderName = None, as_json: AsJson = False) -> None:
    """Move a store to another embedder. If interrupted, run it again to go on."""
    import mnemeter

    require_store(db)
    with progress_of("memories") as progress:
        count = mnemeter.reindex(db, embedder, progress=partial(progress, "Reindexing"))
    if as_json:
        print_json({"reindexed": count})
    else:
        say(f"Reindexed {count} {'memory' if count == 1 else 'memories'}.")


@shared_options
def metrics(shared: Shared) -> None:
    """Print counts and averages over the memories in a scope; with no --user, over the whole tenant."""
    everyone = shared.user is None
    if everyone and shared.project is None:
        shared = replace(shared, all_projects=True)
    with shared.open() as memory:
        figures = memory.metrics(all_users=everyone).to_dict()
    if not figures["total_records"]:
        note("This scope holds no memories. Check --tenant, --user and --agent, or add --all-projects.")
    if shared.as_json:
        print_json(figures)
        return
    accessed = figures.pop("most_accessed")
    for name, value in figures.items():
        if name == _FIRST_OF_USAGE:
            say("\nUsage, which says nothing of quality:")
        say(f"{name:<25}{_shown(value)}")
    say(f"{'most_accessed':<25}{'by reinforcements' if accessed else 'none'}")
    for one in accessed:
        say(f"  {one['access_count']:>4}  {one['id']}  {preview(one['text'])}")


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "  ".join(f"{name}: {count:,}" for name, count in value.items()) or "none"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


COMMANDS = {
    "import": import_files,
    "export": export,
    "backup": backup,
    "encrypt": encrypt,
    "doctor": doctor,
    "reindex": reindex,
    "metrics": metrics,
}
