"""The façade: opening a store and narrowing views of it. The verbs are in `mnemeter.api.verbs`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

from mnemeter.api.verbs.catalogue import Verb, catalogue
from mnemeter.api.verbs.improving import Improving
from mnemeter.api.verbs.learning import Extracting, Learning, Salience
from mnemeter.api.verbs.prompting import Prompting
from mnemeter.api.verbs.reading import Reading
from mnemeter.api.verbs.relating import Graph
from mnemeter.api.verbs.revising import Revising
from mnemeter.api.verbs.writing import Writing
from mnemeter.embedding import Embedder
from mnemeter.engine import Clock, Engine, Extractor
from mnemeter.model import checks, forks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.names import NameWarnings
from mnemeter.model.scope import UNSET, AllProjects, Sensitivity, Unset, View
from mnemeter.recall.index.cache import IndexCache
from mnemeter.store.location import Location, is_server, require_database, resolve_location
from mnemeter.write import reindexing

if TYPE_CHECKING:
    from mnemeter.api.client.calling import Client


class Scoped:
    """A store, or a view of it. `Memory` and `AsyncMemory` narrow alike."""

    def __init__(self) -> None:
        self._view = View()
        self._owns_store = True
        self._family = object()  # the same in a store and all its views
        self._names = NameWarnings()

    def scope(
        self,
        *,
        tenant: str | Unset = UNSET,
        user: str | Unset = UNSET,
        agent: str | Unset = UNSET,
        project: str | AllProjects | Unset = UNSET,
        max_sensitivity: Sensitivity | str | Unset = UNSET,
        also: Self | Iterable[Self] = (),
    ) -> Self:
        """A narrower view of the same store. `also` adds other views, for reading only."""
        others = [also] if isinstance(also, Scoped) else checks.items(also, "also", limits.SHARED_VIEWS)
        if not all(isinstance(other, Scoped) and other._family is self._family for other in others):
            raise InvalidInput("also takes views of this same Memory; make them with its scope().")
        return self._viewing(
            self._view.narrowed(
                tenant=tenant,
                user=user,
                agent=agent,
                project=project,
                max_sensitivity=max_sensitivity,
                also=tuple(other._view for other in others),
            )
        )

    def _viewing(self, view: View) -> Self:
        self._names.check(view)
        viewer = copy.copy(self)
        viewer._owns_store = False
        viewer._view = view
        return viewer


class Memory(Scoped, Writing, Reading, Revising, Salience, Learning, Extracting, Graph, Prompting, Improving):
    """A store of memories, here or on a server, or a scoped view of one. Safe to share between threads.

    - `location` is a SQLite file, a `postgresql://` URL or a server's address. The default is
      `MNEMETER_DB`, then a file in your data folder.
    - `api_key` is for a server, and `encryption_key` for an encrypted SQLite file.
    - `embedder` is a name or an object. The default is `MNEMETER_EMBEDDER`, then the store's own.
    - `extractor` is a language model for `extract`. The default is `MNEMETER_EXTRACTOR`.
    - `clock` is a function that returns an aware `datetime`.
    - `count_recalls=False` keeps recalls out of the metrics and the log.
    - `mask_credentials=False` stores credentials as they are.
    """

    _client: Client | None = None

    def __init__(
        self,
        location: Location = None,
        *,
        api_key: str | None = None,
        embedder: str | Embedder | None = None,
        clock: Clock | None = None,
        count_recalls: bool = True,
        extractor: str | Extractor | None = None,
        mask_credentials: bool = True,
        encryption_key: str | None = None,
    ) -> None:
        super().__init__()
        self._location = resolve_location(location)
        if is_server(self._location):
            _refuse_engine_options(embedder, clock, count_recalls)
            if mask_credentials is not True:
                raise InvalidInput("The server masks credentials for all clients; drop mask_credentials.")
            if encryption_key is not None:
                raise InvalidInput(
                    "The server holds the encryption key; set it there, and leave it out here."
                )
            if extractor is not None:
                raise InvalidInput("The server does the extracting; leave extractor out and set it there.")
            with forks.held_off():
                from mnemeter.api.client.calling import Client

                self._client = Client(self._location, api_key, VERBS)
        elif api_key is not None:
            raise InvalidInput("api_key is for a server; give an http:// or https:// location, or no key.")
        else:
            self._engine = Engine(
                location, embedder, clock, count_recalls, extractor, mask_credentials, encryption_key
            )
            self._indexes = IndexCache()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "_engine":  # a client has none
                require_database(self._location)
            return object.__getattribute__(self, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store and all its views. Closing a view does nothing."""
        if not self._owns_store:
            return
        if self._client is not None:
            self._client.close()
        else:
            self._engine.close()
            self._indexes.clear()


def _refuse_engine_options(embedder: object, clock: object, count_recalls: bool) -> None:
    if embedder is not None:
        raise InvalidInput(
            "The server does the encoding; leave embedder out and give it to `mnemeter serve`."
        )
    if clock is not None:
        raise InvalidInput("The server keeps the time; leave clock out, and date a memory with at.")
    if count_recalls is not True:
        raise InvalidInput("The server counts recalls for all its clients; leave count_recalls out.")


def _here_or_on_server(verb: Verb) -> Callable[..., Any]:
    here = getattr(Memory, verb.name)

    @wraps(here)
    def method(self: Memory, /, *args: Any, **kwargs: Any) -> Any:
        if self._client is None:
            return here(self, *args, **kwargs)
        return self._client.call(verb, self._view, args, kwargs)

    return method


VERBS = catalogue(Memory)

for _verb in VERBS.values():
    setattr(Memory, _verb.name, _here_or_on_server(_verb))


def reindex(
    location: Location = None,
    embedder: str | Embedder | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
    encryption_key: str | None = None,
) -> int:
    """Encode a store anew, with `embedder` or else its own, and return the number of records.

    The store stays usable meanwhile, and an interrupted run resumes. `progress` gets (done, total).
    """
    return reindexing.reindex(location, embedder, progress, encryption_key)
