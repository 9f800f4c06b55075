"""Reading a `postgresql://` location, which is libpq's URL with one more parameter, `schema`."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from mnemeter.model.errors import InvalidInput

DEFAULT_SCHEMA = "mnemeter"
MALFORMED = (
    "Cannot read the PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?schema=NAME, "
    "and percent-encode any @, /, % or space within a part."
)
# With a stray @ or /, libpq would take part of the password for the host, and quote it in errors.
_URL = re.compile(r"postgres(?:ql)?://(?P<login>[^@/]*@)?(?P<place>[^@?]*)(?:\?(?P<query>[^@]*))?", re.I)
_SCHEMA = re.compile(r"(?!pg_)[A-Za-z0-9_-]{1,63}")


@dataclass(frozen=True, slots=True)
class PostgresUrl:
    login: str = field(repr=False)
    place: str
    options: tuple[str, ...] = field(repr=False)
    schema: str

    @property
    def for_libpq(self) -> str:
        return self._joined(*self.options)

    def in_schema(self, schema: str) -> str:
        return self._joined(*self.options, f"schema={schema}")

    def __str__(self) -> str:
        """Safe to show: without the password, or options that might hold one."""
        user = self.login.removesuffix("@").partition(":")[0]
        return f"postgresql://{user}{'@' if user else ''}{self.place}?schema={self.schema}"

    def _joined(self, *options: str) -> str:
        return f"postgresql://{self.login}{self.place}{'?' if options else ''}{'&'.join(options)}"


def is_postgres(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("postgresql://", "postgres://"))


def parse_url(url: str) -> PostgresUrl:
    if not (match := _URL.fullmatch(url.strip())):
        raise InvalidInput(MALFORMED)
    options, schema = [], DEFAULT_SCHEMA
    for option in filter(None, (match["query"] or "").split("&")):
        if option.startswith("schema="):
            schema = unquote(option.removeprefix("schema="))
        else:
            options.append(option)
    if not _SCHEMA.fullmatch(schema):
        raise InvalidInput(
            "The URL's schema must be 1 to 63 letters, digits, _ or -, and not start with pg_."
        )
    return PostgresUrl(match["login"] or "", match["place"], tuple(options), schema)
