"""The options that commands share, and how their values are read.

Decorate a command with `shared_options` to give it the store and scope options.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mnemeter.model.errors import InvalidInput, StoreError

if TYPE_CHECKING:
    from mnemeter import Memory

Db = Annotated[
    str | None,
    typer.Option(
        metavar="LOCATION",
        help="The store, or a server's address. Default: MNEMETER_DB, then a file in your data folder.",
    ),
]
EmbedderName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="default, multilingual, hashing, none, openai:MODEL, sentence-transformers:MODEL, a hub name or "
        "a folder. "
        "Default: MNEMETER_EMBEDDER, then the store's own.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Sensitivity = Annotated[str, typer.Option(metavar="LEVEL", help="public, low, medium, high or hyper.")]
Tags = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A tag. Repeatable.")]
Meta = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata. Repeatable.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="When it happened. Default: now.")]
Thread = Annotated[str | None, typer.Option(help="The thread that it belongs to.")]
Types = Annotated[
    list[str] | None, typer.Option("--type", metavar="TYPE", help="Only this type. Repeatable.")
]
Budget = Annotated[int, typer.Option(metavar="TOKENS", help="The most tokens that the context may take.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The memory.")]

_PAIR = re.compile(r"(?P<key>[^<>=!]*[^<>=!\s])\s*(?P<operator>>=|<=|=(?!=))\s*(?P<value>.*)", re.DOTALL)
_OPERATORS = {">=": "gte", "<=": "lte"}
_SCOPE_FIELDS = ("tenant", "user", "agent", "project", "max_sensitivity")


@dataclass(frozen=True, slots=True)
class Shared:
    db: Db = None
    embedder: EmbedderName = None
    tenant: Annotated[str | None, typer.Option(help="The tenant. Left out: the default one.")] = None
    user: Annotated[str | None, typer.Option(help="The user. Left out: the default one.")] = None
    agent: Annotated[str | None, typer.Option(help="The agent. Left out: the default one.")] = None
    project: Annotated[
        str | None, typer.Option(help="The project, or auto for this repository's. Left out: no project.")
    ] = None
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Read from every project.")] = False
    max_sensitivity: Annotated[
        str | None,
        typer.Option(metavar="LEVEL", help="The highest to see: public, low, medium, high or hyper."),
    ] = None
    timezone: Annotated[
        str,
        typer.Option(metavar="ZONE", help="For times with no offset: a name like Europe/Paris, or local."),
    ] = "UTC"
    as_json: AsJson = False

    @contextmanager
    def open(
        self, *, create: bool = False, extractor: str | None = None, folder: Path | None = None
    ) -> Iterator["Memory"]:
        """The store, narrowed to the scope that the options name."""
        import mnemeter
        from mnemeter.integrations.workspace import AUTO, find_workspace, project_view
        from mnemeter.store.location import is_server, resolve_location

        scope: dict[str, Any] = given(**{name: getattr(self, name) for name in _SCOPE_FIELDS})
        if self.all_projects:
            if self.project is not None:
                raise InvalidInput("Give --project or --all-projects, not both.")
            scope["project"] = mnemeter.ALL
        if not create and not is_server(resolve_location(self.db)):
            require_store(self.db)
        with mnemeter.Memory(self.db, embedder=self.embedder, extractor=extractor) as memory:
            if self.project == AUTO:
                owner = memory.scope(**given(tenant=self.tenant, user=self.user, agent=self.agent))
                view = project_view(owner, find_workspace(folder or Path.cwd()), writing=create)
                yield view.scope(**given(max_sensitivity=self.max_sensitivity))
            else:
                yield memory.scope(**scope)

    def with_project_named(self, *, writing: bool = False) -> "Shared":
        """With the project that `auto` stands for, in a command that does not go through `open`."""
        from mnemeter.api.hosting import view_of
        from mnemeter.integrations.workspace import AUTO, find_workspace, project_name

        if self.project != AUTO:
            return self
        try:
            with self.open(create=writing) as memory:
                return replace(self, project=view_of(memory).project)
        except StoreError:  # there is no store yet, or the command itself will say what is wrong
            return replace(self, project=project_name(find_workspace(Path.cwd()), {}))


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's first parameter, a `Shared`, with the options that fill it."""
    shared = inspect.signature(Shared).parameters
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]

    def with_options(**values: Any) -> None:
        options = Shared(**{name: values.pop(name) for name in shared})
        command(options, **values)

    with_options.__doc__ = command.__doc__
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def given(**values: Any) -> dict[str, Any]:
    """Only the options that were typed, so that the library's defaults apply to the rest."""
    return {name: value for name, value in values.items() if value not in (None, [])}


def require_store(db: str | None) -> None:
    """A mistyped path must not become a new, empty store."""
    from mnemeter.store.location import require_database, resolve_location

    location = resolve_location(db)
    require_database(location)
    if is_missing(location):
        raise StoreError(f"There is no store at {location}. Check --db; `mnemeter remember` creates one.")


def is_missing(db: str | None) -> bool:
    """Whether it names a file that is not there."""
    from mnemeter.store.location import resolve_location

    location = resolve_location(db)
    try:
        return location != ":memory:" and "://" not in location and not Path(location).expanduser().exists()
    except RuntimeError:  # ~ followed by no known user
        return True


def parse_json(text: str | None, name: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not JSON ({error}); check its quotes and brackets.") from None


def parse_metadata(pairs: list[str] | None) -> dict[str, Any] | None:
    metadata = {}
    for pair in pairs or ():
        key, operator, value = _split(pair)
        if operator != "=" or key in metadata:
            raise InvalidInput(f"--meta takes KEY=VALUE, each key once; not {pair!r}.")
        metadata[key] = value
    return metadata or None


def parse_where(conditions: list[str] | None) -> dict[str, Any] | None:
    """Several values for one key mean any of them."""
    where: dict[str, dict[str, Any]] = {}
    for condition in conditions or ():
        key, operator, value = _split(condition)
        tests = where.setdefault(key, {})
        if operator == "=":
            tests.setdefault("in", []).append(value)
        elif tests.setdefault(_OPERATORS[operator], value) != value:
            raise InvalidInput(f"--where has two values for {key}{operator}. Give one.")
    return where or None


def _split(pair: str) -> tuple[str, str, Any]:
    match = _PAIR.fullmatch(pair.strip())
    if not match:
        raise InvalidInput(f"Cannot read {pair!r}. Write KEY=VALUE; --where also takes KEY>=N and KEY<=N.")
    return match["key"], match["operator"], _json_or_text(match["value"])


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = json.loads(text, parse_constant=str)
        # 3.10 and 1e5 would come back spelled otherwise, and are more likely a version or an id.
        if not isinstance(value, float) or repr(value) == text:
            return value
    return text
