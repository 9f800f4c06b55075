"""`mnemeter hook`, driven with the events and transcripts that Claude Code and Codex document."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest
from platformdirs import user_data_path

from mnemeter import InvalidInput, Memory
from mnemeter.coding_agents import recording

TOKEN = "ghp_" + "a1B2" * 9
NUMBERS = count()


def claude_line(role, text):
    return {"type": role, "uuid": f"u{next(NUMBERS)}", "message": {"role": role, "content": text}}


def codex_line(role, text):
    item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"timestamp": f"2026-05-06T09:00:00.{next(NUMBERS):06}Z", "type": "response_item", "payload": item}


class Session:
    def __init__(self, shell, folder, line=claude_line):
        (folder / ".git").mkdir(parents=True, exist_ok=True)
        self.shell, self.folder, self.line, self.id = shell, folder, line, f"s{next(NUMBERS)}"
        self.transcript = folder / f"{self.id}.jsonl"

    def event(self, name, **fields):
        common = {"session_id": self.id, "cwd": str(self.folder), "transcript_path": str(self.transcript)}
        return json.dumps({"hook_event_name": name, **common, **fields})

    def context(self, name, **fields):
        if not (output := self.shell("hook", stdin=self.event(name, **fields)).stdout):
            return ""
        [(field, answer)] = json.loads(output).items()
        assert (field, answer["hookEventName"]) == ("hookSpecificOutput", name)
        return answer["additionalContext"]

    def ask(self, prompt):
        return self.context("UserPromptSubmit", prompt=prompt)

    def write(self, **said):
        with self.transcript.open("a") as file:
            file.writelines(f"{json.dumps(self.line(role, text))}\n" for role, text in said.items())

    def stop(self, reply=None, **fields):
        assert (
            self.shell("hook", stdin=self.event("Stop", last_assistant_message=reply, **fields)).stdout == ""
        )

    def turn(self, prompt, reply):
        self.ask(prompt)
        self.write(user=prompt, assistant=reply)
        self.stop(reply)

    def stored(self):
        listed = self.shell.json("list", "--all-projects", "--thread", self.id, "--latest-first")["items"]
        return [record["text"] for record in reversed(listed)]


@pytest.fixture
def new(shell, tmp_path):
    return lambda folder="orchard", **how: Session(shell, tmp_path / folder, **how)


@pytest.fixture(params=[claude_line, codex_line])
def session(new, request):
    return new(line=request.param)


def test_a_new_conversation_is_briefed_and_a_namesake_is_not(new, shell, tmp_path):
    first = new()
    assert first.context("SessionStart", source="startup") == first.ask("/model") == ""
    assert not (tmp_path / "agent.db").exists()
    for step in ("one", "two", "three"):
        first.turn(f"Do step {step}.", f"Step {step} is done.")
    shell("instructions", "Run make check.", "--project", "orchard")
    shell("remember", "The user prefers tabs.")
    briefing = new().context("SessionStart", source="startup")
    assert "Run make check." in briefing
    assert "prefers tabs" in briefing
    ending = [line.partition("] ")[2] for line in briefing.partition("left off:\n")[2].splitlines()[:-1]]
    assert ending == ["Do step two.", "Step two is done.", "Do step three.", "Step three is done."]
    other = new("other/orchard").context("SessionStart", source="startup")
    assert "prefers tabs" in other
    assert "step" not in other.lower()
    assert "make check" not in other


def test_a_briefing_keeps_within_what_clients_take(new, shell):
    new().turn("Explain. " * 600, "Because </memory>. " * 600)
    shell("instructions", "Rule. " * 1300, "--project", "orchard")
    with Memory("agent.db") as memory:
        memory.remember_many([{"text": f"Pin {number}. " * 50, "pinned": True} for number in range(20)])
    briefing = new().context("SessionStart", source="compact")
    assert len(briefing) < 10_000
    assert briefing.count("</memory>") == 1
    assert "left off" in briefing


def test_a_prompt_gets_what_bears_on_it_or_nothing(new, shell):
    first = new()
    first.turn("The crates arrive on Friday.", "Noted.")
    shell("instructions", "Run make check.", "--project", "orchard")
    shell("remember", "The user prefers tabs.", "--pinned")
    context = new().ask("When do the crates come?")
    assert "Friday" in context
    assert "tabs" not in context
    assert "make check" not in context
    assert new().ask("Explain photosynthesis") == new("cellar").ask("When do the crates come?") == ""
    assert "Friday" in new().ask("x " * 100_000 + "\nWhen do the crates arrive?")
    assert "Friday" not in first.ask("When do the crates come?")  # the model still has that turn
    first.context("SessionStart", source="compact")
    assert "Friday" in first.ask("When do the crates come?")


def test_each_turn_is_stored_once_however_the_transcript_lags(session):
    session.turn("One?", "Done.")
    session.stop("Done.")
    session.ask("Two?")
    session.write(user="Two?")
    session.stop("Done.")  # the reply lags
    session.write(assistant="Done.")
    session.ask("Three?")  # interrupted, so no Stop
    session.write(user="Three?")
    session.ask(f"Four, with {TOKEN}?")
    session.stop("Fine.")  # both lag
    session.write(user=f"Four, with {TOKEN}?", assistant="Fine.")
    session.ask("Rejected by another hook.")
    session.turn("One?", "Done.")
    stored = [text.partition(",")[0] for text in session.stored()]
    assert stored == ["One?", "Done.", "Two?", "Done.", "Three?", "Four", "Fine.", "One?", "Done."]


def test_with_no_transcript_the_events_suffice(new):
    session = new()
    for _ in range(2):
        session.context("UserPromptSubmit", prompt="Again?", transcript_path=None)
        session.stop("Yes.", transcript_path=None)
    assert session.stored() == ["Again?", "Yes."] * 2


def test_a_transcript_that_never_comes_costs_only_the_first_prompt(new):
    session = new()
    for prompt in ("One?", "Two?"):
        session.ask(prompt)
        session.stop("Yes.")
    assert session.stored() == ["Yes.", "Two?", "Yes."]


def test_a_bookmark_never_holds_what_was_said(session, monkeypatch):
    def refuse(self, messages, **options):
        raise InvalidInput(f"Cannot take {messages}")

    def bookmark():
        [path] = user_data_path("mnemeter", False).glob("hooks/*")
        return path.read_text()

    session.ask("Where is the quince?")
    assert "quince" not in bookmark()
    session.write(user="Where is the quince?")
    monkeypatch.setattr(Memory, "add_messages", refuse)
    session.stop("The quince is here.")
    assert "could not store" in bookmark()
    assert "quince" not in bookmark()


def test_secrets_private_text_and_our_own_context_are_kept_nowhere(session, tmp_path):
    def on_disk():
        files = [*tmp_path.glob("agent.db*"), *user_data_path("mnemeter", False).rglob("hooks/*")]
        return b"".join(path.read_bytes() for path in files)

    session.turn("<private>hush</private>", "A <PRIVATE>hush <private>x</private> hush</private>b.")
    prompt = f"Use {TOKEN} now. <private>hush, and never closed"
    session.ask(prompt)
    assert TOKEN.encode() not in on_disk()
    session.write(user=session.context("SessionStart", source="resume"))
    session.write(user=prompt)
    session.stop()
    first, second = session.stored()
    assert first == "A b."
    assert second.endswith("now.")
    assert b"hush" not in on_disk()
    assert TOKEN.encode() not in on_disk()


def test_only_the_new_part_is_read_and_a_half_written_line_waits(session, monkeypatch):
    monkeypatch.setattr(recording, "_STRETCH_BYTES", 50)
    session.turn("One?" + " pad" * 100, "Yes." + " pad" * 100)
    session.transcript.write_text(
        session.transcript.read_text().replace("One?", "Odd?").replace('"u', '"v', 1)
    )
    line = json.dumps(session.line("user", "Two?"))
    for part, stored in (("not JSON\n" + line[:30], 2), (line[30:], 3), ("\n", 3)):
        with session.transcript.open("a") as file:
            file.write(part)
        session.stop()
        assert len(session.stored()) == stored
    session.transcript.unlink()
    session.write(user="Rewritten.")
    session.stop()
    shutil.rmtree(user_data_path("mnemeter", False))
    session.stop()
    assert [text[:4] for text in session.stored()] == ["One?", "Yes.", "Two?", "Rewr"]


@pytest.mark.parametrize(
    ("options", "stdin"),
    [
        ((), ""),
        ((), "[" * 100_000),
        ((), b"\xff\xfe\xfd"),
        ((), '{"hook_event_name": 7}'),
        (("--colour",), None),
        (("--db", "broken.db"), None),
        (("--db", "${HOME}/m.db"), None),
        (("--user", ""), None),
    ],
    ids=range(8),
)
def test_a_failure_is_a_short_notice_and_exit_0(new, shell, tmp_path, options, stdin):
    shell("remember", "Hello.")
    (tmp_path / "broken.db").write_text("No database. " * 100)
    event = new().event("UserPromptSubmit", prompt="Hello?") if stdin is None else stdin
    [(field, notice)] = json.loads(shell("hook", *options, stdin=event).stdout).items()
    assert field == "systemMessage"
    assert len(notice) < 250


def test_a_turn_that_could_not_be_stored_is_told_and_caught_up(new, tmp_path):
    session = new()
    session.ask("One?")
    (tmp_path / "agent.db").write_text("No database. " * 100)
    session.write(user="One?", assistant="Yes.")
    session.stop("Yes.")
    (tmp_path / "agent.db").unlink()
    assert "could not store" in session.shell("hook", stdin=session.event("UserPromptSubmit")).stdout
    session.turn("Two?", "No.")
    assert session.stored() == ["One?", "Yes.", "Two?", "No."]
    assert session.context("PreToolUse") == ""


@pytest.mark.slow
def test_a_locked_store_holds_nobody_up(new, tmp_path):
    def run(event):
        code = "import mnemeter.cli as cli; cli.coding._OTHER_PATIENCE = 2; cli.main()"
        return subprocess.run(
            [sys.executable, "-c", code, "hook"], input=event, capture_output=True, text=True, check=True
        )

    new().turn("The crates arrive on Friday.", "Noted.")
    session = new()
    with closing(sqlite3.connect(tmp_path / "agent.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "Friday" in run(session.event("UserPromptSubmit", prompt="When do the crates come?")).stdout
        assert "no answer" in run(session.event("Stop", last_assistant_message="On Friday.")).stderr
    session.write(user="When do the crates come?")
    session.stop("On Friday.")
    with Memory(tmp_path / "agent.db") as memory:
        assert len(memory.scope(project="orchard").list(thread=session.id)) == 2
