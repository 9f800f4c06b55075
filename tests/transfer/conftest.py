import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture(scope="session")
def command_line():
    return build_app()


def _bytes(content):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def run(tmp_path, db, command_line):
    """Save a file and import it. A zip, or a name that ends in /, takes a dict of files."""

    def run(name, content, *options):
        path = tmp_path / name
        if name.endswith(".zip") and isinstance(content, dict):
            with ZipFile(path, "w", ZIP_DEFLATED) as archive:
                for inner, each in content.items():
                    archive.writestr(inner, _bytes(each))
        else:
            for inner, each in content.items() if name.endswith("/") else [("", content)]:
                (path / inner).parent.mkdir(parents=True, exist_ok=True)
                (path / inner).write_bytes(_bytes(each))
        arguments = [str(path), "--db", str(db), "--embedder", "hashing", "--json", *options]
        result = CliRunner().invoke(command_line, ["import", *arguments], catch_exceptions=False)
        return result.stderr if result.exit_code else json.loads(result.stdout)

    return run


@pytest.fixture
def held(db):
    """The current records, by their text."""

    def held(**scope):
        with Memory(db) as memory:
            return sorted(memory.scope(**scope).list(), key=lambda record: record.text)

    return held
