"""Time and peak memory of importing a generated ChatGPT export, as a zip of one long line.

python benchmarks/large_import.py --megabytes 500 --dry-run
Other options go to `mnemeter import`.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

TURNS = 20
WORDS = [f"word{number}" for number in range(5000)]


def conversation(number: int, chance: random.Random) -> bytes:
    """As in a real export, most of the bytes are not speech."""
    mapping = {}
    for turn in range(TURNS):
        message = {
            "author": {"role": ("user", "assistant")[turn % 2]},
            "create_time": 1.7e9 + number * 1000 + turn,
            "content": {"content_type": "text", "parts": [" ".join(chance.choices(WORDS, k=60))]},
            "metadata": {"search_results": ["a result " * 50] * 10},
        }
        mapping[f"n{turn}"] = {"parent": f"n{turn - 1}", "message": message}
    return json.dumps({"id": f"c{number}", "mapping": mapping, "current_node": f"n{TURNS - 1}"}).encode()


def write_export(path: Path, size: int) -> None:
    chance, written, number = random.Random(0), 0, 0
    with (
        ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as zip,
        zip.open("conversations.json", "w") as file,
    ):
        while written < size:
            written += file.write((b"," if number else b"[") + conversation(number, chance))
            number += 1
        file.write(b"]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        write_export(export := Path(folder, "export.zip"), arguments.megabytes * 10**6)
        command = [sys.executable, "-m", "mnemeter", "import", export, "--db", Path(folder, "db"), "--json"]
        started = time.perf_counter()
        result = json.loads(subprocess.run([*command, *options], check=True, stdout=subprocess.PIPE).stdout)
        seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{result['messages']:,} messages in {seconds:.0f} s; peak memory {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
