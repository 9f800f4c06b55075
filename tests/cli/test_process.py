"""What only a real process shows."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer
from typer.main import get_command

from mnemeter import Memory
from mnemeter.cli import _WAITED_FOR, build_app
from mnemeter.cli.commands import everyday
from mnemeter.cli.plain_call import plain_values

COMMAND = [sys.executable, "-m", "mnemeter"]


def test_version():
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"mnemeter {version('mnemeter')}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and "recall" in result.stdout
    assert not imported & {"numpy", "onnxruntime", "pydantic", "rich.console", "httpx", "jinja2"}


def test_a_closed_pipe_is_quiet(shell):
    shell("remember", "tea")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_an_ascii_terminal_still_gets_an_answer(shell, monkeypatch):
    shell("remember", "会议")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert rb"\u4f1a\u8bae" in subprocess.check_output([*COMMAND, "list"])


@pytest.mark.parametrize(("text", "encoding"), [("Café 会议 🙂", "utf-8"), ("Café, 5 €", "cp1252")])
def test_text_passes_whole_through_windows_pipes(shell, monkeypatch, text, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    subprocess.run([*COMMAND, "remember"], input=text.encode(encoding), check=True)
    assert text in subprocess.check_output([*COMMAND, "list"], encoding="utf-8")
    assert text in subprocess.run([*COMMAND, text], capture_output=True, encoding="utf-8").stderr


def test_ctrl_c_is_one_line(shell, monkeypatch):
    def interrupt(source):
        raise KeyboardInterrupt

    monkeypatch.setattr(everyday, "read_text", interrupt)
    assert shell("remember", code=130).stderr == "Interrupted.\n"


@pytest.mark.parametrize("columns", ["50", "80", "200"])
def test_help_has_sections_and_a_whole_sentence_for_every_command(shell, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    page = shell("--help").stdout
    titles = [line for line in page.splitlines() if line.endswith(":") and line[0] != " "]
    assert titles[:2] == ["Options:", "Everyday:"] and len(titles) > 5
    assert page.split("Everyday:")[1].split()[0] == "remember"
    for name, command in typer.main.get_command(build_app()).commands.items():
        sentence = " ".join(command.help.split()).split(". ")[0]
        assert f"{name} {sentence}" in " ".join(page.split())
    for group in ("keys", "documents"):
        assert "..." not in shell(group, "--help").stdout.split("Commands:")[1]


@pytest.mark.parametrize(
    ("words", "is_plain"),
    [
        (["recall", "tea"], True),
        (["recall", "--db", "-x", "", "-k", " 3", "--json", "--min-score", "1e-1", "--all-projects"], True),
        (["recall", "tea", "--user", "a", "--user", "b", "--explain", "--as-of", "2026"], True),
        (["context", "tea", "--budget", "50", "--thread", "t", "--timezone", "local"], True),
        (["hook", "--project", "auto"], True),
        (["recall"], False),
        (["recall", "tea", "more"], False),
        (["recall", "--", "-tea"], False),
        (["recall", "tea", "-k", "many"], False),
        (["recall", "tea", "--tag", "a"], False),
        (["recall", "tea", "--user=a"], False),
        (["recall", "tea", "--user"], False),
        (["hook", "--help"], False),
    ],
)
def test_a_plain_call_is_read_as_typer_reads_it_and_the_rest_is_left_to_typer(words, is_plain):
    name, *rest = words
    values = plain_values(_WAITED_FOR[name], rest)
    if is_plain:
        read = get_command(build_app()).commands[name].make_context(name, rest).params
        assert values == {key: None if value in ((), []) else value for key, value in read.items()}
    else:
        assert values is None


@pytest.mark.parametrize("closed", [1, 2])
@pytest.mark.parametrize("budget", [["--budget", "99"], ["--budget=99"]])
def test_a_closed_stream_is_no_failure_and_sends_nothing_to_the_other(tmp_path, closed, budget):
    with Memory(store := tmp_path / "m.db", embedder="hashing") as memory:
        memory.remember("Tea is at five.")
    command = ["sh", "-c", f'"$@" {closed}>&-', "sh", *COMMAND, "context", "tea", "--db", store, *budget]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stdout.endswith("</memory>\n") if closed == 2 else done.stderr.endswith("of 99 tokens\n")
