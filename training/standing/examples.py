"""The training files as examples, encoded as the engine would encode them. README.md gives the formats."""

import pickle
import random
import re
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from mnemeter.embedding import load_encoder
from mnemeter.text.sentences import Layout, sentences

FOLDER = Path(__file__).parent
KINDS = {"c": "constraint", "i": "instruction", "p": "preference", "s": "circumstance", "f": "person"}
_MARKED = re.compile(r"\{([cipsf])\|(.*?)\}")
_FILLINGS = 6
_SPEAKERS = ("Ada", "Bruno", "Chidi", "Dana", "Emre", "Farah", "Goran", "Hana")
_ASIDES = (
    "Also, ",
    "also ",
    "By the way, ",
    "btw ",
    "Oh, and ",
    "FYI ",
    "P.S. ",
    "Unrelated, but ",
    "Note: ",
)
BYSTANDERS = ("request", "passing", "chatter", "other")


@dataclass
class Turn:
    text: str
    spans: list[tuple[int, int]]
    layouts: list[int]
    labels: list[str]
    source: str
    """The line that it was made from. Turns of one source stay on one side of a split."""
    vectors: np.ndarray | None = None

    def sentence(self, place: int) -> str:
        return self.text[slice(*self.spans[place])]


@dataclass
class Group:
    name: str
    lines: dict[str, list[str]] = field(default_factory=lambda: {mark: [] for mark in "VQORB"})
    frames: str = ""

    @property
    def source(self) -> str:
        """Groups of one source stay on one side of a split."""
        return self.frames or self.lines["O"][0]


def _lines(pattern: str) -> list[str]:
    texts = (path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob(pattern)))
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]


def labelled(pattern: str) -> list[tuple[str, str, str]]:
    """Label, sentence, and a request that it bears on or ""."""
    found, label = [], ""
    for line in _lines(pattern):
        if re.fullmatch(r"# [a-z]+", line):
            label = line[2:]
        else:
            text, _, request = line.partition(" | ") if label in KINDS.values() else (line, "", "")
            found.append((label, text, request))
    return found


def groups() -> list[Group]:
    return _groups("changes-*.txt") + [one for frames in _groups("frames-*.txt") for one in _filled(frames)]


def _filled(frames: Group) -> list[Group]:
    chance, values = random.Random(frames.source), frames.lines["V"][0].split("; ")
    made = []
    # Dealt in turn, so that every line is used.
    decks = {mark: cycle(chance.sample(lines, len(lines))) for mark, lines in frames.lines.items()}
    for _ in range(_FILLINGS):
        first, old, new = chance.sample(values, 3) if len(values) > 2 else ("", *chance.sample(values, 2))
        lines = {
            mark: [
                line.replace("{a}", old).replace("{b}", new)
                for line in islice(decks[mark], min(count, len(frames.lines[mark])))
            ]
            for mark, count in (("Q", 1), ("O", 3), ("R", 6), ("B", 5))
        }
        if first and (news := [line for line in frames.lines["R"] if "{b}" in line]):  # news grows old too
            lines["O"] += [one.replace("{a}", first).replace("{b}", old) for one in chance.choices(news)]
        made.append(Group(frames.name, lines, frames.name + frames.source))
    return made


def _groups(pattern: str) -> list[Group]:
    found: list[Group] = []
    for line in _lines(pattern):
        if line.startswith("# "):
            found.append(Group(line[2:]))
        else:
            found[-1].lines[line[0]].append(line[2:])
    return found


def written_turns() -> list[Turn]:
    turns = []
    for line in _lines("turns-*.txt"):
        text, marked = "", []
        for before, kind, said in zip(
            *[iter([*_MARKED.split(line.replace("\\n", "\n")), "", ""])] * 3, strict=True
        ):
            marked.append((len(text + before), len(text + before + said), kind))
            text += before + said
        found = sentences(text)
        labels = [
            next(
                (KINDS[kind] for start, end, kind in marked if kind and start < one.end and one.start < end),
                "not",
            )
            for one in found
        ]
        turns.append(Turn(text, [one[:2] for one in found], [one.layout for one in found], labels, line))
    return turns


def joined(parts: list[tuple[str, str]], source: str, speaker: str = "") -> Turn:
    """A turn made of these labels and sentences."""
    turn = Turn(f"{speaker}:" if speaker else "", [], [], [], source)
    for place, (label, text) in enumerate(parts):
        last = place == len(parts) - 1
        turn.text += " " if turn.text else ""
        turn.spans.append((len(turn.text), len(turn.text) + len(text)))
        turn.text += text + ("." if not last and text[-1].isalnum() else "")
        turn.layouts.append((place == 0) * (Layout.FIRST | Layout.OPENS_LINE) | last * Layout.LAST)
        turn.labels.append(label)
    return turn


class Company:
    """Puts a sentence among others, since its vector is pooled from the whole turn's tokens."""

    def __init__(self) -> None:
        known = labelled("sentences-a.txt")
        self._others = [(label, text) for label, text, _ in known if label in BYSTANDERS]

    def around(self, label: str, text: str) -> tuple[Turn, int]:
        """The turn, and the sentence's place in it."""
        chance = random.Random(text)
        # Seen so often, the bystanders would drown the rest if they kept their labels.
        parts = [("", other) for _, other in chance.sample(self._others, chance.choice((1, 1, 1, 2, 3)))]
        place = chance.randint(0, len(parts))
        parts.insert(place, (label, text))
        return joined(parts, text, chance.choice(_SPEAKERS) if chance.random() < 0.2 else ""), place


def with_asides(singles: list[tuple[str, str, str]], written: list[Turn]) -> list[Turn]:
    """A sentence added to a request or a paste as an afterthought is the writer's own again."""
    chance, made = random.Random(0), []
    pastes = [turn for turn in written if set(turn.labels) == {"not"}]
    requests = [text for label, text, _ in singles if label == "request"]
    for label, text, _ in chance.sample(singles, len(singles) // 2):
        aside = chance.choice(_ASIDES) + (text if re.match(r"I\b", text) else text[0].lower() + text[1:])
        if chance.random() < 0.5:
            made.append(joined([("", chance.choice(requests)), (label, aside)], text))
            continue
        whole = chance.choice(pastes).text + chance.choice((" ", "\n", "\n\n")) + aside
        found = sentences(whole)
        if whole[found[-1].start :] == aside:
            labels = [""] * (len(found) - 1) + [label]
            made.append(Turn(whole, [one[:2] for one in found], [one.layout for one in found], labels, text))
    return made


def introductions(singles: list[tuple[str, str, str]], all_groups: list[Group]) -> list[Turn]:
    """Several facts in a row, after an opening that tells whether they are the writer's own."""
    chance, made = random.Random(1), []
    facts = [(label, text) for label, text, _ in singles if label in KINDS.values()]
    plain = [("O", line) for group in all_groups if group.frames for line in group.lines["O"][:2]]
    others = [("", text) for label, text, _ in singles if label in ("request", "chatter")]
    openings = labelled("openings-*.txt")
    for _ in range(3600):
        count = chance.choice((1, 2, 2, 3, 4))
        parts = [chance.choice(chance.choice((facts, facts, plain))) for _ in range(count)]
        if chance.random() < 0.55:
            whose, opening, _ = chance.choice(openings)
            said = parts if whose == "own" else [("not", text) for _, text in parts]
            parts = [("", opening.replace("{name}", chance.choice(_SPEAKERS))), *said]
        if chance.random() < 0.4:
            parts.append(chance.choice(others))
        made.append(joined(parts, parts[0][1]))
    return made


def encode(turns: list[Turn], cache: Path) -> None:
    known = pickle.loads(cache.read_bytes()) if cache.exists() else {}
    wanted = list({(turn.text, tuple(turn.spans)) for turn in turns} - known.keys())
    encoder = load_encoder(None)
    for start in range(0, len(wanted), 4096):
        batch = wanted[start : start + 4096]
        outputs = encoder.encode_passages(*zip(*batch, strict=True))
        known |= {key: one.part_vectors.astype("f2") for key, one in zip(batch, outputs, strict=True)}
    if wanted:
        cache.write_bytes(pickle.dumps(known))
    for turn in turns:
        turn.vectors = known[turn.text, tuple(turn.spans)].astype("f4")
