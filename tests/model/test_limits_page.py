import re
from pathlib import Path

from mnemeter.model import limits


def test_the_page_lists_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", page, re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in rows} == {
        name: value for name, value in vars(limits).items() if name.isupper()
    }
