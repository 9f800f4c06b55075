import os

import pytest

from mnemeter import EmbedderError
from mnemeter.embedding import cores
from mnemeter.embedding.local import LocalEncoder
from mnemeter.embedding.model_files import DEFAULT_MODEL


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("", {}, 8),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "max 100000\n"}, 3),
        ("2:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "400\n", "cpu/cpu.cfs_period_us": "100\n"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_cpu_quota_limits_the_threads(tmp_path, monkeypatch, membership, files, threads):
    monkeypatch.delenv("MNEMETER_THREADS")
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "membership")
    assert cores.model_threads() == threads


def test_the_setting_reaches_the_model(monkeypatch):
    monkeypatch.setenv("MNEMETER_THREADS", "3")
    encoder = LocalEncoder(DEFAULT_MODEL)
    encoder.encode_query("tea")
    assert encoder._model._session.get_session_options().intra_op_num_threads == 3


@pytest.mark.parametrize("value", ["0", "-1", "1.5", "many", "1000"])
def test_a_bad_setting_is_named(monkeypatch, value):
    monkeypatch.setenv("MNEMETER_THREADS", value)
    with pytest.raises(EmbedderError, match="MNEMETER_THREADS"):
        cores.model_threads()
