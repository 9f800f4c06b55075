"""Measure `mnemeter hook` in cold processes: a prompt against `recall`, and a turn in a long transcript."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from corpus import USER
from running import Figure, Rows, Run, option_parser, positive, run_rows
from timing import seconds

_TOOL_OUTPUT = "x" * 10_000


class Agent:
    """Sends events as a client does, from a repository of its own, to a copy of the store."""

    def __init__(self, run: Run, scratch: str) -> None:
        self.folder = Path(scratch).absolute()
        self.outputs: list[str] = []
        store = shutil.copyfile(run.store(run.options.turns), self.folder / "copy.db")
        self._options = ["--db", str(store), "--user", USER]
        subprocess.run(["git", "init", "--quiet", scratch], check=True)

    def command(self, *arguments: str, stdin: str = "") -> None:
        command = [sys.executable, "-m", "mnemeter", *arguments, *self._options]
        environment = os.environ | {"XDG_DATA_HOME": str(self.folder), "MNEMETER_FOLDER": str(self.folder)}
        done = subprocess.run(
            command, input=stdin, env=environment, capture_output=True, text=True, check=True
        )
        if done.stderr:
            raise SystemExit(f"The command did not do its work, so its time means nothing: {done.stderr}")
        self.outputs.append(done.stdout)

    def send(self, event: str, session: str, **fields: str) -> None:
        self.command("hook", stdin=json.dumps({"hook_event_name": event, "session_id": session, **fields}))

    def turn(self, session: str, number: int, tool_calls: int = 0) -> float:
        """Add an exchange to the session's transcript, and time the hook that stores it."""
        result = [{"type": "tool_result", "content": _TOOL_OUTPUT}]
        said = [
            ("user", f"Fix test {number}."),
            *[("user", result)] * tool_calls,
            ("assistant", "It passes."),
        ]
        with (transcript := self.folder / f"{session}.jsonl").open("a", encoding="utf-8") as file:
            for place, (role, content) in enumerate(said):
                line = {"type": role, "uuid": f"{number}-{place}", "message": {"content": content}}
                print(json.dumps(line), file=file)
        return seconds(self.send, "Stop", session, transcript_path=str(transcript))


def prompt(run: Run) -> Iterator[Figure]:
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        agent, hooks, recalls = Agent(run, scratch), [], []
        agent.turn("live", 0)
        for number, query in enumerate(run.queries[: run.options.starts]):
            for which in ("hook", "recall")[:: 1 if number % 2 else -1]:
                if which == "hook":
                    hooks.append(seconds(agent.send, "UserPromptSubmit", "live", prompt=query))
                else:
                    recalls.append(seconds(agent.command, "recall", query))
        answered = sum("additionalContext" in output for output in agent.outputs)
        start = median(seconds(agent.send, "SessionStart", "next") for _ in range(3))
    if not answered:
        raise SystemExit("No prompt got any context, so the time would mean nothing.")
    ratio = median(hook / recall for hook, recall in zip(hooks, recalls, strict=True))
    detail = f"{median(hooks):.2f} s, recall {median(recalls):.2f} s; {answered} of {len(hooks)} got context"
    yield Figure(f"Prompt hook, {run.options.turns:,} turns", ratio, "x recall", detail, at_most=1)
    yield Figure(f"Briefing, {run.options.turns:,} turns", start, "s")


def stop(run: Run) -> Iterator[Figure]:
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        agent = Agent(run, scratch)
        agent.turn("long", 0, tool_calls=10_000)
        pairs = [(agent.turn("long", number), agent.turn("short", number)) for number in range(1, 6)]
    long, short = map(median, zip(*pairs, strict=True))
    detail = f"{long:.2f} s, in a new transcript {short:.2f} s"
    yield Figure("Storing a turn after 100 MB of transcript", long / short, "x new", detail, at_most=1.2)


ROWS: Rows = {"prompt": prompt, "stop": stop}

if __name__ == "__main__":
    parser = option_parser(__doc__, ROWS)
    parser.add_argument("--starts", type=positive, default=21, help="prompts to time, each beside a recall")
    sys.exit(run_rows(parser, ROWS))
