"""A bucket of any size: real LoCoMo conversations among LoCoMo-sized filler made of BEAM's sentences."""

import random
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import chain, count, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder
from mnemeter.engine import Engine
from mnemeter.evaluation import load_dataset
from mnemeter.model.scope import View
from mnemeter.model.times import to_micros
from mnemeter.store.buckets import lock_bucket
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.write.indexing import encode_rows, store_rows

USER = "bench"
OTHER_BUCKET_TURNS = 48

_THREAD_TURNS = 24
_TURNS_A_WRITE = 16_384
_NOISE = 24  # on a scale to 127; leaves a copy at a cosine of about 0.95 from its model
_SENTENCE = re.compile(r"(?<![^\s])[A-Z][^.!?\n`*#{}|]{15,160}[.!?]")
_SPEAKERS = (
    "Ada",
    "Bruno",
    "Chidi",
    "Dana",
    "Emre",
    "Farah",
    "Goran",
    "Hana",
    "Ivo",
    "Kaito",
    "Lena",
    "Omar",
)
_FIRST_DAY = datetime(2022, 1, 1, tzinfo=UTC)  # filler covers the years of the real conversations
_MINUTES = 2 * 365 * 24 * 60


class Turn(NamedTuple):
    id: str
    text: str
    speaker: str | None
    thread: str
    at: datetime

    @property
    def spoken(self) -> str:
        return f"{self.speaker}: {self.text}"

    def message(self) -> dict[str, Any]:
        return {"id": self.id, "role": "user", "name": self.speaker, "content": self.text, "at": self.at}


class Question(NamedTuple):
    text: str
    evidence: frozenset[str]


Indexed = tuple[Turn, Sequence[Passage]]


@dataclass
class Corpus:
    data: Path
    folder: Path
    encode: int
    """How many filler turns are really encoded; the rest are copies of those."""
    conversations: int | None = None

    @cached_property
    def _locomo(self) -> tuple[list[Turn], list[Question]]:
        turns, questions = list[Turn](), list[Question]()
        dataset = load_dataset(self.data / "locomo" / "locomo-dev.json")
        for number, haystack in enumerate(islice(dataset.haystacks(), self.conversations)):
            turns += (
                Turn(f"{number}/{i.id}", i.text, i.speaker, f"{number}/{i.thread}", i.at or _FIRST_DAY)
                for i in haystack.items
            )
            questions += (
                Question(question.text, frozenset(f"{number}/{id}" for id in question.relevant))
                for question in haystack.questions
            )
        return turns, questions

    @property
    def real_turns(self) -> list[Turn]:
        return self._locomo[0]

    def questions(self, most: int) -> list[Question]:
        """The same sample on every run."""
        questions = self._locomo[1]
        return random.Random(0).sample(questions, min(most, len(questions)))

    @cached_property
    def _sentences(self) -> list[str]:
        texts = (item.text for chat in load_dataset(self.data / "beam").haystacks() for item in chat.items)
        return sorted({sentence for text in texts for sentence in _SENTENCE.findall(text)})

    def fillers(self) -> Iterator[Turn]:
        """Distinct turns without end, each as near as sentences allow to the length of a real one."""
        chance, seen = random.Random(1), set[str]()
        for thread, start in _filler_threads("filler", chance):
            pair = chance.sample(_SPEAKERS, 2)
            for place in range(_THREAD_TURNS):
                length, text = len(chance.choice(self.real_turns).text), chance.choice(self._sentences)
                while len(text) < length - 40 or text in seen:
                    text += " " + chance.choice(self._sentences)
                seen.add(text)
                yield Turn(
                    f"{thread}/{place}", text, pair[place % 2], thread, start + timedelta(minutes=place)
                )

    def turns(self, size: int) -> list[Turn]:
        """Turns to be written through a public API: the real ones, then filler."""
        real = self.real_turns[:size]
        return real + list(islice(self.fillers(), size - len(real)))

    @cached_property
    def _indexed_real(self) -> list[Indexed]:
        return _encoded(self.real_turns)

    @cached_property
    def _indexed_fillers(self) -> list[Indexed]:
        return _encoded(list(islice(self.fillers(), self.encode)))

    def _copies(self) -> Iterator[Indexed]:
        """Encoded fillers again: words shuffled, vector perturbed, terms and token signs kept."""
        chance, numbers = random.Random(2), np.random.default_rng(2)
        models = [(turn, passages[0]) for turn, passages in self._indexed_fillers if len(passages) == 1]
        vectors = np.array([np.frombuffer(passage.vector, np.int8) for _, passage in models], np.int16)
        for thread, start in _filler_threads("copy", chance):
            chosen = numbers.integers(len(models), size=_THREAD_TURNS)
            noise = numbers.integers(-_NOISE, _NOISE + 1, (_THREAD_TURNS, vectors.shape[1]), np.int16)
            perturbed = (vectors[chosen] + noise).clip(-127, 127).astype(np.int8)
            for place, model in enumerate(chosen.tolist()):
                turn, passage = models[model]
                text = " ".join(sorted(turn.text.split(" "), key=lambda _: chance.random()))
                copy = Turn(f"{thread}/{place}", text, turn.speaker, thread, start + timedelta(minutes=place))
                yield copy, [passage._replace(vector=perturbed[place].tobytes())]

    def indexed(self, size: int) -> Iterator[Indexed]:
        """`size` turns, with the real conversations' sessions spread evenly among the filler."""
        real = self._indexed_real
        if size < len(real):
            raise SystemExit(f"{size} turns cannot hold the {len(real)} real ones. Lower --conversations.")
        filler = chain(self._indexed_fillers, self._copies())
        sessions = [list(group) for _, group in groupby(real, lambda entry: entry[0].thread)]
        gap = (size - len(real)) // len(sessions) // _THREAD_TURNS * _THREAD_TURNS
        for session in sessions:
            yield from islice(filler, gap)
            yield from session
        yield from islice(filler, size - len(real) - gap * len(sessions))

    def method(self, size: int) -> str:
        real = len(self.real_turns)
        encoded = min(self.encode, size - real)
        line = f"{size:,} turns: {real:,} from LoCoMo and {encoded:,} of BEAM sentences, really encoded"
        if copies := size - real - encoded:
            line += (
                f"; {copies:,} are those fillers with their words shuffled, reusing their terms, "
                "token signs and perturbed vectors"
            )
        return line

    def store(self, size: int, other_buckets: int = 0) -> Path:
        """The path of a store whose bucket `USER` holds `size` turns. Built once, then reused."""
        name = f"{size}-turns-{len(self.real_turns)}-real-{self.encode}-encoded-{other_buckets}-others"
        path = self.folder / f"{name}.db"
        if path.exists():
            return path
        print(f"Building {path}", file=sys.stderr)
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.folder) as scratch:  # an interrupted build leaves no store
            draft = Path(scratch, path.name)
            if other_buckets:
                shutil.copyfile(self.store(size), draft)
                copies = self._copies()
                _write(
                    draft, ((other_user(n), islice(copies, OTHER_BUCKET_TURNS)) for n in range(other_buckets))
                )
            else:
                _write(draft, [(USER, self.indexed(size))])
            draft.replace(path)
        return path


def other_user(number: int) -> str:
    return f"other-{number}"


def _filler_threads(prefix: str, chance: random.Random) -> Iterator[tuple[str, datetime]]:
    for number in count():
        yield f"{prefix}-{number}", _FIRST_DAY + timedelta(minutes=chance.randrange(_MINUTES))


def _row(turn: Turn) -> Row:
    return Row(
        text=turn.text,
        type="episodic",
        project="",
        at=to_micros(turn.at, "A turn's time"),
        thread=turn.thread,
        role="user",
        speaker=turn.speaker,
        message_id=turn.id,
    )


def _encoded(turns: Sequence[Turn]) -> list[Indexed]:
    print(f"Encoding {len(turns):,} turns", file=sys.stderr)
    passages = encode_rows(load_encoder(DEFAULT_EMBEDDER), [_row(turn) for turn in turns])
    return list(zip(turns, passages, strict=True))


def _chained(entries: Iterable[Indexed]) -> Iterator[tuple[Row, Sequence[Passage]]]:
    """Rows for an empty bucket, linked as `add_messages` links them; each thread is one session."""
    last = None
    for seq, (turn, passages) in enumerate(entries):
        row = _row(turn)
        row.seq = row.session = seq
        if last and last.thread == row.thread:
            row.previous, row.session = last.seq, last.session
        yield row, passages
        last = row


def _write(path: Path, buckets: Iterable[tuple[str, Iterable[Indexed]]]) -> None:
    engine = Engine(path, DEFAULT_EMBEDDER, None)
    encoder = engine.encoder()
    with closing(engine.database):
        for user, entries in buckets:
            chained = _chained(entries)
            while batch := list(islice(chained, _TURNS_A_WRITE)):
                rows, passages = zip(*batch, strict=True)
                with engine.database.write() as session:
                    bucket = lock_bucket(session, View(user=user).bucket)
                    store_rows(session, bucket, encoder, rows, passages, engine.now())
