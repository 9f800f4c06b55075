"""Whether a value is a credential, going by the name that holds it and by how the value is spelt."""

from __future__ import annotations

import re
from enum import Enum, auto


class Name(Enum):
    """What a name leads one to expect."""

    PASSWORD = auto()  # anything that a person might choose
    SECRET = auto()  # letters mixed with digits, or a run of digits
    TOKEN = auto()  # the same, but a number is a count
    DOUBTFUL = auto()  # only a long random value is a credential


class Form(Enum):
    """How a value is written."""

    BARE = auto()  # `name: value` or `name = value`, where it could be code
    ARGUMENT = auto()  # the same, followed by the punctuation of code
    FIELD = auto()  # `name: "value"`
    SETTING = auto()  # `NAME=value` or `name = "value"`


NAME_STEMS = "key|token|secret|pass|pwd|auth|credential"
"""Every name that `read_name` accepts holds one of these."""

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_KEY_KINDS = "api|access|secret|private|account|encryption|signing|master|auth|licen[cs]e|subscription"
_SECRET_WORD = re.compile(
    r"(?P<PASSWORD>pass ?(?:word|wd|phrase)|(?<= )(?:pass|pwd)|^pwd)"
    rf"|(?P<SECRET>(?:{_KEY_KINDS}) ?key|secret|authorization|(?:api|access|auth|refresh|bot) ?token)"
    r"|(?P<TOKEN>token)"
    r"|(?P<DOUBTFUL>\b(?:(?:app|application|client|consumer|session|admin|service|shared|storage|deploy|write"
    r"|webhook|hmac|jwt|aes|ssh|role|server) ?key|auth|pass|credential))"
)
_NOT_SECRET_BEFORE = re.compile(
    r"\b(?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|resume|idempotency|cancellation"
    r"|public|pub|publishable|cache|partition|primary|foreign|sort|row|object|s 3|gpg|site|hashed) $"
)
_COUNTED_BEFORE = re.compile(
    r"\b(?:max|min|num|first|last|per|total|[beu]os|pad|unk|sep|cls|mask|stop|start|end|has|is|use|show) $"
)
_NOT_SECRET_AFTER = re.compile(
    r" (?:ids?|uuid|sid|name|type|kind|url|uri|endpoint|host|file|path|dir|arn|ref|address|hash|sha|digest"
    r"|checksum|fingerprint|version|commit|revision|prefix|pattern|regex|chars|alphabet|public|pub|alg\w*)\b"
)

# A variable, a path, a pattern or a placeholder.
_STAND_IN = re.compile(
    r"<[^<>]*>|<[a-zA-Z_-]+$|\{\{|[#$]?\{[\w.:\[\]'\"!() -]*(?:\}|$)|\$\(|\$[A-Za-z_]+\d?$|\$[A-Z0-9_]+$"
    r"|%\(|%[sd]\b|%\w+%$|\[[\w ]*\]$|(?:~|\.\.?)?/[a-z._-]+\d?/|[A-Z]:$"
    r"|[\w/-]+\.(?:py|[jt]s|json|ya?ml|txt|pem|env|md)\b|[a-z+]{2,12}://|arn:|[*xX.•#_-]+$"
)
_PATTERN_OR_CUT = re.compile(r"\[masked:|\[[^\]]{0,20}(?:a-z|A-Z|0-9)|\(\?[:P<]|\.\.\.|\*\*\*|xxxxx|XXXXX")
_MEASURE = re.compile(
    r"[~<>+$-]?\d[\d,_]*+(?:[.:/-]\d+)*+(?:e[+-]?\d+|T[\d:.]+Z?)? ?"
    r"(?i:[num]?s(?:ecs?)?|millis|(?:milli)?seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|years?|[kmg]i?b?"
    r"|bits?|bytes?|chars?|characters?|digits?|tok|tokens?|tps|px|r?em|usd|eur|[%x+ln]|-(?:bit|byte|char|digit|day)[a-z]*)?(?:/\w+)?"
    r"|0x[0-9a-fA-F]{1,8}|#[0-9a-fA-F]{6,8}|[v^~]?\d+(?:\.\d+)+(?:-[a-z]+\.?\d*)?|\d+h\d+m(?:\d+s)?"
)
# Words of programming that hold a digit.
_TECHNICAL = re.compile(
    r"(?i:(?:u?int|float|bytes|base|b|utf|sha|md|aes|rsa|[hrep]s|pkcs|ed|x|oauth|argon|pbkdf|ipv|win|latin"
    r"|secp|keccak|ripemd|blake|chacha|buffer|varchar)[_-]?(?:25519|2048|4096|509|512|384|256|255|128|64|58|32|16|12|[124578])(?:[kr]1)?(?!\d)"
    r"|(?<![a-z0-9])(?:[sv]\d|[uif](?:8|16|32|64)|ec2|k8s|i18n|2fa|auth0)(?![0-9]))|(?<=[a-z])[SV]\d(?![\da-z])"
)
_UNSPEAKABLE = re.compile(
    r"^[^aeiouy]+$|[^aeiouy]{5}|[aeiou]{4}|q[^ul]|[jvz][^aeiouys]|[^aeiounb][jx]|[hkw]z"
)
_SHORT_WORDS = re.compile(
    r"a[st]|b[ey]|db|i[dfnst]|my|no|o[fnr]|to|up|https?|ssh|ssl|tls|jw[kst]|cfg|ctx|str|pwd"
)
_VARIABLE = re.compile(r"[a-z]|p\d\d|avg|mean|min|max|faster|slower")
_HEX = re.compile(r"[0-9a-f-]+|[0-9A-F-]+")
_PLACEHOLDER = re.compile(
    r"(?i)pass|pwd|secret|token|(?<![a-z])(?:key|here|test|str|none)|your|example|sample|change|dummy|fake|null"
    r"|false|required|optional|redacted|hidden|masked|default|value|prompt|undefined|unknown|empty|abled"
)
_SHORTEST, _SHORTEST_RANDOM = 6, 16


def read_name(name: str) -> Name | None:
    """What `resetToken`, `DB_PASSWORD` or `x-api-key` holds; None for a name that holds no credential."""
    spaced = " ".join(_PIECE.findall(name)).lower()
    if re.search(r"\b(?:next|page) token$", spaced):
        return None
    found = [match for match in _SECRET_WORD.finditer(spaced) if not spaced[match.end() :][:1].isalpha()]
    if not found:
        # In a setting such as MAILGUN_KEY, the first word may be any service's name.
        plain = name.isupper() and spaced.endswith(" key") and not _NOT_SECRET_BEFORE.search(spaced[:-3])
        return (
            Name.DOUBTFUL
            if plain or re.search(r"(?:secret|credential|password|api ?key)s$", spaced)
            else None
        )
    last = found[-1]
    before, after = spaced[: last.start()], spaced[last.end() :]
    if _NOT_SECRET_AFTER.search(after) or (
        last.lastgroup != "PASSWORD" and _NOT_SECRET_BEFORE.search(before)
    ):
        return None
    if after.strip(" 0123456789") or (last.lastgroup != "PASSWORD" and _COUNTED_BEFORE.search(before)):
        return Name.DOUBTFUL
    return Name[str(last.lastgroup)]


def is_literal(value: str) -> bool:
    return _STAND_IN.match(value) is None and _PATTERN_OR_CUT.search(value) is None


def is_credential(value: str, name: Name, form: Form) -> bool:
    if len(value) < _SHORTEST or not is_literal(value) or value.count(" ") > 1:
        return False
    if value.isascii() and value.isdigit():
        if name is Name.PASSWORD or (name is Name.SECRET and not value.endswith("00")):  # round: a lifetime
            return True
        return len(value) >= (24 if name is Name.DOUBTFUL else 12)
    if not value.isascii():  # prose without spaces, unless it is a password with an accent in it
        return name is Name.PASSWORD and bool(re.fullmatch(r"(?=.*\d)[!-~\xc0-\u024f]+", value))
    if len(value) < 32 and (_MEASURE.fullmatch(value) or (name is not Name.PASSWORD and _is_formula(value))):
        return False
    if _is_random(value.rpartition(" ")[2]) and (name is Name.PASSWORD or not _is_label(value)):
        return True
    if name is Name.DOUBTFUL or (" " in value and name is not Name.PASSWORD):
        return False
    plain = _TECHNICAL.sub("_", value)
    unquoted = form in (Form.BARE, Form.ARGUMENT)
    if unquoted and _is_code(plain, name, form):
        return False
    if (name is Name.TOKEN or (name is Name.SECRET and unquoted)) and _is_label(plain):
        return False
    if re.search(r"\d", plain):
        return True
    return name is Name.PASSWORD and " " not in value and _is_chosen(value, form)


def _is_random(value: str) -> bool:
    """Long, and not mostly words that one could say."""
    value = value[:200]
    if len(value) < _SHORTEST_RANDOM:
        return False
    if _HEX.fullmatch(value) or re.search(r"(?<![a-z])(?=[a-f]*\d)[0-9a-f]{16}", value):
        return True
    pieces = _PIECE.findall(_TECHNICAL.sub("_", value))
    return sum(map(len, pieces)) >= 12 and any(map(str.isalpha, value)) and _is_jumble(pieces)


def _is_jumble(pieces: list[str]) -> bool:
    noise = [piece for piece in pieces if not _is_word(piece.lower())]
    if len(noise) >= max(3, 0.45 * len(pieces)) and sum(not piece.isdigit() for piece in noise) >= 2:
        return True
    return sum(map(len, noise)) > 0.45 * sum(map(len, pieces))


def _is_word(piece: str) -> bool:
    if _SHORT_WORDS.fullmatch(piece):
        return True
    vowels = sum(map(piece.count, "aeiouy")) / len(piece)
    return len(piece) >= 3 and (len(piece) < 14 or vowels > 0.28) and _UNSPEAKABLE.search(piece) is None


def _is_formula(value: str) -> bool:
    """Measures and short names joined by signs, as in `p95=120ms`, `1200ms->800ms` or `i+1024`."""
    parts = re.split(r"->|[=+*/|-]", value)
    measures = sum(_MEASURE.fullmatch(part) is not None and len(part) < 8 for part in parts)
    return measures > 0 and measures + sum(bool(_VARIABLE.fullmatch(part)) for part in parts) == len(parts)


def _is_label(value: str) -> bool:
    """Words and small numbers, each by itself, as in `tls-cert-2024` or `PROJ-1234`."""
    parts = re.findall(r"[^-_./:]+", value[:200])
    if len(parts) < 2 or not re.fullmatch(r"[a-z]{2,}|[A-Z][a-z]+|[A-Z]{2,6}", parts[0]):
        return False
    words = [part.lower() for part in parts if not re.fullmatch(r"\d{1,4}[a-z]?|20\d{6}", part)]
    return all(word.isalpha() and (len(word) <= 3 or _is_word(word)) for word in words)


def _is_code(value: str, name: Name, form: Form) -> bool:
    """An attribute, an expression, or a name such as `Secp256k1Key` or `token2`."""
    if re.fullmatch(r"[*&!]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::|\|)[A-Za-z_$][\w$]*)+!?", value):
        return name is not Name.PASSWORD or not re.search(r"\d\d!?$", value)
    if not re.fullmatch(r"[*&]*[A-Za-z_]\w*", value) or re.search(r"\d\d$|\d[a-z]+\d", value):
        return False
    words = [piece for piece in _PIECE.findall(value) if not piece.isdigit()]
    if not all(_is_word(word.lower()) for word in words) or re.search(r"\d[a-z]", value):
        return False
    if form is Form.ARGUMENT:
        return len(words) > 1 or bool(_PLACEHOLDER.search(value))
    return name is not Name.PASSWORD and (len(words) > 1 or bool(_PLACEHOLDER.search(value)))


def _is_chosen(value: str, form: Form) -> bool:
    """A password without a digit: symbols, random letters, or plain words where no prose would stand."""
    if re.search(r"[A-Za-z][!@#$%^&*+=?~]+[A-Za-z]|[A-Za-z][@#$%^&]", value):
        return True
    if _PLACEHOLDER.search(value):
        return False
    if value.isalpha() and len(pieces := _PIECE.findall(value)) >= 3 and _is_jumble(pieces):
        return True
    if form is Form.SETTING:
        return re.fullmatch(r"[A-Za-z][a-z!-]+", value) is not None
    return re.fullmatch(r"[a-z]{3,}(?:-[a-z]{3,}){3,}", value) is not None
