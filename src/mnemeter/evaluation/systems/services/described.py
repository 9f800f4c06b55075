"""A system that does what a description says."""

from __future__ import annotations

import json
import logging
import os
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.evaluation.datasets.json_files import sha256_of
from mnemeter.evaluation.systems.protocol import Rewritten, SystemSpec
from mnemeter.evaluation.systems.rivals import installed
from mnemeter.evaluation.systems.services.connections import ServiceError, over_http, over_mcp
from mnemeter.evaluation.systems.services.description import Call, Description, read_description

_log = logging.getLogger("mnemeter")
_LONGEST_MESSAGE = 600


def service_system(name: str, path: Path) -> SystemSpec:
    service, digest = read_description(path), sha256_of([path])
    # Nothing else of the file is shown, as it can hold keys.
    config = {"described by": path.name, "sha256": digest, "protocol": "MCP" if service.is_mcp else "HTTP"}
    if service.is_mcp:
        config |= installed("mcp", "mcp")
    if "word" in service.search.placeholders:
        config["search"] = "once for each word, merged by the harness"
    if service.url and not service.clear and "space" not in service.placeholders:
        _log.warning("%s has neither {space} nor clear, so earlier memories can sway its scores.", path)
    timed = ("search",) if service.wait else ("add", "search")
    return SystemSpec(service.name or name, lambda: Described(service), config, source=digest, timed=timed)


class Described:
    def __init__(self, service: Description) -> None:
        self._service = service
        self._texts: dict[str, str] = {}
        self._by_id: dict[str, list[str]] = {}
        self._by_text: dict[str, list[str]] = {}
        self._top_score: float | None = None
        with self._discreetly(), ExitStack() as stack:
            folder = stack.enter_context(TemporaryDirectory(prefix="mnemeter-", ignore_cleanup_errors=True))
            self._values = {"space": f"mnemeter{uuid.uuid4().hex[:16]}", "folder": folder}
            self._send = stack.enter_context(
                (over_mcp if service.is_mcp else over_http)(service, self._values)
            )
            self._opened = stack.pop_all()

    def add(self, items: Sequence[Item]) -> None:
        add = self._service.add
        with self._discreetly():
            for item in (item for item in items if item.text.strip()):
                fields = {name: getattr(item, name) for name in ("id", "speaker", "role", "thread")}
                reply = self._call(add, **fields, text=item.spoken_text, at=item.at and item.at.isoformat())
                own_id = self._own_id(reply) if add.gives_id else item.id
                self._texts[item.id] = item.spoken_text.strip()
                self._by_id.setdefault(own_id, []).append(item.id)
                self._by_text.setdefault(self._texts[item.id], []).append(item.id)
        time.sleep(self._service.wait)

    def search(self, query: str, k: int) -> list[str | Rewritten]:
        with self._discreetly():
            if "word" not in self._service.search.placeholders:
                return self._search(k, query=query)
            # A server that matches substrings finds nothing for a whole question.
            votes: dict[str | Rewritten, float] = defaultdict(float)
            for word in _keywords(query):
                found = dict.fromkeys(self._search(k, query=query, word=word))
                for entry in found:
                    votes[entry] += 1 / len(found)
            self._top_score = None
            return sorted(votes, key=lambda entry: -votes[entry])

    def top_score(self) -> float | None:
        return self._top_score

    def close(self) -> None:
        with self._discreetly():
            try:
                if self._service.clear:
                    self._call(self._service.clear)
            finally:
                self._opened.close()

    def _call(self, call: Call, **values: object) -> Any:
        return self._send(call, {**self._values, **values})

    def _own_id(self, reply: Any) -> str:
        add = self._service.add
        found = _pick(reply, add.id or "", "add's id")
        if add.pattern is None:
            return str(found)
        if not (match := add.pattern.search(_as_text(found))):
            raise ServiceError(f"The pattern under add finds no id in: {found!r}")
        return match[1]

    def _search(self, k: int, **words: str) -> list[str | Rewritten]:
        search = self._service.search
        results = _pick(self._call(search, k=min(k, search.max_k or k), **words), search.results, "results")
        if search.pattern:
            results = search.pattern.findall(_as_text(results))
        if not isinstance(results, list):
            raise ServiceError(
                f"Say under results where the list is, or give a pattern for prose. The reply: {results!r}"
            )
        self._top_score = (
            float(_pick(results[0], search.score, "score")) if results and search.score else None
        )
        return [entry for result in results for entry in self._entries(result)]

    def _entries(self, result: Any) -> Sequence[str | Rewritten]:
        search = self._service.search
        text = None if search.text is None else str(_pick(result, search.text, "text")).strip()
        if search.id is None and text is not None:
            return self._by_text.get(text) or [Rewritten(text, ())]
        named = _pick(result, search.id or "", "id")
        if isinstance(named, dict):
            raise ServiceError(f"Say under search's id where a result has its id. A result: {named!r}")
        sources = [one for id in (named if isinstance(named, list) else [named]) for one in self._items(id)]
        is_verbatim = text is None or {self._texts[one] for one in sources} == {text}
        return sources if is_verbatim else [Rewritten(text or "", tuple(sources))]

    def _items(self, own_id: object) -> list[str]:
        if str(own_id) not in self._by_id:
            raise ServiceError(
                f"The search returned the id {own_id!r}, which was not added. Check id under add and search, "
                "and start each haystack empty with {space}, {folder} or clear."
            )
        return self._by_id[str(own_id)]

    @contextmanager
    def _discreetly(self) -> Iterator[None]:
        """Failures go into the report, and a service may quote the key that it refused."""
        try:
            yield
        except Exception as error:
            message = str(error)
            for name in self._service.placeholders:
                if name.startswith("$") and (value := os.environ[name[1:]].strip()):
                    message = message.replace(value, name)
            raise ServiceError(message[:_LONGEST_MESSAGE]) from None


def _pick(value: Any, path: str, field: str) -> Any:
    """`path` is names and positions joined by dots, as in `data.hits.0`. An empty one is the value itself."""
    whole = value
    try:
        for step in filter(None, path.split(".")):
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise ServiceError(
            f"Nothing is at {path!r}, which the file gives as {field}, in: {whole!r}"
        ) from None
    return value


def _as_text(reply: Any) -> str:
    return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)


def _keywords(query: str) -> list[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    words = dict.fromkeys(re.findall(r"\w+", query))
    return [word for word in words if word.lower() not in STOPWORDS_EN_PLUS]
