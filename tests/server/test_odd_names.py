"""A name with outer spaces or decomposed accents is a user of its own, and every interface says so."""

import subprocess
import sys

import httpx
import pytest

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.running import serving

ODD = {"José ": "outer spaces", "\u00a0José": "outer spaces", "Jose\u0301": "decomposed accents"}


@pytest.fixture
def memory():
    with Memory(":memory:", embedder="hashing") as memory:
        yield memory


@pytest.mark.parametrize("part", ["tenant", "user", "agent", "project"])
def test_the_library_warns_once_and_moves_nothing(memory, part, caplog):
    memory.scope(**{part: "José"}).remember("usual")
    memory.scope(**{part: "Ada King"})
    assert caplog.messages == []
    for name, cause in ODD.items():
        memory.scope(**{part: name}).remember("odd")
        assert [record.text for record in memory.scope(**{part: name}).list()] == ["odd"]
        (message,) = caplog.messages
        assert f"The {part} name {name!a} has {cause}, so" in message
        assert "normalize('NFC', name.strip())" in message
        caplog.clear()


def test_the_server_logs_it_for_a_request_and_for_a_key(memory, caplog):
    with serving(create_app(memory, maintain_every=0)) as url:
        body = {"text": "note", "scope": {"user": "ada "}}
        assert httpx.post(f"{url}/v1/remember", json=body, trust_env=False).json()["scope"]["user"] == "ada "
    create_key(memory, projects=[" shop"])
    assert [message.partition(" has outer")[0] for message in caplog.messages if " name " in message] == [
        "The user name 'ada '",
        "The project name ' shop'",
    ]


def test_the_command_line_says_it_on_standard_error(tmp_path):
    options = ["--user", "ada ", "--db", tmp_path / "m.db", "--embedder", "hashing"]
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-m", "mnemeter", "remember", "note", *options],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr.count("outer spaces") == 1


def test_erasing_a_user_names_the_lookalikes_that_stay(location, caplog):
    with Memory(location, embedder="hashing") as memory:
        for name in ("José", "José ", " José", "Jose\u0301", "José Luis", " Ada"):
            memory.scope(user=name).remember("note")
        caplog.clear()
        assert memory.erase_user("José") == 1
    (message,) = caplog.messages
    assert r"did not erase ' Jos\xe9', 'Jose\u0301', 'Jos\xe9 ':" in message
