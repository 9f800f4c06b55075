"""A user's own class, named as `module:Class`."""

from __future__ import annotations

import importlib
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from mnemeter.evaluation.systems.fingerprint import fingerprint
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.model.errors import InvalidInput


def custom_system(name: str) -> SystemSpec:
    module_name, _, attribute = name.rpartition(":")
    module = import_users_module(module_name)
    try:
        make = attrgetter(attribute)(module)
    except AttributeError:
        raise InvalidInput(f"The module {module_name!r} has no {attribute!r}. Check the name.") from None
    _check_shape(name, make)
    declared = getattr(make, "config", None)
    config = {str(key): str(value) for key, value in declared.items()} if isinstance(declared, dict) else {}
    return SystemSpec(name, make, {"class": name, **config}, source=source_of(module))


def import_users_module(name: str) -> ModuleType:
    # A console script, unlike `python -m`, does not have the working folder on its path.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name.removesuffix(".py").replace("/", ".").lstrip("."))
    except (Exception, SystemExit) as error:  # anyone's code runs here
        raise InvalidInput(
            f"Cannot import {name!r} from {folder}: {type(error).__name__}: {error}. "
            "Name it as module:name, with a module that imports from this folder."
        ) from error


def _check_shape(name: str, make: Any) -> None:
    if not callable(make):
        raise InvalidInput(f"{name} is not a class. Name the class itself: each haystack needs a new one.")
    can_search = hasattr(make, "search") or hasattr(make, "search_query")
    if isinstance(make, type) and not (hasattr(make, "add") and can_search):
        raise InvalidInput(
            f"{name} needs the methods add(items) and search(query, k). The first stores each item's text "
            "under its id, and the second returns the ids of the best k."
        )


def source_of(module: ModuleType) -> str:
    """A hash of the module's package or neighbours, and of whatever is loaded from the working folder."""
    here, installed = Path.cwd(), Path(sys.prefix)
    loaded = (getattr(other, "__dict__", {}).get("__file__") for other in list(sys.modules.values()))
    paths = (Path(file) for file in loaded if isinstance(file, str))
    files = [path for path in paths if path.is_relative_to(here) and not path.is_relative_to(installed)]
    for folder in getattr(sys.modules[module.__name__.partition(".")[0]], "__path__", ()):
        files += Path(folder).rglob("*.py")
    if module.__file__:
        files += Path(module.__file__).parent.glob("*.py")
    return fingerprint(files)
