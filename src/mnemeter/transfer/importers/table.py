"""CSV and its kin, and the choice that a `role` column calls for."""

from collections.abc import Callable, Iterable, Iterator

from mnemeter.files.objects import Json, Row
from mnemeter.files.spreadsheets import table_rows
from mnemeter.transfer.importers.reading import Columns, Item, Reading
from mnemeter.transfer.importers.sources import Source

_CHAT_ROLES = {"user", "human", "assistant", "ai", "model", "system", "developer", "tool", "function"}
_JOB_TITLES = {"assistant", "model", "developer"}
_PERSON = ("speaker", "sender", "from", "author", "person", "employee", "contact", "member", "who")


def recognises(source: Source) -> bool:
    return source.kind == "csv"


def read(source: Source, reading: Reading) -> Iterator[Item]:
    columns = (*reading.settings.text_columns, *(() if reading.settings.text_column else ("role",)))
    return by_role(lambda: table_rows(source.data_lines(), source.path, columns), source, reading)


def by_role(rows: Callable[[], Iterable[Row]], source: Source, reading: Reading) -> Iterator[Columns]:
    """A file whose roles are job titles is a list of people, though some titles look like a chat's roles."""
    title: str | None = None
    for place, row in rows():
        if "role" in row and "memory" not in row:  # Mem0 notes the role that a fact came from
            if title is None and (title := _job_title(rows())):
                reading.remarks.append(f"{source.path} has the role {title!r}, so its rows are notes.")
            row = _person(row, reading.settings.text_columns) if title else row
        yield Columns(place, row)


def _job_title(rows: Iterable[Row]) -> str:
    """A role that shows the file to be no chat, or ""."""
    first, could_be_staff = "", True
    for _, row in rows:
        if isinstance(role := row.get("role"), str) and role.strip() and "memory" not in row:
            if role.strip().lower() not in _CHAT_ROLES:
                return role
            first = first or role
            could_be_staff &= role.strip().lower() in _JOB_TITLES and "name" in row
            could_be_staff &= row.keys().isdisjoint(("content", "text", "message"))
    return first if could_be_staff else ""


def _person(row: Json, text_columns: tuple[str, ...]) -> Json:
    given = {column: value for column, value in row.items() if value not in (None, "")}
    names = [column for column in given if column.endswith("name") or column in _PERSON]
    names = ["name"] if "name" in names else names
    name, role = " ".join(str(given[column]) for column in names), given.get("role")
    who = f"{name} ({role})" if name and role else name or role
    column = next((column for column in text_columns if column in given), text_columns[0])
    if not isinstance(said := given.pop(column, ""), str):
        return row
    if row.keys().isdisjoint(text_columns):  # then the other columns are all there is to say
        said = "; ".join(f"{key}: {value}" for key, value in given.items() if key not in ("role", *names))
    rest = {column: value for column, value in given.items() if column not in ("role", *_PERSON[:3])}
    return rest | {column: ": ".join(str(part) for part in (who, said) if part)}
