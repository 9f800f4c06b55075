"""What a user reads on standard error: progress, and messages that stand without the repository."""

import ast
import re
from pathlib import Path

import pytest

import mnemeter
from mnemeter.cli import output

PACKAGE = Path(mnemeter.__file__).parent


@pytest.mark.parametrize(
    ("calls", "lines"),
    [
        ([("a", 0, 2), ("a", 1, 2), ("a", 2, 2), ("a", 2, 2)], ["a: 0 of 2", "a: 2 of 2"]),
        ([("a", n, n) for n in range(1, 50)], ["a: 1 of 1"]),
        (
            [(step, done, 3) for done in range(4) for step in "ab"],
            ["a: 0 of 3", "b: 0 of 3", "a: 3 of 3", "b: 3 of 3"],
        ),
    ],
    ids=["an end told twice", "a growing total", "steps that take turns"],
)
def test_a_log_gets_the_start_and_the_end_once(calls, lines, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as many CI services set it
    with output.progress_of("rows") as show:
        for call in calls:
            show(*call)
    assert capsys.readouterr().err.splitlines() == [f"{line} rows" for line in lines]


def test_a_slow_step_is_logged_whenever_it_has_moved(capsys, monkeypatch):
    monkeypatch.setattr(output, "monotonic", iter(range(0, 10_000, 60)).__next__)
    with output.progress_of("rows") as show:
        for done in (0, 1, 1, 2):
            show("a", done, 9)
    assert capsys.readouterr().err.splitlines() == [f"a: {done} of 9 rows" for done in range(3)]


def test_eval_repeats_no_progress_line(shell, tmp_path):
    result = shell("eval", "--system", "bm25", "--system", "recency", "--output-dir", str(tmp_path / "r"))
    lines = [line for line in result.stderr.splitlines() if line.endswith(" questions")]
    assert len(lines) == len(set(lines)) >= 4


def shown_texts(file):
    """All but comments and a module's docstring. Other docstrings reach --help, OpenAPI and MCP clients."""
    text = file.read_text("utf-8")
    if file.suffix != ".py":
        return [text]
    module = ast.parse(text)
    heading = ast.get_docstring(module, clean=False)
    strings = (node.value for node in ast.walk(module) if isinstance(node, ast.Constant))
    return [one for one in strings if isinstance(one, str) and one != heading]


def test_no_message_cites_the_docs_folder_which_an_installed_package_lacks():
    files = [file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".html", ".js")]
    texts = [(file.name, text) for file in files for text in shown_texts(file)]
    assert len(texts) > 1000
    assert [(name, text) for name, text in texts if re.search(r"docs/[\w-]+\.md", text)] == []
