"""Adding mnemeter to a client's settings files, and taking it out again."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import tomlkit
from platformdirs import user_config_path

from mnemeter.files.text import read_text, replacing
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput

HOOK_SECONDS = {"SessionStart": 30, "UserPromptSubmit": 10, "Stop": 60}
_NAME = "mnemeter"
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)

Settings = MutableMapping[str, Any]


@dataclass(frozen=True, slots=True)
class Client:
    servers: Path
    hooks: Path | None = None
    hook_seconds: dict[str, int] = field(default_factory=HOOK_SECONDS.copy)
    server_fields: dict[str, Any] = field(default_factory=dict)
    has_folder: bool = True
    next_step: str = "Restart it to begin."


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    lines: list[str]
    """What changes in it, for the user to read."""
    text: str

    def write(self) -> None:
        target = self.path.resolve()  # a link into a dotfiles folder stays a link
        mode = target.stat().st_mode if target.exists() else 0o600
        with replacing(target) as file:
            Path(file.name).chmod(mode)
            file.write(self.text.encode(errors="backslashreplace"))


def find_client(name: str) -> Client:
    home = Path.home()
    claude, codex = os.environ.get("CLAUDE_CONFIG_DIR"), Path(os.environ.get("CODEX_HOME") or home / ".codex")
    clients = {
        "claude-code": Client(
            Path(claude or home) / ".claude.json",
            Path(claude or home / ".claude") / "settings.json",
            # It skips Stop when the user interrupts. Codex allows too little time at the end.
            HOOK_SECONDS | {"SessionEnd": 10},
            {"type": "stdio"},
        ),
        "codex": Client(
            codex / "config.toml",
            codex / "hooks.json",
            next_step="Restart it, and trust the hooks in /hooks: Codex skips them until you do.",
        ),
        "cursor": Client(
            home / ".cursor" / "mcp.json", server_fields={"env": {"MNEMETER_FOLDER": "${workspaceFolder}"}}
        ),
        "claude-desktop": Client(
            user_config_path("Claude", appauthor=False, roaming=True) / "claude_desktop_config.json",
            has_folder=False,
        ),
    }
    return clients[checks.choice(name, "The client", tuple(clients))]


def plan(client: Client, options: Sequence[str] | None) -> list[Change]:
    """What would register the commands with these options or, for None, remove them. Writes nothing."""
    changes = [_edited(client.servers, lambda settings: _edit_server(settings, client, options))]
    if client.hooks:
        changes.append(_edited(client.hooks, lambda settings: _edit_hooks(settings, client, options)))
    return [change for change in changes if change.lines]


def _edited(path: Path, edit: Callable[[Settings], Iterator[str]]) -> Change:
    text = read_text(path) if path.exists() else ""
    try:
        if path.suffix == ".toml":
            document = tomlkit.parse(text)
            lines, edited = list(edit(document)), tomlkit.dumps(document)
            # A table added among dotted keys would swallow the keys after it.
            if lines and tomllib.loads(edited) != document.unwrap():
                raise ValueError("write each MCP server as a table, like [mcp_servers.NAME]")
            return Change(path, lines, edited)
        settings = _table(json.loads(text.strip() or "{}"), "the whole file")
        lines, indent = list(edit(settings)), _INDENT.search(text)
        return Change(
            path, lines, json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        )
    except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        cause = (
            "comments and trailing commas are not JSON; " if isinstance(error, json.JSONDecodeError) else ""
        )
        raise InvalidInput(f"Cannot edit {path} ({cause}{error}). Correct it; nothing was changed.") from None


def _edit_server(settings: Settings, client: Client, options: Sequence[str] | None) -> Iterator[str]:
    toml = isinstance(settings, tomlkit.TOMLDocument)
    key = "mcp_servers" if toml else "mcpServers"
    settings.setdefault(key, tomlkit.table(is_super_table=True) if toml else {})
    servers = _table(settings[key], key)
    if options is None:
        if _NAME in servers:
            del servers[_NAME]
            yield f"remove the MCP server {_NAME}"
        if not servers:
            settings.pop(key, None)
        return
    words = [*_program(), "mcp", *options]
    present = _table(servers.get(_NAME, {}), f"{key}.{_NAME}")
    wanted: dict[str, Any] = client.server_fields | {"command": words[0], "args": words[1:]}
    if "env" in wanted:
        wanted["env"] = wanted["env"] | dict(_table(present.get("env", {}), "env"))
    if all(present.get(name) == value for name, value in wanted.items()):
        return
    yield f"{'change' if present else 'add'} the MCP server {_NAME}: {shlex.join(words)}"
    if "command" in present:  # the user's timeouts and variables stay
        present.update(wanted)
    else:
        servers[_NAME] = wanted


def _edit_hooks(settings: Settings, client: Client, options: Sequence[str] | None) -> Iterator[str]:
    events = _table(settings.setdefault("hooks", {}), "hooks")
    command = shlex.join([*_program(), "hook", *(options or ())])
    wanted = {} if options is None else client.hook_seconds
    for event in dict.fromkeys([*wanted, *events]):
        groups = events.get(event, [])
        if not isinstance(groups, list):
            raise ValueError(f"hooks.{event} is not a list")
        ours = [(group, one) for group in groups for one in _handlers(group) if _is_ours(one)]
        if event in wanted and not ours:
            handler = {"type": "command", "command": command, "timeout": wanted[event]}
            events[event] = [*groups, {"hooks": [handler]}]
            yield f"add a {event} hook: {command}"
        for _, handler in ours if options is not None else ():
            if handler["command"] != command:
                handler["command"] = command
                yield f"change the {event} hook: {command}"
        for group, handler in ours if options is None else ():
            group["hooks"].remove(handler)
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del events[event]
            yield f"remove the {event} hook"
    if not events:
        del settings["hooks"]


def _handlers(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _is_ours(handler: Any) -> bool:
    """Whichever installation wrote it."""
    with suppress(ValueError):  # an open quote
        match shlex.split(str(handler.get("command"))) if isinstance(handler, dict) else []:
            case (
                [program, "hook", *_] | [_, "-m", program, "hook", *_] | [_, "-P", "-m", program, "hook", *_]
            ):
                return PurePath(program).name.lower() in (_NAME, f"{_NAME}.exe")
    return False


def _table(value: Any, name: str) -> Settings:
    if not isinstance(value, MutableMapping):
        raise ValueError(f"{name} is not a set of names and values")
    return value


def _program() -> list[str]:
    """By its full path, since a desktop app lacks the shell's PATH."""
    if script := shutil.which(_NAME, path=sysconfig.get_path("scripts")):
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", _NAME]  # -P: import nothing from the user's project
