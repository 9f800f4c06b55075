"""Finding, as a record is written, the sentences in it that state something."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import dropwhile, groupby
from typing import NamedTuple

import numpy as np

from mnemeter.embedding import Encoded, Encoder
from mnemeter.embedding.local import LocalEncoder
from mnemeter.embedding.quantising import quantised
from mnemeter.standing import networks, wording
from mnemeter.standing.networks import Array
from mnemeter.store.passages import spoken
from mnemeter.store.rows import Row
from mnemeter.store.segments import STATEMENT_TYPE
from mnemeter.text.sentences import ALONE, Layout, Sentence, sentences

LASTING = 0.82
"""The chance from which a sentence is in the profile."""
_STATES = 0.5
_IMPORTANCE = np.array([1.0, 0.8, 0.6, 0.55, 0.5], "f4")  # of each of `networks.KINDS`
_LONGEST_SENTENCE = 500
_MOST_ITEMS = 12
_EDGE = 2000
"""Of a longer text, only this many characters at each end are read: its middle is a paste."""
_OF_THE_USER = re.compile(
    r"(?:the )?user(?:['’]s| is| has| cannot| can't| doesn't| (?:prefer|like|live|work|want)s) ",
    re.IGNORECASE,
)
_SELF = frozenset(("i", "im", "ive", "my", "me"))
_OURSELVES = _SELF | {"we", "weve", "our"}
_GREETING = re.compile(r"(?:(?:hi|hello|hey)(?: there)? ?)?(?:(?:im|i am|my name is|my names) \w+)?")
_POINTING = frozenset(("this", "that", "these", "it", "above", "he", "she", "him", "her", "they", "them"))
_FRAMED = Layout.AFTER_COLON | Layout.QUOTED | Layout.SET_APART


class _Found(NamedTuple):
    place: int
    """Of its row."""
    sentence: Sentence


class Reading:
    """The sentences of some rows. Their vectors are pooled from the pass that encodes the passages."""

    def __init__(self, rows: Sequence[Row], passages: Sequence[tuple[int, int, int]]) -> None:
        """Each of `passages` is a row's place, a start and an end."""
        self._rows = rows
        self._found: list[_Found] = []
        self._parts: list[list[tuple[int, int]]] = []
        self._vectors: list[Array] = []
        waiting: list[Sentence] = []
        for number, (place, start, end) in enumerate(passages):
            if not number or passages[number - 1][0] != place:
                waiting = _sentences(rows[place])[::-1]
            shift = len(spoken(rows[place].speaker, "")) - start
            self._parts.append([])
            while waiting and waiting[-1].start < end:
                self._found.append(_Found(place, sentence := waiting.pop()))
                self._parts[-1].append((sentence.start + shift, sentence.end + shift))

    def encode(self, encoder: Encoder, texts: Sequence[str], first: int) -> list[Encoded]:
        """Encode the passages from `first` on. The models know the default encoder's vectors only."""
        if not (isinstance(encoder, LocalEncoder) and encoder.kind == "tokens"):
            return encoder.encode_passages(texts)
        outputs = encoder.encode_passages(texts, self._parts[first : first + len(texts)])
        self._vectors += (one.part_vectors for one in outputs if one.part_vectors is not None)
        return outputs

    def statements(self) -> dict[int, bytes]:
        """By each row's place, its packed statements."""
        if not self._found:
            return {}
        rows = [self._rows[place] for place, _ in self._found]
        starts, ends, layouts = np.array([sentence for _, sentence in self._found]).T
        pieces = [wording.pieces(row.text[a:b]) for row, a, b in zip(rows, starts, ends, strict=True)]
        bags = [networks.bag(one) for one in pieces]
        vectors = np.concatenate(self._vectors) if self._vectors else None
        classes, states = networks.classify(bags, vectors, layouts.tolist())
        if again := self._introductions(pieces):
            alone = [ALONE] * len(again)
            apart = networks.classify(
                [bags[n] for n in again], None if vectors is None else vectors[again], alone
            )
            for own in _all_lasting([self._found[n].place for n in again], apart[0]):
                classes[np.array(again)[own]], states[np.array(again)[own]] = apart[0][own], apart[1][own]
        kinds = classes[:, -len(networks.KINDS) :]
        given = np.array([_is_given_as_lasting(row) for row in rows])
        kinds[given] /= kinds[given].sum(axis=1, keepdims=True).clip(1e-30)
        lasting = kinds.sum(axis=1) >= LASTING
        noted = np.array([row.type == "semantic" for row in rows])
        prose = (layouts & Layout.SET_APART.value == 0) & (ends - starts <= _LONGEST_SENTENCE)
        stated = lasting | ((noted | (states >= _STATES)) & (vectors is not None))
        english = np.array(list(map(networks.knows, pieces)))
        kept = np.flatnonzero(stated & ((prose & english) | given))
        if not len(kept):
            return {}

        table = np.zeros(len(kept), STATEMENT_TYPE)
        table["start"], table["kind"] = starts[kept], kinds[kept].argmax(axis=1)
        table["end"] = [self._end_with_list(number) for number in kept.tolist()]
        table["importance"] = np.rint(255 * (lasting * (kinds @ _IMPORTANCE))[kept])
        table["personal"] = [not _SELF.isdisjoint(pieces[n]) for n in kept]
        if vectors is not None:
            table["terms"] = [wording.content_terms(pieces[n]) for n in kept]
            read = [bags[n] for n in kept], vectors[kept]
            codes = networks.codes(*read)
            table["code"], table["topic"] = np.rint(127 * codes), quantised(networks.topics(*read))
            table["topic"][~english[kept]] = 0
            table["news"] = [wording.tells_of_change(pieces[n]) for n in kept]
        packed: dict[int, bytes] = {}
        for number, statement in zip(kept.tolist(), table, strict=True):
            place = self._found[number].place
            packed[place] = packed.get(place, b"") + statement.tobytes()
        return packed

    def _introductions(self, pieces: Sequence[list[str]]) -> list[int]:
        """The sentences of each text that says only "I …" and "my …", between a greeting and a request.

        The model takes such a run for role play, although nothing in it sets a role up.
        """
        found: list[int] = []
        for _, group in groupby(range(len(pieces)), lambda number: self._found[number].place):
            own = list(group)
            if len(own) < 2 or any(self._found[n].sentence.layout & _FRAMED for n in own):
                continue
            own = list(dropwhile(lambda n: _GREETING.fullmatch(" ".join(pieces[n])), own))
            if own and pieces[own[-1]][-1:] == ["?"] and _POINTING.isdisjoint(pieces[own[-1]]):
                own.pop()
            if not any(_OURSELVES.isdisjoint(pieces[n][:3]) for n in own):
                found += own
        return found

    def _end_with_list(self, number: int) -> int:
        """A line such as "Always:" means nothing without the list under it."""
        place, (start, end, layout) = self._found[number]
        if not layout & Layout.LISTED and self._rows[place].text[end - 1] not in ".!?":
            for owner, item in self._found[number + 1 : number + _MOST_ITEMS]:
                if owner != place or not item.layout & Layout.LISTED or item.end - start > _LONGEST_SENTENCE:
                    break
                end = item.end
        return end


def _all_lasting(places: Sequence[int], classes: Array) -> list[list[int]]:
    """The sentences of each text in which every one, read alone, seems to last."""
    chances = classes[:, -len(networks.KINDS) :].sum(axis=1)
    texts = (list(group) for _, group in groupby(range(len(places)), places.__getitem__))
    return [own for own in texts if chances[own].min() >= _STATES]


def _sentences(row: Row) -> list[Sentence]:
    """Only what a user says, or saves as a fact: not the words of an assistant, a tool or a document."""
    if row.type != "semantic" and (row.type, row.role) != ("episodic", "user"):
        return []
    if _is_given_as_lasting(row):
        return [Sentence(0, len(row.text), ALONE)]
    found = sentences(row.text)
    return [one for one in found if one is found[0] or one.start < _EDGE or one.end > len(row.text) - _EDGE]


def _is_given_as_lasting(row: Row) -> bool:
    """A fact drawn from a stored turn, as extraction writes them, or an agent's note on its user."""
    if row.type != "semantic" or len(row.text) > _LONGEST_SENTENCE:
        return False
    drawn = any(one.get("kind") == "event" and str(one.get("ref")).startswith("m_") for one in row.provenance)
    return drawn or bool(_OF_THE_USER.match(row.text))
