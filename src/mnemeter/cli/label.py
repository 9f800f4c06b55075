"""`mnemeter label` and `mnemeter freeze`."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import describe, note, one_line, preview, print_json, say
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter import Record
    from mnemeter.evaluation.gold.gold_list import Entry
    from mnemeter.evaluation.gold.labelling import Pool

_KEYS = "Numbers that answer it (1 3), n none does, s skip, /WORDS search for more, v N view whole, q quit"


def register(app: typer.Typer) -> None:
    app.command("label")(label)
    app.command("freeze")(freeze)


@shared_options
def label(
    shared: Shared,
    gold: Annotated[Path, typer.Argument(help="The JSONL gold list to make or continue.")],
    queries: Annotated[
        Path | None, typer.Option(help="One query a line, or JSON or CSV. Left out: type them.")
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(help="A system to pool from, as in eval. Repeat for several."),
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="Candidates from each system.")] = 5,
    labelled_by: Annotated[str | None, typer.Option(help="Who is labelling, for reports.")] = None,
) -> None:
    """Choose the memories that each query should return. Every answer is saved at once."""
    from mnemeter.evaluation import resolve_systems
    from mnemeter.evaluation.gold.gold_list import read_queries
    from mnemeter.evaluation.gold.labelling import GoldFile, Pool
    from mnemeter.evaluation.gold.live import open_store

    scope = _scope(shared)
    saved, added = GoldFile(gold, shared.timezone), 0
    entries = read_queries(queries, scope, shared.timezone) if queries else _typed_queries(scope)
    with open_store(shared.db) as store, ExitStack() as stack:
        pool = Pool(store, resolve_systems(system or (), embedder=shared.embedder), stack)
        try:
            for entry in entries:
                if entry.fields in saved:
                    note(f"Labelled already: {preview(entry.fields.query)}")
                elif (chosen := _choose(pool, entry, k, shared.timezone)) is not None:
                    saved.add(entry.fields, chosen, labelled_by)
                    added += 1
        except EOFError:
            note("")
    if shared.as_json:
        print_json({"path": str(gold), "added": added})
    else:
        say(f"Queries added to {gold}: {added}")


@shared_options
def freeze(
    shared: Shared,
    gold: Annotated[Path, typer.Argument(help="The gold list: JSON, JSONL or CSV.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The data set file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier frozen file.")] = False,
) -> None:
    """Write a store's memories and their gold list as one data set file, for CI."""
    from mnemeter.evaluation.gold.live import open_store
    from mnemeter.evaluation.run.naming import snapshot_of
    from mnemeter.files.text import replacing

    if output.exists():
        _require_replaceable(output, force)
    with open_store(shared.db) as store:
        snapshot = snapshot_of(store, gold, _scope(shared), shared.timezone)
    with replacing(output) as file:
        file.write(snapshot.content)
    survey = snapshot.dataset.survey()
    counts = {"memories": survey.items, "questions": survey.questions, "unanswerable": survey.unanswerable}
    if shared.as_json:
        summary = {"path": str(output), "sha256": snapshot.dataset.sha256, **counts}
        print_json({**summary, "label_counts": survey.label_counts})
        return
    for what, count in {**counts, **survey.label_counts}.items():
        say(f"{what}: {count}")
    note(f"Wrote {output}. It holds the memories' full text, so read it before you share it.")


def _require_replaceable(output: Path, force: bool) -> None:
    """Even --force must not overwrite the store or the gold list."""
    with output.open("rb") as file:
        start = file.read(64)
    if start and not start.startswith(b'{"type": "dataset"'):
        raise InvalidInput(f"{output} exists and is not a frozen data set. Choose another --output.")
    if start and not force:
        raise InvalidInput(f"{output} exists. Add --force to replace it.")


def _scope(shared: Shared) -> dict[str, str]:
    if shared.all_projects and shared.project:
        raise InvalidInput("Give --project or --all-projects, not both.")
    names = ("tenant", "user", "agent", "project", "max_sensitivity")
    scope = {name: value for name in names if (value := getattr(shared, name)) is not None}
    if blank := [name for name, value in scope.items() if not value.strip()]:
        raise InvalidInput(f"--{blank[0].replace('_', '-')} is blank. Give a value, or leave it out.")
    return scope


def _ask(prompt: str) -> str:
    typer.echo(prompt, nl=False, err=True)
    return input().strip()


def _typed_queries(scope: dict[str, str]) -> Iterator["Entry"]:
    from mnemeter.evaluation.datasets.json_files import located
    from mnemeter.evaluation.gold.gold_list import Entry, Fields

    while query := _ask("\nQuery (blank to finish): "):
        with located("The typed query"):
            fields = Fields.model_validate({**scope, "query": query})
        yield Entry("The typed query", "typed", fields)


def _choose(pool: "Pool", entry: "Entry", k: int, timezone: str) -> list[str] | None:
    """The chosen ids, or None to skip. Quitting is an EOFError, as the end of input is."""
    shown: list[Record] = []

    def show(search: str | None) -> None:
        fresh = [record for record in pool.candidates(entry, k, search) if record not in shown]
        for record in fresh:
            shown.append(record)
            note(f"{len(shown):>3}  {describe(record, preview(record.text), parse_zone(timezone))}")
        note(_KEYS if fresh else f"Nothing new was found. {_KEYS}")

    note(f"\n{one_line(entry.fields.query)}")
    show(None)
    while (reply := _ask("> ")).lower() not in ("n", "s"):
        if reply.lower() == "q":
            raise EOFError
        if reply.startswith("/"):
            show(reply[1:].strip())
        elif not (picked := _picked(reply.lower().removeprefix("v"), shown)):
            note(f"{_KEYS}. The numbers go up to {len(shown)}.")
        elif reply.lower().startswith("v"):
            note("\n\n".join(record.text for record in picked))
        else:
            return [record.id for record in picked]
    return [] if reply.lower() == "n" else None


def _picked(reply: str, shown: list["Record"]) -> list["Record"]:
    """Empty unless every part of the reply is a number that was shown."""
    numbered = {str(number): record for number, record in enumerate(shown, 1)}
    parts = dict.fromkeys(re.findall(r"[^\s,]+", reply))
    return [numbered[part] for part in parts] if parts.keys() <= numbered.keys() else []
