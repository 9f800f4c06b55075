import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "reliability.py"


@pytest.fixture
def python():
    """Run a new interpreter, for whatever must not happen to pytest's own: forks, caps, another user."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def reliability_script(python):
    return lambda *arguments: python(SCRIPT, *arguments)
