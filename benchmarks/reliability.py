"""The full-size runs behind docs/reliability.md. They share their code with tests/reliability."""

import argparse
import json
import sys
import uuid
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from mnemeter import Memory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "reliability"))

import kills
import sizes

_WORST_RATIO = 20  # linear cost gives 10, and quadratic 100


def run_kills(location: str, folder: Path, options: argparse.Namespace) -> bool:
    outcome = kills.run(location, folder / "ledger.jsonl", options.kills, options.seed)
    print(json.dumps(asdict(outcome), indent=2))
    return not outcome.faults


def run_scaling(location: str, folder: Path, options: argparse.Namespace) -> bool:
    ratios = []
    print("| Input | Usual size | CPU ms | At ten times | Ratio |\n|---|---|---|---|---|")
    with Memory(location, embedder=options.embedder) as memory:
        memory.remember("The first write loads the embedder.")
        for name, (size, *_) in sizes.GROWING.items():
            usual, large = (
                sizes.cpu_seconds(lambda: memory.scope(user=uuid.uuid4().hex), name, factor, options.repeats)
                for factor in (1, 10)
            )
            ratios.append(large / usual)
            print(f"| {name} | {size:,} | {usual * 1000:.1f} | {large * 1000:.1f} | {ratios[-1]:.1f} |")
    print()
    return run_refusals(location, folder, options) and max(ratios) <= _WORST_RATIO


def run_refusals(location: str, folder: Path, options: argparse.Namespace) -> bool:
    print("| Just past the limit | Refused in, CPU ms |\n|---|---|")
    with Memory(location, embedder=options.embedder) as store:
        memory = store.scope(tenant=uuid.uuid4().hex)
        kept = memory.remember("Nothing else may be stored.")
        sizes.cap_memory()
        for name in sizes.PAST_LIMITS:
            print(f"| {name} | {sizes.refusal_seconds(memory, name) * 1000:.2f} |")
        return [record.id for record in memory.list(retired=True)] == [kept.id]


def main() -> int:
    runs = {"kills": run_kills, "scaling": run_scaling, "refusals": run_refusals}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--db", help="an empty store to fill; the default is a temporary SQLite file")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3, help="calls of each size, for scaling")
    parser.add_argument("--embedder", default="hashing", help="for scaling and refusals")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        location = options.db or str(Path(folder) / "memory.db")
        return 0 if runs[options.run](location, Path(folder), options) else 1


if __name__ == "__main__":
    sys.exit(main())
