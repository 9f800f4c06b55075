"""`mnemeter setup` and the plugin, in a home folder of the test's own."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from platformdirs import user_config_path

from mnemeter.coding_agents.setup import HOOK_SECONDS

ROOT = Path(__file__).parents[2]
THEIRS = {"hooks": [{"type": "command", "command": "notify 'mnemeter hook"}]}
CONFIG = '# Mine.\nmodel = "x"  # for now\n\n[mcp_servers.other]\ncommand = "other"\n'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8"))


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("client", ["claude-code", "codex", "cursor", "claude-desktop"])
def test_it_shows_adds_repeats_and_removes_and_keeps_the_rest(shell, home, client):
    servers, hooks = {
        "claude-code": (home / ".claude.json", home / ".claude/settings.json"),
        "codex": (home / ".codex/config.toml", home / ".codex/hooks.json"),
        "cursor": (home / ".cursor/mcp.json", None),
        "claude-desktop": (
            user_config_path("Claude", False, roaming=True) / "claude_desktop_config.json",
            None,
        ),
    }[client]
    others = json.dumps(
        {"name": "Zoë", "mcpServers": {"other": {"env": {"KEY": "hush"}}}}, indent="\t", ensure_ascii=False
    )
    put(servers, CONFIG if client == "codex" else f"{others}\n")
    if hooks:
        put(hooks, json.dumps({"model": "x", "hooks": {"Stop": [THEIRS]}}, indent=4) + "\n")
    before = contents(home)

    shown = shell("setup", client, "--dry-run").stdout
    assert str(servers) in shown
    assert "hush" not in shown
    assert contents(home) == before
    assert shell("setup", client).stdout == shown
    after = contents(home)
    assert shell("setup", client).stdout == ""
    assert contents(home) == after

    shell("setup", client, "--user", "ada")
    registered = read(servers)["mcp_servers" if client == "codex" else "mcpServers"]
    assert list(registered) == ["other", "mnemeter"]
    arguments = registered["mnemeter"]["args"]
    assert {"mcp", "ada", str(Path("agent.db").absolute())} <= set(arguments)
    assert ("auto" in arguments) == (client != "claude-desktop")
    if hooks:
        theirs, ours = read(hooks)["hooks"]["Stop"]
        assert theirs == THEIRS
        assert "--user ada" in ours["hooks"][0]["command"]

    shell("setup", client, "--remove")
    assert {path: text.strip() for path, text in contents(home).items()} == {
        path: text.strip() for path, text in before.items()
    }


@pytest.mark.slow
def test_the_registered_hook_runs_in_a_shell(shell, home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    shell("setup", "claude-code", "--db", "Ada's $tore.db")
    assert {path.name for path in contents(home / "elsewhere")} == {".claude.json", "settings.json"}
    [group] = read(home / "elsewhere/settings.json")["hooks"]["Stop"]
    event = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Done."}
    subprocess.run(
        group["hooks"][0]["command"], shell=True, input=json.dumps(event).encode(), cwd=home, check=True
    )
    assert shell.texts("--db", "Ada's $tore.db", "--all-projects") == ["Done."]


@pytest.mark.parametrize(
    "text", ['{"a": 1,}', "// Mine\n{}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', b"\xff\xfe\xfd"]
)
def test_a_file_that_cannot_be_read_stops_every_change(shell, home, text):
    path = put(home / ".claude/settings.json", text)
    before = contents(home)
    assert str(path) in shell.error("setup", "claude-code")
    assert contents(home) == before


@pytest.mark.parametrize(
    "text", ["", '\ufeff{\r\n "odd": "\\ud83d"\r\n}', '{"odd": "\\ud83d"}'.encode("utf-16")]
)
def test_a_file_as_an_editor_saved_it_keeps_its_link_and_mode(shell, home, text):
    (real := put(home / "dotfiles/claude.json", text)).chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    shell("setup", "claude-code")
    assert read(real).get("odd") == ("\ud83d" if text else None)
    assert "mnemeter" in read(real)["mcpServers"]
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "text",
    [
        "",
        'mcp_servers = { other = { command = "o" } }\n',
        '[mcp_servers.other]\ncommand = "o"\n[tui]\na = 1\n[mcp_servers.more]\ncommand = "m"\n',
        '[mcp_servers.mnemeter]\ncommand = "old"\n[mcp_servers.mnemeter.env]\nA = "b"\n',
    ],
)
def test_every_spelling_of_toml_keeps_its_meaning(shell, home, text):
    path, expected = put(home / ".codex/config.toml", text), tomllib.loads(text)
    shell("setup", "codex")
    found = read(path)
    ours = found["mcp_servers"].pop("mnemeter")
    assert "mcp" in ours["args"]
    assert ours.get("env") == expected.setdefault("mcp_servers", {}).pop("mnemeter", {}).get("env")
    assert found == expected
    shell("setup", "codex", "--remove")
    assert {"mcp_servers": {}} | read(path) == expected


def test_refusals_write_nothing(shell, home, monkeypatch):
    assert "claude-code" in shell.error("setup", "emacs")
    assert "${HOME}" in shell.error("setup", "codex", "--db", "${HOME}/m.db")
    shell("setup", "codex", "--remove")
    dotted = put(home / ".codex/config.toml", 'mcp_servers.other.command = "o"\nmodel = "x"\n')
    assert "as a table" in shell.error("setup", "codex")
    dotted.unlink()
    monkeypatch.setenv("MNEMETER_DB", "postgresql://ada:hush@db.example/memory")
    assert "hush" not in shell.error("setup", "codex")
    assert contents(home) == {}


def test_the_plugin_agrees_with_setup_and_survives_a_release_without_hooks(tmp_path):
    [listed] = read(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    plugin, version = ROOT / listed["source"], read(ROOT / "pyproject.toml")["project"]["version"]
    assert [read(path)["version"] for path in plugin.glob(".*-plugin/plugin.json")] == [version] * 2
    handlers = {
        event: group["hooks"][0] for event, [group] in read(plugin / "hooks/hooks.json")["hooks"].items()
    }
    assert {event: handler["timeout"] for event, handler in handlers.items()} == HOOK_SECONDS
    put(tmp_path / "mnemeter", "#!/bin/sh\nexit 2\n").chmod(0o755)
    for handler in handlers.values():
        output = subprocess.check_output(
            handler["command"], shell=True, env=os.environ | {"PATH": str(tmp_path)}
        )
        assert "PATH" in json.loads(output)["systemMessage"]
