"""The README and docs/ stay true: examples run, commands and links exist, and nothing public is left out.

A Python block that cannot run here follows the line `<!-- not run: REASON -->`, and is only compiled.
The pages in FOLLOWED run with the default embedder, commands too. There a text block is the output of the
step before it, and `…` stands for the rest of a line or any part of one.
"""

import html
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import mnemeter
from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.model import limits
from mnemeter.store.schema import MIGRATIONS

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
BLOCK = re.compile(
    r"^(?:<!-- not run: (?P<reason>[^\n]+) -->\n+)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S
)
PROGRAM = get_command(build_app())
FOLLOWED = ["README.md", "docs/tutorial-agent.md", "docs/tutorial-measure.md"]


def blocks(text, *languages):
    return [block for block in BLOCK.finditer(text) if block["language"] in languages]


def prose(text):
    return BLOCK.sub("", text)


def command_lines(text):
    """The words after `mnemeter` in each shell line and code span that runs it."""
    script = "".join(block["code"] for block in blocks(text, "sh", "bash", "console", ""))
    lines = script.replace("\\\n", " ").splitlines() + re.findall(r"`([^`\n]+)`", prose(text))
    calls = (re.search(r"(?:^(?:\$ |\w+=\S+ )*|(?:\||--|&&) )mnemeter ([a-z-].*)", line) for line in lines)
    return [shlex.split(call[1].split(" | ")[0], comments=True) for call in calls if call]


def unknown_words(words):
    command = PROGRAM
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if words[0] not in command.commands:
            return [words[0]]
        command, words = command.commands[words[0]], words[1:]
    known = {"-h", "--help", *(name for one in command.params for name in one.opts + one.secondary_opts)}
    options = (re.match(r"\[?(--?[a-z][\w-]*)", word) for word in words)
    return [option[1] for option in options if option and option[1] not in known]


def commands(command, name="mnemeter"):
    if not hasattr(command, "commands"):
        return {name: command}
    groups = (commands(one, f"{name} {word}") for word, one in command.commands.items())
    return {full: one for group in groups for full, one in group.items()}


def anchors(path):
    headings = re.findall(r"^#+ (.+)", prose(path.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]+`", "", prose(text)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = (ROOT / page).parent / file if file else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


def unmentioned(names, page):
    return [name for name in names if not re.search(rf"`{re.escape(name)}[`( ]", PAGES[page])]


def run_python(page, block, module):
    lines_above = "\n" * PAGES[page].count("\n", 0, block.start("code"))
    code = compile(lines_above + block["code"], ROOT / page, "exec")
    if not block["reason"]:
        exec(code, vars(module))


def undated(text):
    return re.sub(r"(\w{3} )?\d{4}-\d\d-\d\d", "DATE", text)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Where a page's examples run, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)  # dataclasses look their module up
    return module


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if blocks(text, "python") and page not in FOLLOWED]
)
def test_python_examples_run(page, module, monkeypatch):
    monkeypatch.setenv("MNEMETER_EMBEDDER", "hashing")
    for block in blocks(PAGES[page], "python"):
        run_python(page, block, module)


@pytest.mark.slow
@pytest.mark.parametrize("page", FOLLOWED)
def test_a_reader_sees_what_the_page_shows(page, module, capsys):
    printed = ""
    for block in blocks(PAGES[page], "python", "sh", "text"):
        if block["language"] == "text":
            shown = ".*".join(map(re.escape, undated(block["code"]).split("…")))
            assert re.fullmatch(shown, undated(printed)), printed
        elif block["language"] == "python":
            run_python(page, block, module)
            printed = capsys.readouterr().out
        elif not block["reason"]:
            for words in command_lines(block[0]):
                result = CliRunner().invoke(build_app(), words)
                assert result.exit_code == 0, result.output
                printed = result.stdout


def test_the_headline_picture_shows_the_readmes_figures():
    picture = runpy.run_path(str(ROOT / "benchmarks/headline.py"))["draw"](PAGES["README.md"])
    assert picture == (ROOT / "docs/headline.svg").read_text("utf-8"), "run python benchmarks/headline.py"
    figures = re.findall(r"\d\.\d+", "".join(re.findall(r"^\|.*", PAGES["README.md"], re.M)))
    assert figures and re.findall(r">(\d\.\d+)<", picture) == figures


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if command_lines(text)])
def test_commands_and_options_exist(page):
    assert [words for words in command_lines(PAGES[page]) if unknown_words(words)] == []


def test_a_wrong_command_or_option_is_noticed():
    page = "`mnemeter keys make`\n```sh\nA=1 mnemeter recall x \\\n  -k 1 --colour  # --note\n```\n"
    assert [unknown_words(words) for words in command_lines(page)] == [["--colour"], ["make"]]


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    assert [link for link in links(PAGES[page]) if not resolves(page, link)] == []


def test_the_nav_lists_every_page_once():
    nav = (ROOT / "mkdocs.yml").read_text("utf-8").partition("\nnav:")[2]
    listed = [f"docs/{name}" for name in re.findall(r"[\w-]+\.md", nav) if name != "index.md"]
    assert sorted(listed) == sorted(set(PAGES) - {"README.md"})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The built site. mkdocs.yml is strict, so a broken link or anchor fails the build."""
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", folder], cwd=ROOT, check=True)
    return folder


@pytest.mark.slow
def test_every_command_and_option_is_in_the_reference(site):
    page = html.unescape(re.sub(r"<[^>]+>", "", (site / "command-reference.html").read_text("utf-8")))
    helps = page.split("Usage: ")
    for name, command in commands(PROGRAM).items():
        [text] = [one for one in helps if one.startswith(f"{name} ")]
        options = [option for one in command.params for option in one.opts if option.startswith("-")]
        assert [option for option in options if option not in text] == [], name


@pytest.mark.slow
def test_every_verb_and_export_is_in_the_reference(site):
    described = re.findall(
        r'<h\d id="mnemeter\.([\w.]+)"', (site / "python-reference.html").read_text("utf-8")
    )
    verbs = [f"Memory.{name}" for name in dir(Memory) if not name.startswith("_")]
    assert {*verbs, *mnemeter.__all__} - set(described) == set()


@pytest.mark.slow
def test_the_site_loads_nothing_from_outside(site):
    pages = "".join(path.read_text("utf-8") for path in site.rglob("*.html"))
    loaded = re.findall(r'<(?:script|link|img)\b[^>]*\b(?:src|href)="([^"]+)"', pages)
    assert loaded and [address for address in loaded if "//" in address] == []


def test_every_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    assert unmentioned(set(re.findall(r"MNEMETER_[A-Z_]+", source)), "docs/command-line.md") == []


def test_documented_limits_and_format_version_are_the_real_ones():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", PAGES["docs/limits.md"], re.M)
    real = {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
    assert dict(rows) == real
    assert f"(`PRAGMA user_version`), now {len(MIGRATIONS)}." in PAGES["docs/storage.md"]
