"""Build a gold list: pool what several systems return, and save each choice at once."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from mnemeter import Record
from mnemeter.evaluation.gold.gold_list import Entry, Fields, read_gold
from mnemeter.evaluation.gold.live import LiveStore
from mnemeter.evaluation.gold.snapshot import haystack_name, take_snapshot
from mnemeter.evaluation.run.trial import Trial, open_trial
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.files.objects import json_values
from mnemeter.files.spreadsheets import is_json
from mnemeter.files.text import read_text, replacing
from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.model.scope import BucketName


class GoldFile:
    """A JSONL gold list that grows. What it held before is kept as it was written."""

    def __init__(self, path: Path, timezone: str, labelled_by: str | None = None) -> None:
        self._path, self._labeller = path, {"labelled_by": labelled_by} if labelled_by else {}
        text = self._text()
        held = [entry.fields for entry in read_gold(path, {}, timezone)] if text else []
        is_jsonl = not text or (text.startswith("{") and len(list(json_values(text))) == len(held))
        if path.suffix.lower() in (".csv", ".tsv") or not is_jsonl or (text and not is_json(text)):
            raise InvalidInput(f"Labels are saved as JSONL, which {path} is not. Name a .jsonl file.")
        self._asked = set(map(_identity, held))
        self._ids = {fields.id for fields in held}
        self.memories = {id for fields in held for id in fields.should_return}
        """Those that were a label when the file was opened."""
        self.added: list[Fields] = []

    def __contains__(self, fields: Fields) -> bool:
        return _identity(fields) in self._asked

    def add(self, *rows: Fields) -> None:
        lines, rows = [], tuple(row.model_copy(update=self._labeller) for row in rows)
        for fields in rows:
            # An id that is taken would make the whole list unreadable.
            taken = {"id"} if fields.id in self._ids else set()
            row = fields.model_dump(mode="json", exclude_defaults=True, exclude=taken)
            lines.append(json.dumps({**row, "should_return": fields.should_return}, ensure_ascii=False))
            self._asked.add(_identity(fields))
            self._ids.add(fields.id)
        if lines:
            content = "\n".join([self._text(), *lines, ""]).lstrip().encode()
            with replacing(self._path) as file:
                file.write(content)
        self.added += rows

    def _text(self) -> str:
        return read_text(self._path).strip() if self._path.exists() else ""


def _identity(fields: Fields) -> object:
    return fields.bucket, fields.project, fields.question.query


class Pool:
    """The chosen systems, each fed a bucket's memories when that bucket is first asked about."""

    def __init__(self, store: LiveStore, systems: Sequence[SystemSpec], stack: ExitStack) -> None:
        self._store = store
        self._systems = [spec for spec in systems if not spec.uncut]
        self._stack = stack
        self._trials: dict[BucketName, dict[str, Trial]] = {}

    def candidates(self, entry: Entry, depth: int, search: str | None = None) -> list[Record]:
        """Each system's best `depth`, oldest first, so that the order favours no system.

        A known answer is searched for too: it finds what the query's own words miss.
        """
        texts = [search] if search else list(filter(None, (entry.fields.query, entry.fields.answer)))
        found: set[str] = set()
        for name, trial in self._trials_for(entry).items():
            with _blaming(name):
                for text in texts:
                    found.update(trial.ask(replace(entry.fields.question, text=text), depth).ranking)
        return [record for id, record in self._store.records(entry.fields.bucket).items() if id in found]

    def _trials_for(self, entry: Entry) -> dict[str, Trial]:
        bucket = entry.fields.bucket
        if bucket not in self._trials:
            if not self._store.records(bucket):
                raise InvalidInput(
                    f"{entry.place}: the store has no memories in the scope {haystack_name(bucket)}. "
                    "Check --tenant, --user and --agent."
                )
            unlabelled = replace(entry, fields=entry.fields.model_copy(update={"should_return": ()}))
            dataset = take_snapshot(self._store, [unlabelled], "labelling").dataset
            (haystack,) = dataset.haystacks()
            self._trials[bucket] = {}
            for spec in self._store.adapt(self._systems, dataset):
                with _blaming(spec.name):
                    self._trials[bucket][spec.name] = self._stack.enter_context(open_trial(spec, haystack))
        return self._trials[bucket]


@contextmanager
def _blaming(system: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # anyone's code runs here
        raise MnemeterError(
            f"{system} failed ({type(error).__name__}: {error}). The labels so far are saved."
        ) from error
