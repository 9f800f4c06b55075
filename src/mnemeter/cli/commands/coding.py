"""Give a coding agent memory."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.inputs import read_text
from mnemeter.cli.options import Shared, given, is_missing, shared_options
from mnemeter.cli.output import note, preview, print_json, say
from mnemeter.model.errors import InvalidInput, MnemeterError

if TYPE_CHECKING:
    from mnemeter import Memory

TITLE = "Coding agents"

_PROMPT_PATIENCE, _OTHER_PATIENCE = 8, 20


@shared_options
def setup(
    shared: Shared,
    client: Annotated[str, typer.Argument(help="claude-code, codex, cursor or claude-desktop.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take mnemeter out. Memories stay.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even in a terminal.")] = False,
) -> None:
    """Register the MCP server and the hooks with a client. The store and scope options are passed on.

    \b
    claude-code     ~/.claude.json and ~/.claude/settings.json
    codex           ~/.codex/config.toml and ~/.codex/hooks.json
    cursor          ~/.cursor/mcp.json; no hooks
    claude-desktop  claude_desktop_config.json; no hooks and no project

    CLAUDE_CONFIG_DIR and CODEX_HOME move these files. Other settings stay, and so do comments in TOML.
    If a file cannot be edited safely, such as JSON with comments, none is changed.
    """
    from mnemeter.coding_agents.setup import find_client, plan

    found = find_client(client)
    changes = plan(found, None if remove else _passed_on(shared, found.has_folder))
    if shared.as_json:
        print_json({str(change.path): change.lines for change in changes})
    else:
        for change in changes:
            say("\n  ".join([f"{change.path}:", *change.lines]))
    sys.stdout.flush()  # ahead of the question
    if not changes:
        note(f"Nothing to change: {client} {'does not have mnemeter' if remove else 'is set up'}.")
    elif dry_run or not (yes or not sys.stdin.isatty() or typer.confirm("Go ahead?", True, err=True)):
        note("Nothing was changed.")
    else:
        # Planned again, since a running client may have saved its settings while we asked.
        for change in plan(found, None if remove else _passed_on(shared, found.has_folder)):
            change.write()
        note(
            f"Removed from {client}. The memories stay."
            if remove
            else f"{client} is set up. {found.next_step}"
        )


def _passed_on(shared: Shared, has_folder: bool) -> list[str]:
    """The store is always named, since a client may start the commands without the shell's variables."""
    from mnemeter.model.scope import View
    from mnemeter.store.location import resolve_location

    if find_spec("mcp") is None:
        raise InvalidInput("MCP needs an extra; run: pip install 'mnemeter[mcp]'")
    if shared.all_projects:
        raise InvalidInput("--all-projects only reads, so nothing would be remembered. Leave it out.")
    location = resolve_location(shared.db)
    if location == ":memory:":
        raise InvalidInput("A store in memory ends with each command. Give --db a file.")
    if "://" not in location:
        location = str(Path(location).expanduser().absolute())
    elif shared.db is None:
        raise InvalidInput(
            "MNEMETER_DB is a URL, which may hold a password. To write it into the client's settings, "
            'give it as --db "$MNEMETER_DB".'
        )
    scope = given(
        tenant=shared.tenant,
        user=shared.user,
        agent=shared.agent,
        project="auto" if shared.project is None and has_folder else shared.project,
        max_sensitivity=shared.max_sensitivity,
    )
    View().narrowed(**scope)
    embedder = shared.embedder or os.environ.get("MNEMETER_EMBEDDER") or None
    if embedder and os.sep in embedder and Path(embedder).is_dir():
        embedder = str(Path(embedder).absolute())
    values = given(db=location, embedder=embedder) | scope
    return [word for name, value in values.items() for word in (f"--{name.replace('_', '-')}", value)]


@shared_options
def hook(shared: Shared) -> None:
    """Answer a coding agent's event, read from standard input. Always exits 0; --project defaults to auto.

    SessionStart, also after a compaction, gets the project's instructions and documents' names, the profile,
    pins, and the last two exchanges of the previous conversation.

    UserPromptSubmit gets memories that score at least 0.2: 0.15 among 100 memories or fewer, and 0.1 with
    the hashing and none embedders. This conversation's latest 200 turns are left out until it is compacted.

    Stop, SessionEnd, PreCompact and StopFailure store the new turns, with the session's id as their thread.
    A turn that could not be stored is reported at the next prompt, and tried again after it.
    If the client keeps no transcript, each prompt is stored as it comes, with no second try.

    The project is that of CLAUDE_PROJECT_DIR, or else of the event's cwd. The hook gives up after 8 seconds
    on a prompt, and otherwise after 20 without progress.
    """
    from mnemeter.coding_agents.bookmark import Bookmark
    from mnemeter.coding_agents.hook import PROMPT, SAVING, START, Event, context_for, save_turns
    from mnemeter.store.location import resolve_location

    event = Event.parse(read_text(None))
    if shared.project is None and not shared.all_projects:
        shared = replace(shared, project="auto")
    conversation = resolve_location(shared.db), shared.tenant, shared.user, shared.agent, event.thread
    bookmark = Bookmark.load(*conversation)

    @contextmanager
    def reading() -> Iterator["Memory | None"]:
        if is_missing(shared.db):
            yield None
        else:
            with shared.open(folder=event.folder) as memory:
                yield memory

    def keep_for_next_prompt(error: BaseException) -> None:
        """Clients take any output after a turn amiss."""
        saved = Bookmark.load(*conversation)
        failed = "mnemeter could not store the last turn"
        note(f"{failed}: {_cause(error)}")
        # The cause may quote the turn, which a bookmark must not hold.
        saved.failure = f"{failed} ({type(error).__name__}). Try `mnemeter doctor`."
        saved.save()

    def save(patience: float) -> None:
        with _watched(patience, keep_for_next_prompt) as progressed:
            save_turns(event, bookmark, lambda: shared.open(create=True, folder=event.folder), progressed)

    if event.name in SAVING:
        save(_OTHER_PATIENCE)
    elif event.name in (START, PROMPT):
        answer: dict[str, object] = {"systemMessage": bookmark.failure} if bookmark.failure else {}
        bookmark.failure = ""
        with _watched(_PROMPT_PATIENCE if event.name == PROMPT else _OTHER_PATIENCE, excuse_hook):
            if context := context_for(event, bookmark, reading):
                answer["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
            if answer:
                print(json.dumps(answer), flush=True)
        if event.name == PROMPT and event.thread:
            save(_PROMPT_PATIENCE)


def excuse_hook(error: BaseException) -> None:
    """A client takes exit 2 as an order to reject the user's prompt, so a failure is only a notice."""
    notice = f"mnemeter was skipped: {_cause(error)}"
    with suppress(OSError):
        note(notice)
        print(json.dumps({"systemMessage": notice}), flush=True)


def _cause(error: BaseException) -> str:
    """An unexpected error's message may quote a memory, so only its class is told."""
    if hasattr(error, "format_message"):  # a wrong option
        return preview(error.format_message())
    return preview(str(error)) if isinstance(error, MnemeterError | OSError) else f"{type(error).__name__}."


@contextmanager
def _watched(seconds: float, report: Callable[[BaseException], None]) -> Iterator[Callable[[], None]]:
    """Reports a failure, and ends the process if that long passes with no call of what it yields."""
    alive, done = threading.Event(), False

    def watch() -> None:
        while alive.wait(seconds):
            alive.clear()
            if done:
                return
        report(
            TimeoutError(f"The store or the embedder gave no answer in {seconds} s. Try `mnemeter doctor`.")
        )
        os._exit(0)  # nothing else interrupts a wait inside SQLite

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield alive.set
    except Exception as error:
        report(error)
    finally:
        done = True
        alive.set()


COMMANDS = {"setup": setup, "hook": hook}
