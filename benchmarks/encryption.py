"""What encryption costs: the same work on a plain and an encrypted store, in processor time.

The embedder is `hashing`, so that no model's time hides the difference.
"""

import argparse
import random
import secrets
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

from mnemeter import Memory
from mnemeter.store.rekeying import rekey

_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices("aeioubdklmnprst", k=6)) for _ in range(5000)]


def sentence(words: int) -> str:
    return " ".join(_RANDOM.choices(_WORDS, k=words))


def milliseconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return 1000 * (process_time() - start)


def load(path: Path, key: str | None) -> None:
    with Memory(path, encryption_key=key) as memory:
        memory.recall(sentence(6))


def measure(folder: Path, turns: int) -> None:
    plain, encrypted, key = folder / "plain.db", folder / "encrypted.db", secrets.token_hex(32)
    with Memory(plain, embedder="hashing") as memory:
        for start in range(0, turns, 500):
            messages = [{"role": "user", "content": sentence(30)} for _ in range(min(500, turns - start))]
            memory.add_messages(messages, thread=str(start))
    shutil.copyfile(plain, encrypted)
    print(f"Encrypting {turns:,} turns: {milliseconds(partial(rekey, encrypted, None, key)):.0f} ms")
    print(
        f"Size: {plain.stat().st_size / 1e6:.1f} MB plain, {encrypted.stat().st_size / 1e6:.1f} MB encrypted"
    )
    with Memory(plain) as one, Memory(encrypted, encryption_key=key) as other:
        rows = {
            "Open and first recall": (5, lambda memory, *store: load(*store)),
            "Recall": (200, lambda memory, *_: memory.recall(sentence(6))),
            "Remember": (200, lambda memory, *_: memory.remember(sentence(30))),
            "Erase": (3, lambda memory, *_: memory.erase(memory.list(limit=1).items[0].id)),
        }
        stores = (one, plain, None), (other, encrypted, key)
        for name, (repeats, work) in rows.items():
            times = [[milliseconds(partial(work, *store)) for store in stores] for _ in range(repeats)]
            print(
                "{}: {:.1f} ms plain, {:.1f} ms encrypted".format(
                    name, *map(median, zip(*times, strict=True))
                )
            )
    phrase = partial(Memory, folder / "phrase.db", encryption_key="a passphrase")
    phrase().close()
    print(f"Opening with a passphrase: {milliseconds(lambda: phrase().close()):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    with TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().turns)
