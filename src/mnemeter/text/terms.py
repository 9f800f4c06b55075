"""Text in any script as index terms. Records and queries go through the same steps."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Iterator
from zlib import crc32

import Stemmer

from mnemeter.text.marks import break_mark_runs
from mnemeter.text.word_cache import word_cache

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: written without spaces, or with particles attached.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
)
# \w leaves out combining marks, which would split Indic and vowelled Semitic words.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_PICTURES = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+(?:\+\+|#(?!\w))?|[{_PICTURES}]")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|#(?!\w))?")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_COMPOUND = re.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_./\\:#@]++[a-z0-9]++)+")
_CODE_LIKE = re.compile(r"[0-9_./\\:@]")
_LONGEST_COMPOUND = 300
_CAMEL_CASE = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{0,60}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z0-9]{3,60}(?![A-Za-z0-9])"
)
_HUMP = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
# Letters that Unicode does not take apart into a plain one and an accent.
_PLAIN = dict(zip("łøđðħıŧæœþ", [*"loddhit", "ae", "oe", "th"], strict=True))
_STROKED, _UNSTROKED = re.compile(f"[{''.join(_PLAIN)}]"), str.maketrans(_PLAIN)


class _PerThread(threading.local):
    """A stemmer is not safe to share, and a lock around one could be inherited, held, by a fork."""

    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)


_own = _PerThread()


def fold(text: str) -> str:
    """Without differences of case, width or accent."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", break_mark_runs(text)).casefold())
    return unicodedata.normalize("NFC", bare)


def words(folded: str) -> list[str]:
    """Words; unspaced scripts give each character and each pair of characters."""
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    found: list[str] = []
    for match in _WORD.finditer(folded):
        run = match.group()
        if match.group(1):
            found += run
            found += (run[start : start + 2] for start in range(len(run) - 1))
        else:
            found.append(run)
    return found


def is_unspaced(character: str) -> bool:
    return not character.isascii() and bool((match := _WORD.match(character)) and match[1])


def name_words(name: str) -> set[str]:
    """The words by which a question can name a speaker. One letter or character is too little."""
    return {word for word in words(fold(name)) if len(word) > 1}


def compounds(folded: str) -> Iterator[str]:
    """Ticket numbers, versions, paths and the like, whole, so that they match exactly."""
    for compound in _COMPOUND.findall(folded):
        if len(compound) <= _LONGEST_COMPOUND and _CODE_LIKE.search(compound):
            yield compound.replace("\\", "/")


def respelt(text: str) -> list[str]:
    """The other ways to type its words: `getUserById` in parts, and `Łódź` without its stroke."""
    found = [part.lower() for word in _CAMEL_CASE.findall(text) for part in _HUMP.findall(word)]
    if not text.isascii() and _STROKED.search(folded := fold(text)):
        found += (word.translate(_UNSTROKED) for word in words(folded) if _STROKED.search(word))
    return found


@word_cache
def term(word: str) -> int:
    """A word's stem as a 32-bit number."""
    if word.isalpha() and len(word) < 40:
        word = _own.stemmer.stemWord(word)
    return crc32(word.encode())


def index_terms(text: str) -> list[int]:
    folded = fold(text)
    found = words(folded) + respelt(text)
    for compound in compounds(folded):
        found.append(compound)
        if "/" in compound:
            # People ask for a path by its tail, or for a ticket that a link holds.
            steps = compound.split("/")
            found += ("/".join(steps[start:]) for start in range(1, len(steps) - 1))
            found += (step for step in steps if not step.isalnum())
        if ":" in compound:
            found += (piece for piece in compound.split(":") if not piece.isalnum())
    return [term(word) for word in found]
