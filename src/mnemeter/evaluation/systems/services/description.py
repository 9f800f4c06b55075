"""The file that says how to reach a service, add to it and search it."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, PositiveInt, model_validator

from mnemeter.evaluation.datasets.json_files import located, read_json
from mnemeter.evaluation.systems.services.placeholders import EVERYWHERE, OF_A_SEARCH, OF_AN_ITEM, used_in
from mnemeter.files.objects import folded
from mnemeter.files.text import read_text
from mnemeter.model.errors import InvalidInput


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, fields: Any) -> Any:
        return folded(fields) if isinstance(fields, dict) else fields


class Call(_Part):
    """One HTTP request, or one call of an MCP tool."""

    path: str | None = None
    method: str = "POST"
    params: dict[str, JsonValue] = {}
    body: JsonValue = None
    tool: str | None = None
    arguments: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        foreign = {"path", "method", "params", "body"} if self.tool else {"arguments"}
        if (self.tool is None and self.path is None) or foreign & self.model_fields_set:
            raise ValueError("give path, method, params and body for HTTP, or tool and arguments for MCP")
        return self

    @property
    def placeholders(self) -> set[str]:
        return used_in([self.path, self.params, self.body, self.arguments])


class _WithIds(Call):
    id: str | None = None
    """Where the reply, or each result in it, has an id."""
    pattern: re.Pattern[str] | None = None
    """Finds the ids in a reply that is prose."""

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.pattern and self.pattern.groups != 1:
            raise ValueError("the pattern needs exactly one pair of parentheses, around the id")
        return self


class Add(_WithIds):
    @property
    def gives_id(self) -> bool:
        return self.id is not None or self.pattern is not None


class Search(_WithIds):
    results: str = ""
    text: str | None = None
    score: str | None = None
    max_k: PositiveInt | None = None


def _words(command: Any) -> Any:
    return shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else command


class Description(_Part):
    name: str | None = Field(None, min_length=1)
    url: str | None = None
    headers: dict[str, str] = {}
    command: Annotated[list[str], BeforeValidator(_words)] = []
    env: dict[str, str] = {}
    timeout: float = Field(60, gt=0, allow_inf_nan=False)
    wait: float = Field(0, ge=0, allow_inf_nan=False)
    add: Add
    search: Search
    clear: Call | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.name or "").partition(":")[0] == "mnemeter":
            raise ValueError("the name mnemeter is the built-in engine's; choose another")
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url, or the command that starts an MCP server")
        if any(bool(call.tool) != self.is_mcp for call in (self.add, self.search, self.clear) if call):
            raise ValueError("give every call a tool for an MCP server, or a url and every call a path")
        if "text" not in self.add.placeholders:
            raise ValueError("add must send {text}")
        if not {"query", "word"} & self.search.placeholders:
            raise ValueError("search must send {query} or {word}")
        if not self.add.gives_id and "id" not in self.add.placeholders and self.search.text is None:
            raise ValueError(
                "results could not be traced to items: send {id} in add, say under add's id where the reply "
                "has the service's own, or say under search's text where a result has its text"
            )
        return self

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        for part, (used, known) in self._placeholders().items():
            for name in sorted(used - known - EVERYWHERE):
                if not name.startswith("$"):
                    choices = ", ".join(sorted(known | EVERYWHERE))
                    raise ValueError(f"{part} uses {{{name}}}, which is not one of {choices}")
                if name[1:] not in os.environ:
                    raise ValueError(f"{part} uses the environment variable {name[1:]}, which is not set")
        return self

    def _placeholders(self) -> dict[str, tuple[set[str], frozenset[str]]]:
        """For each part, the names that it uses and the further ones that it may."""
        return {
            "the connection": (used_in([self.url, self.headers, self.command, self.env]), frozenset()),
            "add": (self.add.placeholders, OF_AN_ITEM),
            "search": (self.search.placeholders, OF_A_SEARCH),
            "clear": (self.clear.placeholders if self.clear else set(), frozenset()),
        }

    @property
    def placeholders(self) -> set[str]:
        return set().union(*(used for used, _ in self._placeholders().values()))

    @property
    def is_mcp(self) -> bool:
        return bool(self.command or self.add.tool)


def read_description(path: Path) -> Description:
    content = read_json(path) if path.suffix.lower() == ".json" else _read_yaml(path)
    if not isinstance(content, dict):
        raise InvalidInput(f"{path} does not describe a service. Give url or command, add and search.")
    with located(path):
        return Description.model_validate(content)


def _read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:  # its own message quotes the line, which may hold a key
        mark = getattr(error, "problem_mark", None)
        raise InvalidInput(
            f"{path}{f', line {mark.line + 1}' if mark else ''} is not valid YAML. "
            "Indent with spaces, and put quotes around any value that has a placeholder."
        ) from None
