"""`mnemeter erase`."""

from dataclasses import replace
from typing import Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import print_json, say
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("erase")(erase)


@shared_options
def erase(
    shared: Shared,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The memories to erase.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All of --project; without one, all of this user and agent.")
    ] = False,
    thread: Annotated[str | None, typer.Option(help="One conversation.")] = None,
    sources: Annotated[bool, typer.Option("--sources", help="With ids: also the turns they cite.")] = False,
    whole_user: Annotated[
        bool, typer.Option("--whole-user", help="All of --user, in every agent and project.")
    ] = False,
) -> None:
    """Erase memories for good, with their revisions and what derives only from them."""
    if [bool(ids), everything or thread is not None, whole_user].count(True) != 1:
        raise InvalidInput("Say what to erase in one way: ids, --thread NAME, --all or --whole-user.")
    if sources and not ids:
        raise InvalidInput("--sources goes with ids; give some, or leave it out.")
    if whole_user:
        count = _erase_user(shared)
    else:
        with shared.open() as memory:
            count = memory.erase(ids, sources=sources) if ids else memory.erase_all(thread=thread)
    if shared.as_json:
        print_json({"erased": count})
    else:
        say(f"Erased {count} {'memory' if count == 1 else 'memories'}.")


def _erase_user(shared: Shared) -> int:
    if shared.user is None or (shared.agent, shared.project, shared.max_sensitivity) != (None, None, None):
        raise InvalidInput(
            "--whole-user erases all that one user has. Give --user, and leave out --agent, --project "
            "and --max-sensitivity; to erase less, use --all."
        )
    with replace(shared, user=None, all_projects=False).open() as memory:
        return memory.erase_user(shared.user)
