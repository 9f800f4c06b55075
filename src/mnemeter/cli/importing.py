"""`mnemeter import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.cli.output import note, print_json, say
from mnemeter.cli.progress import progress_of
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("import")(import_files)


@shared_options
def import_files(
    shared: Shared,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    format: Annotated[
        str | None, typer.Option(metavar="KIND", help="csv, json or text. Default: by the file's name.")
    ] = None,
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column with the text.")] = None,
    sensitivity: Annotated[str, typer.Option(metavar="LEVEL", help="For rows that state none.")] = "low",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and count; store nothing.")] = False,
) -> None:
    """Import notes and chats from CSV, JSON, Markdown, text, Mem0 or a mnemeter export."""
    from mnemeter.model.scope import View
    from mnemeter.transfer.archive import is_archive
    from mnemeter.transfer.importers.entries import Settings
    from mnemeter.transfer.importers.passes import store, survey
    from mnemeter.transfer.importers.sources import find_sources

    if shared.all_projects:
        raise InvalidInput("--all-projects only reads. Give --project, or neither.")
    if format is not None:
        checks.choice(format, "--format", ("csv", "json", "text"))
    scope = given(tenant=shared.tenant, user=shared.user, agent=shared.agent, project=shared.project)
    view = View().narrowed(**scope, **given(max_sensitivity=shared.max_sensitivity))
    settings = Settings(view, shared.timezone, format, text_column, sensitivity)
    sources, ignored = find_sources(paths)
    if archive := next((source.path for source in sources if is_archive(source.path)), None):
        if len(sources) > 1 or dry_run or settings != Settings(timezone=shared.timezone):
            raise InvalidInput(
                f"{archive} is a mnemeter export, which is restored as it is. Import it alone, "
                "with no --dry-run, scope or format options. Nothing was stored."
            )
        return _report(shared, _restore(shared, archive))
    for path in ignored:
        note(f"Passed over {path}: not CSV, JSON, Markdown or text.")
    with progress_of("rows") as show:
        found = survey(sources, settings, show)
        if not (total := found.notes + found.messages):
            raise InvalidInput("Found no notes or messages, so nothing was stored. Check the path.")
        result = {"files": len(sources), **asdict(found)}
        if not dry_run:
            result["stored"], result["unchanged"] = store(
                sources,
                settings,
                shared.db,
                embedder=shared.embedder,
                progress=lambda done: show("Storing", done, total),
            )
    return _report(shared, result)


def _restore(shared: Shared, path: Path) -> dict[str, Any]:
    from mnemeter.transfer.archive import import_archive

    with progress_of("records") as show:
        imported = import_archive(path, shared.db, embedder=shared.embedder, progress=show)
    return {"stored": imported.stored, "unchanged": imported.unchanged}


def _report(shared: Shared, result: dict[str, Any]) -> None:
    if shared.as_json:
        print_json(result)
        return
    if "files" in result:
        say("Files: {files:,}. Notes: {notes:,}. Messages: {messages:,}.".format(**result))
    if result.get("skipped"):
        say(f"System or blank messages left out: {result['skipped']:,}.")
    if users := result.get("users"):
        say(f"Users: {', '.join(users[:10])}{', …' if users[10:] else ''} (read theirs with --user).")
    if "stored" in result:
        say("Stored {stored:,}; {unchanged:,} already there.".format(**result))
    else:
        say("Dry run: every row can be read. Nothing was stored.")
