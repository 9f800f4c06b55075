"""What a release offers to programs, as data. Run this on a release's commit to record it:

python tests/released/surface.py > tests/released/COMMIT.json
"""

import inspect
import json
import sys
from importlib import import_module

from typer.main import get_command

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.integrations.mcp.tools import toolbox
from mnemeter.server.app import create_app

MODULES = [
    "mnemeter",
    "mnemeter.evaluation",
    "mnemeter.evaluation.checks.context",
    "mnemeter.evaluation.gate",
    "mnemeter.integrations.langchain",
    "mnemeter.model.limits",
    "mnemeter.server.app",
    "mnemeter.server.running",
    "mnemeter.transfer.archive",
    "mnemeter.transfer.backup",
    "mnemeter.transfer.doctor",
]
"""Every import path that the docs or examples show."""


def parameters(function):
    """Each parameter's place, if it can be given by place, and its default, if it has one."""
    described = {}
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        by_place = one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            default = "any"
        elif one.default is one.empty:
            default = None
        else:
            default = repr(one.default) if isinstance(one.default, str | int | float | None) else "an object"
        described[one.name] = [place if by_place else None, default]
    return described


def is_ours(value):
    return getattr(value, "__module__", "").startswith("mnemeter")


def public_names(module):
    if hasattr(module, "__all__"):
        return module.__all__
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_")
        and (getattr(value, "__module__", None) == module.__name__ or (name.isupper() and type(value) is int))
    ]


def describe(value):
    return parameters(value) if inspect.isfunction(value) and is_ours(value) else {}


def python():
    found = {}
    for module in map(import_module, MODULES):
        for name in public_names(module):
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            found[path] = describe(value)
            for member in dir(value) if inspect.isclass(value) else ():
                owner = next(base for base in value.__mro__ if member in vars(base))
                if is_ours(owner) and (member == "__init__" or not member.startswith("_")):
                    found[f"{path}.{member}"] = describe(getattr(value, member))
    return found


def commands(command, name="mnemeter"):
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    options = [one for one in command.params if one not in arguments]
    own = {f"argument {n}": [n, None if one.required else "optional"] for n, one in enumerate(arguments)}
    for one in options:
        own |= {flag: [None, None if one.required else "optional"] for flag in one.opts + one.secondary_opts}
    found = {name: own}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def routes(folder):
    with Memory(f"{folder}/surface.db", embedder="hashing") as memory:
        app = create_app(memory)
        listed = {f"{how} {route.path}" for route in app.routes for how in route.methods or ["ANY"]}
        documented = {
            f"{how.upper()} {path}" for path, ways in app.openapi()["paths"].items() for how in ways
        }
    return {route: {} for route in sorted(listed | documented)}


def tools():
    return {
        f"MCP {name}": {
            field: [None, None if info.is_required() else "optional"]
            for field, info in tool.model_fields.items()
        }
        for name, tool in toolbox(choose_project=True).items()
    }


def surface(folder):
    return python() | commands(get_command(build_app())) | routes(folder) | tools()


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        lines = (f"{json.dumps(name)}: {json.dumps(one)}" for name, one in surface(scratch).items())
        sys.stdout.write("{\n" + ",\n".join(lines) + "\n}\n")
