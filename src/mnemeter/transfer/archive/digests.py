"""Restating an archive's salted digests under the salt of the store that receives them."""

from __future__ import annotations

from mnemeter.learn.consolidation.lessons import lessons_of
from mnemeter.store.settings import Settings
from mnemeter.store.threads import project_codes, thread_key
from mnemeter.transfer.archive.layout import Line, to_row


class Resalter:
    """Works from the records' text, so it must see a bucket's records before its other lines."""

    def __init__(self, source_salt: bytes, target: Settings) -> None:
        self._source, self._target = target._replace(salt=source_salt), target
        self._marks: dict[int, Line] = {}
        self._names: dict[int, int] = {}
        self._lessons: dict[str, str] = {}
        self.unrecognisable = 0
        """Erased messages, whose digests cannot be restated because their text is gone."""

    def restated(self, kind: str, line: Line) -> Line:
        if self._source.salt == self._target.salt:
            return line
        if kind == "records":
            return self._record(line)
        if kind == "messages":
            return self._message(line)
        if kind == "properties":
            return line | {"name": self._lessons.get(line["name"], line["name"])}
        return line

    def _record(self, line: Line) -> Line:
        row, digest = to_row(line), self._target.digest
        if row.thread is not None:
            key = thread_key(self._target, row.thread, row.project)
            was = thread_key(self._source, row.thread, row.project)
            self._names[was.thread] = key.thread
            self._names.update(zip(project_codes(was.project), project_codes(key.project), strict=True))
            self._marks[row.seq] = {
                "content": digest(row.role, row.speaker, row.text),
                "identity": None if row.message_id is None else digest(*key, row.message_id),
                "at": digest(row.at),
            }
        for lesson in lessons_of(row) if row.type == "episodic" else ():
            parts = row.project, lesson.type, lesson.identity
            self._lessons[f"lesson:{self._source.digest(*parts)}"] = f"lesson:{digest(*parts)}"
        if row.digest is None:
            return line
        return line | {"digest": digest(row.text, row.project, row.type, row.key, row.sensitivity)}

    def _message(self, line: Line) -> Line:
        mark = self._marks.get(line["seq"], {})
        self.unrecognisable += not mark
        names = {name: self._names.get(line[name], line[name]) for name in ("thread", "project")}
        return line | names | {name: value for name, value in mark.items() if line[name] is not None}
