"""Make a gold list: at the prompt, from feedback, or with a language model."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import describe, note, one_line, preview, print_json, say
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Record

if TYPE_CHECKING:
    from mnemeter.evaluation.gold.gold_list import Entry, Fields
    from mnemeter.evaluation.gold.labelling import GoldFile, Pool

_KEYS = (
    "Numbers that answer it (1 3), n none does, s skip, /WORDS search for more, "
    "=ANSWER give the answer in words, v N view whole, q quit"
)
_NONE = "Before you type n, try /WORDS or =ANSWER: if these only missed the answer, n inflates recall."
_SAMPLE = 50


class Origin(StrEnum):
    FEEDBACK = "feedback"
    LOG = "log"
    MEMORIES = "memories"


@shared_options
def label(
    shared: Shared,
    gold: Annotated[Path, typer.Argument(help="The JSONL gold list to make or continue.")],
    queries: Annotated[
        Path | None, typer.Option(help="One query a line, or JSON or CSV. Left out: type them.")
    ] = None,
    source: Annotated[
        Origin | None,
        typer.Option(
            "--from", help="Take the store's feedback or logged queries, or ask about its memories."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="openai:MODEL@URL", help="A language model to do the work. It is sent memories."
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help=f"The most queries to add. From the log or memories: {_SAMPLE}.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For drawing from the log or the memories.")] = 0,
    all_users: Annotated[
        bool, typer.Option("--all-users", help="The feedback or log of every user and agent not named.")
    ] = False,
    system: Annotated[
        list[str] | None,
        typer.Option(help="A system to pool from, as in eval. Repeat for several."),
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="Candidates from each system.")] = 5,
    labelled_by: Annotated[str | None, typer.Option(help="Who is labelling, for reports.")] = None,
) -> None:
    """Choose the memories that each query should return, and its answer. Every label is saved at once."""
    from mnemeter.evaluation import resolve_systems
    from mnemeter.evaluation.gold import harvest
    from mnemeter.evaluation.gold.gold_list import read_queries
    from mnemeter.evaluation.gold.labelling import GoldFile, Pool
    from mnemeter.evaluation.gold.live import open_store
    from mnemeter.evaluation.gold.model_labeller import ModelLabeller

    _check_options(source, bool(queries), bool(model), all_users, bool(labelled_by))
    scope = gold_scope(shared)
    saved = GoldFile(gold, shared.timezone, labelled_by)
    entries = read_queries(queries, scope, shared.timezone) if queries else _typed_queries(scope)
    with open_store(shared.db) as store, ExitStack() as stack:
        labeller = stack.enter_context(closing(ModelLabeller(model))) if model else None
        if source == "feedback":
            entries, unclear = harvest.from_feedback(store, scope, all_users)
            saved.add(*[entry.fields for entry in entries if entry.fields not in saved][:limit])
            if unclear:
                note(f"Queries left out, as their feedback says only what did not help: {unclear:,}")
        elif labeller and source == "memories":
            sample = harvest.from_memories(store, scope, seed)
            written = (
                labeller.write(record, entry) for record, entry in sample if record.id not in saved.memories
            )
            _save(written, saved, limit or _SAMPLE, echo=True)
        else:
            if source == "log":
                logged = harvest.from_log(store, scope, all_users, seed)
                entries, limit = (entry for entry in logged if entry.fields not in saved), limit or _SAMPLE
            pool = Pool(store, resolve_systems(system or (), embedder=shared.embedder), stack)
            choose = labeller.choose if labeller else partial(_choose, timezone=shared.timezone)
            _save(
                _chosen(entries, saved, lambda entry: choose(pool, entry, k)), saved, limit, echo=bool(model)
            )
        if labeller and labeller.unusable:
            if not saved.added:
                raise labeller.incapable()
            note(f"Skipped, as the model's reply could not be used twice: {labeller.unusable:,}")
    _print_added(gold, saved.added, shared.as_json)


def _check_options(source: str | None, queries: bool, model: bool, all_users: bool, named: bool) -> None:
    faults = {
        "Give --queries or --from, not both.": source and queries,
        "Feedback is labelled already. Leave --model out.": source == "feedback" and model,
        "--from memories needs a --model to write the questions.": source == "memories" and not model,
        "--model needs --queries, --from log or --from memories.": model and not (source or queries),
        "--all-users goes with --from feedback or --from log.": all_users and source in (None, "memories"),
        "A model's labels go under its own name. Leave --labelled-by out.": model and named,
    }
    for message, found in faults.items():
        if found:
            raise InvalidInput(message)


def gold_scope(shared: Shared) -> dict[str, str]:
    if shared.all_projects and shared.project:
        raise InvalidInput("Give --project or --all-projects, not both.")
    shared = shared.with_project_named()
    names = ("tenant", "user", "agent", "project", "max_sensitivity")
    scope = {name: value for name in names if (value := getattr(shared, name)) is not None}
    if blank := [name for name, value in scope.items() if not value.strip()]:
        raise InvalidInput(f"--{blank[0].replace('_', '-')} is blank. Give a value, or leave it out.")
    return scope


def _chosen(
    entries: Iterable["Entry"], saved: "GoldFile", choose: Callable[["Entry"], "Fields | None"]
) -> Iterator["Fields | None"]:
    with suppress(EOFError):
        for entry in entries:
            if entry.fields in saved:
                note(f"Labelled already: {preview(entry.fields.query)}")
            else:
                yield choose(entry)


def _save(rows: Iterable["Fields | None"], saved: "GoldFile", limit: int | None, *, echo: bool) -> None:
    for row in rows:
        if row and row not in saved:
            saved.add(row)
            if echo:
                note(f"{len(saved.added):>3}  {preview(row.query)}  (memories: {len(row.should_return)})")
            if len(saved.added) == limit:
                return


def _print_added(gold: Path, added: list["Fields"], as_json: bool) -> None:
    from mnemeter.evaluation.gold.origins import describe_origins, none_warning

    if any(row.made_from for row in added):
        note(f"Labels: {describe_origins(added)}.")
    if unanswered := sum(not row.should_return for row in added):
        note(f"Warning: {none_warning(unanswered, len(added))}")
    if as_json:
        print_json({"path": str(gold), "added": len(added)})
    else:
        say(f"Queries added to {gold}: {len(added)}")


def _ask(prompt: str) -> str:
    typer.echo(prompt, nl=False, err=True)
    return input().strip()


def _typed_queries(scope: dict[str, str]) -> Iterable["Entry"]:
    from mnemeter.evaluation.datasets.json_files import located
    from mnemeter.evaluation.gold.gold_list import Entry, Fields

    while query := _ask("\nQuery (blank to finish): "):
        with located("The typed query"):
            fields = Fields.model_validate({**scope, "query": query})
        yield Entry("The typed query", "typed", fields)


def _choose(pool: "Pool", entry: "Entry", k: int, *, timezone: str) -> "Fields | None":
    """None to skip. Quitting is an EOFError, as the end of input is."""
    shown: list[Record] = []
    answer = entry.fields.answer

    def show(search: str | None) -> None:
        fresh = [record for record in pool.candidates(entry, k, search) if record not in shown]
        for record in fresh:
            shown.append(record)
            note(f"{len(shown):>3}  {describe(record, preview(record.text), parse_zone(timezone))}")
        note(_KEYS if fresh else f"Nothing new was found. {_KEYS}")

    def row(records: list[Record]) -> "Fields":
        ids = tuple(record.id for record in records)
        return entry.fields.model_copy(update={"should_return": ids, "answer": answer})

    note(f"\n{one_line(entry.fields.query)}" + (f"\nAnswer: {one_line(answer)}" if answer else ""))
    show(None)
    note(_NONE)
    while (reply := _ask("> ")).lower() not in ("n", "s"):
        if reply.lower() == "q":
            raise EOFError
        if reply.startswith(("/", "=")):
            words = reply[1:].strip() or None
            answer = words if reply.startswith("=") else answer
            show(words)
        elif not (picked := _picked(reply.lower().removeprefix("v"), shown)):
            note(f"{_KEYS}. The numbers go up to {len(shown)}.")
        elif reply.lower().startswith("v"):
            note("\n\n".join(record.text for record in picked))
        else:
            return row(picked)
    return row([]) if reply.lower() == "n" else None


def _picked(reply: str, shown: list[Record]) -> list[Record]:
    """Empty unless every part of the reply is a number that was shown."""
    numbered = {str(number): record for number, record in enumerate(shown, 1)}
    parts = dict.fromkeys(re.findall(r"[^\s,]+", reply))
    return [numbered[part] for part in parts] if parts.keys() <= numbered.keys() else []
