"""Finding credentials in text and replacing each with `[masked:KIND]`.

Every pattern starts at a literal or a word's edge and never rescans a run, so time is linear.
"""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from mnemeter.text.secret_values import NAME_STEMS, Form, Name, is_credential, is_literal, read_name

_Found = tuple[str, int, int]
"""A credential's kind, start and end."""

_MARK = re.compile(r"\[masked:([a-z_]{1,30})\]")
_TOKENS = {
    "anthropic_key": r"sk-ant-[\w-]{20,}",
    "openai_key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{32,}|[A-Za-z0-9]{32,})",
    "stripe_key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "github_token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "gitlab_token": r"glpat-[\w-]{20,}",
    "aws_key": r"A[KS]IA[A-Z0-9]{16}\b",
    "google_key": r"AIza[\w-]{35,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{24,}",
    "slack_token": r"(?:xox[abeprs]|xapp)-\d[\w-]{15,}|hooks\.slack\.com/services/[\w/]{30,}",
    "huggingface_token": r"hf_[A-Za-z0-9]{30,}",
    "mnemeter_key": r"mnm_[0-9a-f]{12}_[0-9a-f]{64}",
    "npm_token": r"npm_[A-Za-z0-9]{36,}",
    "pypi_token": r"pypi-AgE[\w-]{40,}",
    "sendgrid_key": r"SG\.[\w-]{20,30}\.[\w-]{40,}",
    "api_key": (
        r"(?:gsk_|xai-|pplx-|dop_v1_|shpat_|lin_api_|ntn_|r8_|sbp_)[A-Za-z0-9]{32,}"
        r"|(?:glsa_|tvly-|lsv2_[ps][tk]_|pcsk_|nvapi-|dckr_pat_|hvs\.|sq0(?:atp|csp)-|ATATT3|AGE-SECRET-KEY-)"
        r"(?=[\w-]{0,40}\d)[\w-]{22,}"
    ),
    "jwt": r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
}
_BREAK = r"(?:\s|\\[rn])"  # inside JSON, a line break is spelt out
# A key that was cut short has no END line, so the body is matched by its own shape.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,200}}+|[A-Za-z0-9+/=]{{16,}}+))++"
    rf"(?:(?:{_BREAK}*+[A-Za-z0-9+/=]++){{0,2}}{_BREAK}*+-----END [A-Z0-9 ]{{0,30}}-----)?"
)
_URL_PASSWORD = r"://[^\s:/@]{0,256}+:(?P<value>[^\s/?#\"]{1,256})@"
_HEADER = (
    r"(?i:\bbearer|\bauthorization\\?[\"']?: ?\\?[\"']?(?:basic|token))[ \t]{1,8}(?P<value>[\w.~+/-]{8,}+=*)"
)
_CURL_USER = r"curl [^\n]{0,200}?(?<= )(?:-u|--user)[ =][\"']?[^\s:]{1,64}:(?P<value>[^\s\"'\\]{4,}+)"
_STEM = re.compile(rf"(?:{NAME_STEMS})[a-z0-9_-]{{0,40}}+")
_NAME_LETTERS = string.ascii_letters + string.digits + "_-"
# Words that belong to a name even across a space, as in "API key" and "time to first token".
_QUALIFIER = re.compile(
    r"(?i)(?:api|access|secret|private|account|licen[cs]e|encryption|signing|auth|refresh|session|bot"
    r"|page|next|first|last|per|max) $"
)
_QUOTE = r"\\?[\"'`]"
_LINK = re.compile(
    rf"(?:(?:{_QUOTE}\]?|\*\*)?[ \t]{{0,24}}"
    r"(?:: ?[\w.\[\]| ]{2,24} (?==))?"  # a type
    r"(?P<sign>:=|=>|=(?!=)|[:：])(?:\*\*)?"
    r"|(?P<tag>>)(?=[^<\s]{1,200}</)"
    # A name and its value as two fields, as in a Kubernetes manifest.
    rf"|(?:{_QUOTE})?,?{_BREAK}{{1,24}}+(?:{_QUOTE})?value(?:{_QUOTE})?[:=]"
    rf"|(?P<loose>(?: is| was| to)?(?= )|(?:{_QUOTE},|\()(?= ?{_QUOTE})))"
    rf"[ \t]{{0,24}}(?:[bru]?(?P<quote>{_QUOTE}))?"
)
_QUOTED = {mark: re.compile(rf"[^{mark}\\\n]*+") for mark in "\"'`"}
_BARE = re.compile(r"(?:[^\s\"'\\,;&`<\u3000-\u9fff\uff00-\uffef]|&(?!&|[\w.\[\]-]{1,40}[=;]))*+")
_SETTING = re.compile(r"(?:[^\s\"'\\,;&`]|[,;&](?=[^\s\"'\\&])(?![\w.-]{1,40}=))*+")
_CALL = re.compile(r"[!*&(\[]*+[A-Za-z_$][\w.$?:]{0,100}+[(\[<]|[(\[{]")
_LONG_ENOUGH = re.compile(r"\S{6}|(?<=[\"'`]).{6}")
_LONG_VALUE = 100
# An escaped line break, as in a tool call's JSON, is an edge too.
_EDGE = r"(?:(?<![\w-])|(?<=\\[nrt]))"


def mask(text: str) -> tuple[str, tuple[str, ...]]:
    """The text without its credentials, and their kinds. Masking it again changes nothing."""
    kinds: dict[str, None] = {}
    for find in (*_rules(), _assigned):
        pieces, end = [], 0
        for kind, start, stop in find(text):
            kinds[kind] = None
            pieces += [text[end:start], f"[masked:{kind}]"]
            end = stop
        text = "".join([*pieces, text[end:]])
    return text, tuple(kinds)


def mask_json(value: Any, kinds: set[str], name: str = "") -> Any:
    """A JSON value, masked at any depth. `name` is the field that holds it; `kinds` gains what was found."""
    if isinstance(value, list):
        return [mask_json(item, kinds, name) for item in value]
    if isinstance(value, dict):
        masked: dict[str, Any] = {}
        for key, item in value.items():
            safe = mask_json(key, kinds)
            masked[f"{safe} {len(masked)}" if safe in masked else safe] = mask_json(item, kinds, key)
        return masked
    if not isinstance(value, str):
        return value
    text, found = mask(value)
    if not found and (holder := read_name(name[-80:])) and is_credential(text, holder, Form.FIELD):
        text, found = "[masked:secret]", ("secret",)
    kinds.update(found)
    return text


def masked_kinds(*values: object) -> tuple[str, ...]:
    """The kinds of the masks that stand in these texts or JSON values."""
    return tuple(sorted({kind for value in values if value for kind in _MARK.findall(str(value))}))


def _assigned(text: str) -> Iterator[_Found]:
    """The credentials that follow a name such as `password` or `resetToken`."""
    lowered, position = text.encode("ascii", "replace").lower().decode(), 0
    while stem := _STEM.search(lowered, position):
        position = stem.end()
        if not (link := _LINK.match(text, position)) or not _LONG_ENOUGH.match(text, link.end()):
            continue
        written = _name_before(text, stem.start()) + text[stem.start() : position]
        if not (name := read_name(written)):
            continue
        value, form = _value(link, written)
        if link["loose"] is not None and not written.startswith("--"):
            name = _loosely(name, written, link["loose"], value)
        if name and is_credential(value, name, form):
            position = link.end() + len(value)
            yield "secret", link.end(), position
        elif len(value) > _LONG_VALUE and not link["quote"]:  # a shorter one is searched for further names
            position = link.end() + len(value)


def _name_before(text: str, stem: int) -> str:
    before = text[max(0, stem - 40) : stem]
    start = len(before.rstrip(_NAME_LETTERS))
    if before.endswith("\\", 0, start) and before.startswith(("n", "r", "t"), start):
        return before[start + 1 :]  # an escaped line break
    qualifier = _QUALIFIER.search(before, max(0, start - 11), start)
    return before[qualifier.start() if qualifier else start :]


def _value(link: re.Match[str], name: str) -> tuple[str, Form]:
    text, start = link.string, link.end()

    def run(pattern: re.Pattern[str]) -> str:
        return match[0] if (match := pattern.match(text, start)) else ""

    if link["quote"]:
        return run(_QUOTED[link["quote"][-1]]), Form.SETTING if link["sign"] == "=" else Form.FIELD
    if link["tag"]:
        return text[start : text.index("</", start)], Form.FIELD
    if link[0] == "=" and name.isupper():
        value = run(_SETTING)
        if not re.match(r"[A-Za-z_][A-Za-z_.]{2,100}[(\[]", value) and not text.startswith(
            ",", start + len(value)
        ):
            return value.rstrip(".)"), Form.SETTING
    if _CALL.match(text, start):
        return "", Form.BARE
    value = run(_BARE).rstrip(".:)]}>")
    closed = text.startswith((",", ";", ")", " |", " ="), start + len(value))
    return value, Form.ARGUMENT if closed else Form.BARE


def _loosely(name: Name, written: str, link: str, value: str) -> Name | None:
    """What to expect where no sign assigns the value, as in "the key is …" or `setPassword("…")`."""
    if name is Name.DOUBTFUL or not re.fullmatch(r"[^/]+|[\w+/]+=*", value):
        return None
    if name is Name.PASSWORD and link in (" is", "(") and re.search(r"[A-Za-z]\d|\d[A-Za-z]", value):
        return name
    # "The token 9fceb02…" may well speak of an id.
    return None if written.lower() in ("token", "secret") and link != " is" else Name.DOUBTFUL


def _is_url_password(value: str) -> bool:
    return is_literal(value) and value.lower() not in ("password", "passwd", "pass", "pwd")


def _is_bearer(value: str) -> bool:
    return is_credential(value.rstrip("."), Name.TOKEN, Form.BARE)


def _rule(
    kind: str | None, pattern: str, is_secret: Callable[[str], bool] = bool, flags: int = 0
) -> Callable[[str], Iterator[_Found]]:
    compiled = re.compile(pattern, flags)
    part = compiled.groupindex.get("value", 0)
    return lambda text: (
        (kind or str(match.lastgroup), *match.span(part))
        for match in compiled.finditer(text)
        if is_secret(match[part])
    )


@cache
def _rules() -> list[Callable[[str], Iterator[_Found]]]:
    shapes = "|".join(f"(?P<{kind}>{shape})" for kind, shape in _TOKENS.items())
    initials = "(?=[sSrwgAyGxhmnpdelt])"  # spares most positions the alternatives
    return [
        _rule("private_key", _PRIVATE_KEY),
        _rule(None, f"{initials}{_EDGE}(?:{shapes})", flags=re.ASCII),
        _rule("url_password", _URL_PASSWORD, _is_url_password),
        _rule("url_password", _CURL_USER, _is_url_password),
        _rule("bearer_token", _HEADER, _is_bearer, re.ASCII),
    ]
