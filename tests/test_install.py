"""The package as a user gets it: installed outside the checkout, and harmless to import."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

IMPORT_AND_REPORT = """
import json, logging, os, sys, threading

events = []

def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("socket.", "subprocess.", "sqlite3.connect", "os.mkdir")):
        events.append(event)

sys.addaudithook(watch)
import mnemeter, mnemeter.cli

[getattr(mnemeter, name) for name in mnemeter.__all__]
print(json.dumps({
    "events": events,
    "threads": threading.active_count(),
    "log_handlers": len(logging.root.handlers),
    "heavy": sorted({"onnxruntime", "tokenizers", "huggingface_hub", "httpx", "torch"} & set(sys.modules)),
}))
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The programs folder of an empty virtual environment. Both installs share its dependencies."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder / ("Scripts" if os.name == "nt" else "bin")


def wheel(programs, folder):
    run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("mnemeter-*.whl"))


def git_url(programs, folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git clone, and this copy has no .git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_outside_the_checkout_and_runs_the_main_job(source, programs, tmp_path):
    run(programs / "pip", "uninstall", "--yes", "mnemeter", cwd=tmp_path)
    run(programs / "pip", "install", "--no-compile", source(programs, tmp_path), cwd=tmp_path)

    location = run(programs / "python", "-c", "import mnemeter; print(mnemeter.__file__)", cwd=tmp_path)
    assert Path(location.strip()).resolve().is_relative_to(programs.parent.resolve())
    packages = json.loads(run(programs / "pip", "list", "--format", "json", cwd=tmp_path))
    assert not [package for package in packages if "torch" in package["name"].lower()]

    embedder = "default" if source is wheel else "hashing"  # the model's libraries are the same in both
    run(
        programs / "mnemeter", "eval", "-k", "10", "--embedder", embedder, "--output-dir", "out", cwd=tmp_path
    )
    report = json.loads((tmp_path / "out/report.json").read_text("utf-8"))
    built_from = run("git", "rev-parse", "HEAD", cwd=ROOT).strip() if (ROOT / ".git").exists() else "sha256:"
    assert report["configuration"]["source_revision"].startswith(built_from)
    systems = report["systems"]
    recall = {name: system["metrics"]["recall@10"]["mean"] for name, system in systems.items()}
    assert recall["mnemeter"] > recall["recency"]
    assert (tmp_path / "out/report.html").stat().st_size


def test_importing_has_no_side_effects(tmp_path):
    report = json.loads(run(sys.executable, "-B", "-c", IMPORT_AND_REPORT, cwd=tmp_path))
    assert report == {"events": [], "threads": 1, "log_handlers": 0, "heavy": []}
