"""`mnemeter keys create | list | revoke`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mnemeter.cli.options import AsJson, Db, Shared
from mnemeter.cli.output import note, one_line, print_json, say
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.server.auth.keys import Key


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Make, list and revoke the keys that a server accepts.", no_args_is_help=True)
    group.command("create")(create)
    group.command("list")(show)
    group.command("revoke")(revoke)
    app.add_typer(group, name="keys")


def create(
    name: Annotated[str | None, typer.Option(help="A reminder of what the key is for.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Its tenant. Left out: the default one.")] = None,
    user: Annotated[str | None, typer.Option(help="Its only user. Left out: any in the tenant.")] = None,
    agent: Annotated[list[str] | None, typer.Option(help="An agent it may use; repeatable.")] = None,
    project: Annotated[list[str] | None, typer.Option(help="A project it may use; repeatable.")] = None,
    max_sensitivity: Annotated[
        str, typer.Option(metavar="LEVEL", help="The highest it sees: public, low, medium, high or hyper.")
    ] = "hyper",
    read_only: Annotated[bool, typer.Option("--read-only", help="It cannot write.")] = False,
    shared: Annotated[
        list[str] | None,
        typer.Option(metavar="SCOPE", help="Another scope it reads, like user=team,project=x; repeatable."),
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Requests a second. Left out: no limit.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, once. From then on, servers on this store need a key."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import create_key

    scopes = [_scope(text) for text in shared or ()]
    with Shared(db=db).open(create=True) as memory:
        key, secret = create_key(
            memory,
            name=name,
            tenant=tenant,
            user=user,
            agents=agent or None,
            projects=project or None,
            max_sensitivity=max_sensitivity,
            write=not read_only,
            shared=scopes,
            rate=rate,
        )
    if as_json:
        print_json(plain(key) | {"key": secret})
    else:
        say(secret)
        note(f"{_describe(key)}\nKeep the key now: only its hash is stored.")


def show(db: Db = None, as_json: AsJson = False) -> None:
    """List the keys and their rights, revoked ones included."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import list_keys

    with Shared(db=db).open() as memory:
        keys = list_keys(memory)
    if as_json:
        print_json([plain(key) for key in keys])
    elif keys:
        say("\n".join(map(_describe, keys)))
    else:
        note("No keys; make one with `mnemeter keys create`.")


def revoke(
    id: Annotated[str, typer.Argument(help="The key's id, or the key itself.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a key. Every server refuses it from its next request."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import revoke_key

    with Shared(db=db).open() as memory:
        key = revoke_key(memory, id)
    if as_json:
        print_json(plain(key))
    else:
        say(_describe(key))


def _scope(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    scope = {name.strip(): value.strip() for name, equals, value in pairs if equals}
    if len(scope) < len(pairs):
        raise InvalidInput(f"--shared {text!r} is not a scope; write it like user=team,project=handbook.")
    return scope


def _describe(key: "Key") -> str:
    rights = key.rights
    parts = [
        key.id,
        key.name,
        "revoked" if key.revoked_at else "read-write" if rights.write else "read-only",
        f"tenant={rights.tenant or '(default)'}",
        f"user={rights.user or '(any)'}",
        rights.agents and f"agents={','.join(rights.agents)}",
        rights.projects and f"projects={','.join(rights.projects)}",
        f"up to {rights.max_sensitivity}",
        rights.shared and f"shared scopes={len(rights.shared)}",
        rights.rate and f"{rights.rate:g}/s",
    ]
    return "  ".join(one_line(str(part)) for part in parts if part)
