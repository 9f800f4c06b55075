"""The TypeScript client, built with its pinned tools and run under Node against a real server."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mnemeter.server.app import create_app
from mnemeter.server.running import serving

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "clients" / "typescript"


def run(folder, program, *words, **variables):
    command = [shutil.which(program), *words]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_client_is_up_to_date_and_works(tmp_path, memory):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    copy = shutil.copytree(CLIENT, tmp_path / "client", ignore=shutil.ignore_patterns("node_modules", "dist"))
    run(copy, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    run(copy, "node", "generate.js", PYTHON=sys.executable)
    fresh, committed = ((folder / "src/generated.ts").read_text("utf-8") for folder in (copy, CLIENT))
    if fresh != committed:
        pytest.fail(
            "The client is out of date: in clients/typescript, run `npm install && npm run generate`."
        )

    example = re.search(r"```ts\n(.*?)```", (ROOT / "docs/typescript.md").read_text("utf-8"), re.S)[1]
    app = create_app(memory, admin_key="root", model=lambda _: "Noted.", maintain_every=0)
    with serving(app) as url, socket.socket() as stopped:
        stopped.bind(("127.0.0.1", 0))  # ours, and not listening
        (copy / "test/example.ts").write_text(example.replace("http://127.0.0.1:8765", url), "utf-8")
        settings = {"MNEMETER_DB": url, "MNEMETER_API_KEY": "root"}
        run(copy, "npm", "test", STOPPED_SERVER=f"http://127.0.0.1:{stopped.getsockname()[1]}", **settings)
        assert "peanuts" in run(copy, "node", "dist/test/example.js", **settings)
