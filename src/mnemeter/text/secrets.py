"""Finding credentials in text and replacing each with `[masked:KIND]`.

Every pattern starts at a literal or a word's edge and never rescans a run, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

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
    "api_key": r"(?:gsk_|xai-|pplx-|dop_v1_|shpat_)[A-Za-z0-9]{32,}",
    "jwt": r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
}
_NAME = (
    r"(?:(?:api|access|secret|private|account)[_ -]?key|(?:api|access|auth|refresh|session|bot)[_ -]?token"
    r"|(?<![a-z])(?<!page_)(?<!next_)token|secret|password|passwd|passphrase)"
)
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
_ASSIGNMENT = (
    rf"(?i:{_NAME})\\?[\"']?[ \t]{{0,8}}(?::=|=>|[:=])[ \t]{{0,8}}(?P<quote>\\?[\"'])?"
    r"(?P<value>(?(quote)[^\"'\\\n]{6,}+|[^\s\"'\\,;&`]{6,}+))"
)
# A variable, a call, a path, a placeholder or an earlier mask.
_STAND_IN = r"\[masked:|[<{]|\$[{(]|\$[A-Z_]+$|%[(s]|[~.]?/[a-z.]+/|https?:|[A-Za-z_][\w.]*[(\[]|[*xX.•]+$"
_WORDS = r"(?:[A-Z]?[a-z]++|[A-Z]++|[_.!?*)/-])++"
# An escaped line break, as in a tool call's JSON, is an edge too.
_EDGE = r"(?:(?<![\w-])|(?<=\\[nrt]))"


def mask(text: str) -> tuple[str, tuple[str, ...]]:
    """The text without its credentials, and their kinds. Masking it again changes nothing."""
    kinds: dict[str, None] = {}
    for kind, pattern, is_secret in _rules():
        pieces, end = [], 0
        for match in pattern.finditer(text):
            part = "value" if "value" in pattern.groupindex else 0
            if is_secret(match[part]):
                name = kind or str(match.lastgroup)
                kinds[name] = None
                pieces += [text[end : match.start(part)], f"[masked:{name}]"]
                end = match.end(part)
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
    if not found and _names_secret(name) and len(text) >= 6 and _is_opaque(text):
        text, found = "[masked:secret]", ("secret",)
    kinds.update(found)
    return text


def masked_kinds(*values: object) -> tuple[str, ...]:
    """The kinds of the masks that stand in these texts or JSON values."""
    return tuple(sorted({kind for value in values if value for kind in _MARK.findall(str(value))}))


def _names_secret(name: str) -> bool:
    return re.search(rf"(?i:{_NAME}|authorization)$", name[-40:]) is not None


def _is_literal(value: str) -> bool:
    return re.match(_STAND_IN, value) is None


def _is_opaque(value: str) -> bool:
    """Whether it reads as a credential, and not as prose or a name in code."""
    if not _is_literal(value) or not value.isascii() or value.count(" ") > 1:
        return False
    if re.fullmatch(_WORDS, value.replace(" ", "_")) is None:
        return True
    capitals = sum(map(str.isupper, value)) / len(value)
    return len(value) >= 16 and value.isalpha() and (0.25 < capitals < 0.75 or len(value) >= 32)


@cache
def _rules() -> list[tuple[str | None, re.Pattern[str], Callable[[str], bool]]]:
    shapes = "|".join(f"(?P<{kind}>{shape})" for kind, shape in _TOKENS.items())
    initials = "(?=[sSrwgAyGxhmnpde])"  # spares most positions the alternatives
    return [
        ("private_key", re.compile(_PRIVATE_KEY), bool),
        (None, re.compile(f"{initials}{_EDGE}(?:{shapes})", re.ASCII), bool),
        ("url_password", re.compile(_URL_PASSWORD), _is_literal),
        ("bearer_token", re.compile(_HEADER, re.ASCII), _is_opaque),
        ("secret", re.compile(_ASSIGNMENT), _is_opaque),
    ]
