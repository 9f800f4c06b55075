import json

from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.llm.chat import ChatModel, ModelError


def test_a_failure_is_shown_and_a_retry_clears_it(tmp_path, monkeypatch):
    app, db = build_app(), ["--db", str(tmp_path / "m.db")]
    monkeypatch.setenv("MNEMETER_EXTRACTOR", "openai:scripted@http://127.0.0.1:1/v1")
    with Memory(db[1], embedder="hashing") as memory:
        memory.add_messages([{"role": "user", "content": "I like tea"}], thread="t")

    def refuse(*_):
        raise ModelError("Cannot read 'I like tea'.")

    monkeypatch.setattr(ChatModel, "complete", refuse)
    failed = CliRunner().invoke(app, ["extract", *db])
    assert (failed.exit_code, "Cannot read" in failed.output) == (1, True)
    (job,) = json.loads(CliRunner().invoke(app, ["extractions", "--json", *db]).output)
    assert job["status"] == "failed"
    assert "tea" not in job["error"]

    monkeypatch.setattr(ChatModel, "complete", lambda *_: '{"facts": []}')
    retried = CliRunner().invoke(app, ["extract", "--retry", *db])
    assert (retried.exit_code, "1 turn(s) done, 0 failed" in retried.output) == (0, True)
