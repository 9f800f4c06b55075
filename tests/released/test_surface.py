"""Programs keep working: whatever a release offered is still offered, and is called the same way."""

import json
import logging
from pathlib import Path

import pytest
from released.surface import surface

from mnemeter import Memory

RELEASES = sorted(Path(__file__).parent.glob("*.json"))


def breaks(released, today):
    found = [f"{name} is gone" for name in released if name not in today]
    for name in released.keys() & today.keys():
        before, now = released[name], today[name]
        for parameter, (place, default) in before.items():
            if parameter not in now:
                found.append(f"{name} lost {parameter}")
            elif place not in (None, now[parameter][0]) or default not in (None, now[parameter][1]):
                found.append(f"{name} changed {parameter}")
        found += [f"{name} needs {new}" for new in now.keys() - before.keys() if now[new][1] is None]
    return sorted(found)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_the_released_surface_is_whole(release, tmp_path):
    assert breaks(json.loads(release.read_text(encoding="utf-8")), surface(tmp_path)) == []


def test_each_kind_of_break_is_noticed():
    released = {"f": {"a": [0, None], "b": [1, "1"], "c": [None, "2"], "d": [None, None]}, "g": {}}
    today = {"f": {"a": [1, None], "b": [1, "3"], "d": [None, "0"], "e": [None, None], "h": [None, "0"]}}
    assert breaks(released, today) == ["f changed a", "f changed b", "f lost c", "f needs e", "g is gone"]


def test_masking_logs_under_its_documented_name(tmp_path, caplog):
    with Memory(tmp_path / "memory.db", embedder="hashing") as memory, caplog.at_level(logging.INFO):
        memory.remember("The token is ghp_" + "a1B2" * 9)
    assert "mnemeter.lifecycle.masking" in {record.name for record in caplog.records}
