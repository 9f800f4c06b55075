"""What the benchmark scripts share: their options, and how figures are printed and saved."""

import json
import os
import platform
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from corpus import Corpus, Turn
from timing import seconds

from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder

BULK_TURNS = 1024


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: float
    unit: str
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def passed(self) -> bool | None:
        """None for a figure without a target."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def __str__(self) -> str:
        verdict = {True: "pass", False: "MISS", None: ""}[self.passed]
        target = "".join(f"{sign} {n:g}" for sign, n in (("<=", self.at_most), (">=", self.at_least)) if n)
        return f"{verdict:4}  {self.name:46} {self.value:8.3f} {self.unit:12} {target:8} {self.detail}"


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    corpus: Corpus
    options: Namespace
    methods: list[str]

    @property
    def queries(self) -> list[str]:
        return [question.text for question in self.corpus.questions(self.options.queries)]

    def store(self, size: int, other_buckets: int = 0) -> Path:
        """A cached store, with its making noted in the output."""
        path = self.corpus.store(size, other_buckets)
        if (method := self.corpus.method(size)) not in self.methods:
            self.methods.append(method)
        return path


Rows = Mapping[str, Callable[[Run], Iterable[Figure]]]


def ingest_rate(
    name: str, turns: Sequence[Turn], write: Callable[[Sequence[Turn]], object], at_least: float | None = None
) -> Figure:
    """The rate of `write` as a share of the bare encoder's, the two taking each batch in turn."""
    encode = load_encoder(DEFAULT_EMBEDDER).encode_passages
    encode(["Load the model before the clock starts."])
    bare = own = 0.0
    for start in range(0, len(turns), BULK_TURNS):
        batch = turns[start : start + BULK_TURNS]
        bare += seconds(encode, [turn.spoken for turn in batch])
        own += seconds(write, batch)
    detail = f"{len(turns) / own:.0f} turns/s, encoder {len(turns) / bare:.0f}"
    return Figure(name, bare / own, "of encoder", detail, at_least=at_least)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ArgumentTypeError("must be at least 1")
    return number


def option_parser(description: str | None, rows: Rows) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("stores", type=Path, help="folder for the cached stores")
    add("--rows", nargs="+", choices=list(rows), default=list(rows), help="what to measure")
    add("--data", type=Path, default=os.environ.get("MNEMETER_TEST_DATA"), help="holds locomo/ and beam/")
    add("--json", type=Path, help="also write the figures to this file")
    add("--turns", type=positive, default=100_000, help="size of the main bucket")
    add("--encode", type=positive, default=10_000, help="fillers really encoded; the rest are copies")
    add("--conversations", type=positive, help="use only the first few real conversations")
    add("--queries", type=positive, default=300, help="questions to time")
    add("--ingest", type=positive, default=3072, help="turns written to measure ingest and disk")
    return parser


def run_rows(parser: ArgumentParser, rows: Rows) -> int:
    """Measure the chosen rows. The exit code is 1 if any missed its target."""
    options = parser.parse_args()
    if not options.data or not all((options.data / name).is_dir() for name in ("locomo", "beam")):
        parser.error("Name a folder that holds locomo/ and beam/, with --data or MNEMETER_TEST_DATA.")
    options.stores.mkdir(parents=True, exist_ok=True)
    run = Run(Corpus(options.data, options.stores, options.encode, options.conversations), options, [])
    machine = f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"Machine: {machine}")
    figures: list[tuple[str, Figure]] = []
    for row in options.rows:
        for figure in rows[row](run):
            print(figure, flush=True)
            figures.append((row, figure))
        if options.json:  # after every row, so that a long run that is stopped keeps its figures
            _save(options.json, machine, run, figures)
    for method in run.methods:
        print(f"Method: {method}.")
    return int(any(figure.passed is False for _, figure in figures))


def _save(path: Path, machine: str, run: Run, figures: list[tuple[str, Figure]]) -> None:
    report = {
        "machine": machine,
        "options": {name: value for name, value in vars(run.options).items() if not isinstance(value, Path)},
        "method": run.methods,
        "figures": [{"row": row, **asdict(figure), "passed": figure.passed} for row, figure in figures],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
