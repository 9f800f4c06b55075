"""Keep .venv in step with pyproject.toml. Standard library only: it runs before anything is installed."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def prepare(*, dev, with_uv=False):
    """Install the project, with its test tools if `dev`, unless this same version of it is installed."""
    # An editable install points at the checkout, so a moved checkout needs a new one.
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / ("installed-dev" if dev else "installed")
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if sys.version_info < OLDEST_PYTHON:
        fail(f"mnemeter needs Python 3.11 or later. Start this script with one: python3.11 {sys.argv[0]}")
    print(f"Installing mnemeter into {VENV} (once; this takes a minute)", file=sys.stderr, flush=True)
    if not has_pip():
        step(
            [sys.executable, "-m", "venv", "--clear", VENV],
            "Could not create .venv. On Debian and Ubuntu, install the package python3-venv.",
        )
    install = [PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    advice = "Could not install the dependencies. Fix what is reported above, then run this again."
    if with_uv:  # minutes quicker, but deaf to pip's settings, which may name a CPU build of PyTorch
        import tomllib  # not before the check of the version

        tools = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
            "optional-dependencies"
        ]
        torch = next(line for line in tools["dev"] if line.startswith("torch"))
        step([*install, "--no-compile", "--no-deps", "uv", torch], advice)
        install = [PYTHON, "-m", "uv", "pip", "install", "-q", "--python", PYTHON]
    step([*install, "-e", ".[dev]" if dev else "."], advice)
    stamp.write_text(wanted)


def has_pip():
    return (
        PYTHON.exists() and not subprocess.run([PYTHON, "-c", "import pip"], capture_output=True).returncode
    )


def step(command, advice):
    # Standard output is kept for the results of the command that the user asked for.
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        fail(advice)


def fail(message):
    print(message, file=sys.stderr)
    sys.exit(2)


def become(module, *arguments):
    """Replace this process with a module run in .venv, so that signals and the exit code are its own."""
    command = [str(PYTHON), "-P", "-m", module, *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    prepare(dev=True, with_uv=True)
