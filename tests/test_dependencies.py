"""What pyproject.toml declares, against what the source imports."""

import ast
import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
CORE = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = {name: list(map(Requirement, lines)) for name, lines in PROJECT["optional-dependencies"].items()}
FOR_USERS = CORE + [each for name, extra in EXTRAS.items() if name != "dev" for each in extra]


def imported(folder):
    """The top-level names imported anywhere in a folder, inside functions too."""
    names = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"mnemeter"}


def provided_by(requirements):
    declared = {canonicalize_name(requirement.name) for requirement in requirements}
    return {
        module
        for module, distributions in packages_distributions().items()
        if declared & set(map(canonicalize_name, distributions))
    }


def test_every_import_is_declared():
    names = imported(ROOT / "src")
    assert "numpy" in names
    assert names - provided_by(FOR_USERS) == set()


def test_every_dependency_has_a_floor():
    assert [each.name for each in FOR_USERS if ">=" not in {part.operator for part in each.specifier}] == []


def test_the_core_needs_no_extra_to_evaluate_and_report(tmp_path):
    optional = sorted(imported(ROOT / "src") - provided_by(CORE))
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({optional!r})); "
        "import mnemeter.server.app, mnemeter.cli; mnemeter.cli.main()"
    )
    command = ["eval", "--system", "bm25", "--output-dir", tmp_path]
    subprocess.run([sys.executable, "-c", code, *command], check=True)
    assert "bm25" in json.loads((tmp_path / "report.json").read_text("utf-8"))["systems"]
