"""Masking's two error rates: harmless values masked in real files, and planted credentials missed."""

import argparse
import base64
import json
import random
import re
import string
import sysconfig
import uuid
from collections import Counter
from pathlib import Path
from zlib import crc32

from mnemeter.text.secrets import mask

_KINDS = {
    "Python": (".py", ".pyi"),
    "JS and TS": (".js", ".mjs", ".ts"),
    "Markdown": (".md",),
    "METADATA": ("METADATA",),
}
_LARGEST_FILE = 400_000
# The lines at risk. Independent of the masker, so that two versions are held to the same count.
_AT_RISK = re.compile(r"(?i)key|token|secret|passw|auth|credential")
_ALNUM = string.ascii_letters + string.digits
_WORDS = ("tulip", "harbor", "monkey", "winter", "copper", "dragon", "velvet", "pepper", "garden", "falcon")


def _drawn(alphabet: str, *lengths: int):
    return lambda chance: "".join(chance.choices(alphabet, k=chance.choice(lengths)))


_GENERATED = {
    "hex, 16 to 64": _drawn("0123456789abcdef", 16, 32, 40, 64),
    "letters and digits, 16 to 48": _drawn(_ALNUM, 16, 20, 32, 48),
    "lower case and digits": _drawn(string.ascii_lowercase + string.digits, 20, 32),
    "base32": _drawn(string.ascii_uppercase + "234567", 16, 32),
    "base64": lambda chance: base64.b64encode(chance.randbytes(chance.choice((16, 30, 32)))).decode(),
    "URL-safe base64": _drawn(_ALNUM + "-_", 22, 43),
    "letters only": _drawn(string.ascii_letters, 20, 32),
    "UUID": lambda chance: str(uuid.UUID(int=chance.getrandbits(128), version=4)),
    "issuer's prefix": lambda chance: (
        chance.choice(("gh" + "p_", "sk" + "-", "hf_")) + _drawn(_ALNUM, 36)(chance)
    ),
}
_CHOSEN = {
    "password: word and digits": lambda chance: (
        chance.choice(_WORDS).title() + str(chance.randrange(10, 9999))
    ),
    "password: with symbols": _drawn(_ALNUM + "!@#$%^&*", 12, 16, 20),
    "password: short and random": _drawn(_ALNUM, 8, 10, 12),
    "password: four words": lambda chance: "-".join(chance.sample(_WORDS, 4)),
    "password: one word": lambda chance: chance.choice(_WORDS),
}
_KEY_NAMES = (
    *("api key", "reset token", "secret key base", "client secret", "access token", "aws secret access key"),
    *("github token", "encryption key", "webhook secret", "api key prod", "signing key", "csrf token"),
)
_PASSWORD_NAMES = ("password", "db password", "smtp pass", "admin passwd", "mysql pwd", "passphrase")
_SETTINGS = (
    "{UPPER}={value}",
    'export {UPPER}="{value}"',
    "{snake} = '{value}'",
    '{snake}: str = "{value}"',
    "{camel}: {value}",
    "  {snake}: {value} # production",
    '{{"{camel}": "{value}", "debug": true}}',
    'const {camel} = "{value}";',
    'os.environ["{UPPER}"] = "{value}"',
    "run --{dashed} {value} --verbose",
    "https://example.com/cb?{snake}={value}&page=2",
    "<{camel}>{value}</{camel}>",
    "- name: {UPPER}\n  value: {value}",
    "**{words}:** `{value}`",
    "The {words} is {value} for now.",
)


def sample(roots: list[Path], half: int, most_bytes: int) -> dict[str, list[str]]:
    """Files of each kind in a fixed shuffled order. A hash of the path puts each in one of two halves."""
    paths = {str(path.relative_to(root)): path for root in roots for path in root.rglob("*")}
    chosen = [paths[name] for name in sorted(paths) if crc32(name.encode()) % 2 == half]
    random.Random(0).shuffle(chosen)
    texts: dict[str, list[str]] = {}
    for kind, endings in _KINDS.items():
        room, texts[kind] = most_bytes, []
        for path in chosen:
            wanted = room > 0 and path.name.endswith(endings) and path.is_file()
            if wanted and (size := path.stat().st_size) <= _LARGEST_FILE:
                room -= size
                texts[kind].append(path.read_text("utf-8", "replace"))
    return texts


def count_masks(texts: dict[str, list[str]], show: bool) -> None:
    """Published packages hold next to no live credentials, so every mask counts as an error."""
    print("| Files | MB | Lines at risk | Distinct lines masked | Per 1,000 at risk |\n|---|--:|--:|--:|--:|")
    for kind, files in texts.items():
        at_risk = {line.strip() for text in files for line in text.split("\n") if _AT_RISK.search(line)}
        masked = {line.strip() for text in files for line in mask(text)[0].split("\n") if "[masked:" in line}
        size, rate = sum(map(len, files)) / 1e6, 1000 * len(masked) / max(len(at_risk), 1)
        print(f"| {kind} | {size:.1f} | {len(at_risk):,} | {len(masked)} | {rate:.1f} |")
        for line in sorted(at_risk) if show else ():
            if (safe := mask(line)[0]) != line:
                start = max(0, safe.index("[masked:") - 40)
                print("   ", line[start : start + 110])


def count_misses(lines: list[str], each: int, seed: int, show: bool) -> None:
    """Each credential goes between two real lines. It is missed if any six characters of it are left."""
    chance, misses = random.Random(seed), Counter[str]()
    print("\n| Planted | Missed |\n|---|--:|")
    for shape, make in (_GENERATED | _CHOSEN).items():
        for _ in range(each):
            value, words = make(chance), chance.choice(_PASSWORD_NAMES if shape in _CHOSEN else _KEY_NAMES)
            first, *rest = words.split()
            setting = chance.choice(_SETTINGS).format(
                value=value,
                words=words,
                snake=words.replace(" ", "_"),
                UPPER=words.replace(" ", "_").upper(),
                dashed=words.replace(" ", "-"),
                camel=first + "".join(map(str.title, rest)),
            )
            around = chance.choices(lines, k=2)
            text = f"{around[0]}\n{setting}\n{around[1]}"
            safe = mask(json.dumps(text) if chance.random() < 0.2 else text)[0]  # as in a tool call
            parts = (value[start : start + 6] for start in range(len(value) - 5))
            if any(part in safe and part not in "".join(around) for part in parts):
                misses[shape] += 1
                if show and misses[shape] <= 8:
                    print("   ", repr(setting))
        print(f"| {shape} | {misses[shape] / each:.1%} |")
    for group, shapes in (("keys and tokens", _GENERATED), ("passwords", _CHOSEN)):
        print(f"| All {group} | {sum(misses[shape] for shape in shapes) / each / len(shapes):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="read beside this Python's packages")
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="tune on 0, and report 1")
    parser.add_argument("--megabytes", type=float, default=20, help="of each kind of file, at most")
    parser.add_argument("--planted", type=int, default=1000, help="credentials of each shape")
    parser.add_argument("--show", action="store_true", help="print the errors")
    options = parser.parse_args()
    roots = [Path(sysconfig.get_path("purelib")), *options.folders]
    texts = sample(roots, options.half, int(options.megabytes * 1e6))
    count_masks(texts, options.show)
    lines = [line[:200] for files in texts.values() for text in files[:50] for line in text.split("\n")]
    count_misses(lines, options.planted, options.half, options.show)


if __name__ == "__main__":
    main()
