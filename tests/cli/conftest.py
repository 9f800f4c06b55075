import json

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app


class Shell:
    """Runs commands in this process, on a store in the test's own folder."""

    def __init__(self):
        self.app = build_app()

    def __call__(self, *arguments, stdin=None, code=0):
        result = CliRunner().invoke(self.app, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments, stdin=None):
        return json.loads(self(*arguments, "--json", stdin=stdin).stdout)

    def texts(self, *options):
        return sorted(record["text"] for record in self.json("list", *options)["items"])

    def error(self, *arguments, stdin=None):
        result = self(*arguments, stdin=stdin, code=2)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MNEMETER_DB", "agent.db")
    monkeypatch.setenv("MNEMETER_EMBEDDER", "hashing")
    return Shell()
