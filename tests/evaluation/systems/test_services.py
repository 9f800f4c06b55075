"""Systems described by a file, against real servers: mnemeter's own, and MCP's reference one from npm."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from mnemeter import InvalidInput, Memory
from mnemeter.evaluation import Item, Rewritten, evaluate, load_dataset, resolve_systems
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

EXAMPLES = Path(__file__).parents[3] / "examples"
KEY = "a-key-that-no-report-may-show-0123456789"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        Memory(tmp_path_factory.mktemp("served") / "m.db", embedder="hashing") as memory,
        serving(create_app(memory, admin_key=KEY)) as url,
    ):
        yield memory, url


@pytest.fixture
def described(server, tmp_path, monkeypatch):
    """The HTTP example, with some fields changed. None removes one."""
    monkeypatch.setenv("SERVICE_URL", server[1])
    monkeypatch.setenv("SERVICE_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def describe(**changes):
        service = yaml.safe_load((EXAMPLES / "http_service.yaml").read_text())
        for place, value in changes.items():
            part, _, field = place.rpartition("__")
            (service[part] if part else service)[field] = value
        service = {name: value for name, value in service.items() if value is not None}
        (tmp_path / "service.json").write_text(json.dumps(service, indent="\t"), "utf-8-sig")
        return tmp_path / "service.json"

    return describe


@pytest.fixture
def measure(write_jsonl, shop_rows):
    def run(path, runs=1):
        data = load_dataset(write_jsonl(*shop_rows))
        (result,) = evaluate(data, resolve_systems([str(path)]), ks=[1], runs=runs).systems.values()
        return result

    return run


def rankings(result):
    assert result.failure is None
    return [row.retrieval.ranking for row in result.scored]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"search__id": "record.id", "search__text": "text"},
        {"add__id": None, "search__id": None, "search__text": "text"},
    ],
    ids=["by id", "by id and text", "by text"],
)
def test_an_http_service_is_scored(described, measure, changes):
    result = measure(described(**changes), runs=2)
    assert rankings(result) == [("new db",), ("refunds",)]
    assert result.runs[0] == result.runs[1]
    assert not result.rewrites
    assert result.scored[0].retrieval.top_score > 0
    assert KEY not in repr(result.spec.config)


def test_text_is_sent_as_it_is_and_cleared_afterwards(described, server):
    scope = {"user": "fixed"}
    path = described(add__body={"text": "{text}", "scope": scope}, clear__body={"scope": scope})
    system = resolve_systems([str(path)])[0].make()
    text = 'Say "{id}" or ${SERVICE_KEY}\\1\nin 東京'
    system.add([Item("one", text)])
    assert [record.text for record in server[0].scope(**scope).list()] == [text]
    system.close()
    assert list(server[0].scope(**scope).list()) == []


def test_a_services_own_words_cite_their_source(described):
    path = described(add__body={"text": "Noted: {text}", "scope": {"user": "{space}"}}, search__text="text")
    system = resolve_systems([str(path)])[0].make()
    system.add([Item("one", "green tea")])
    assert system.search("green tea", 1) == [Rewritten("Noted: green tea", ("one",))]
    system.close()


@pytest.mark.slow
def test_an_mcp_server_over_http_that_replies_in_prose(described, measure):
    calls = {
        "url": "${SERVICE_URL}/mcp?user={space}",
        "add": {"tool": "remember", "arguments": {"text": "{text}"}, "pattern": r"id (\w+)"},
        "search": {
            "tool": "recall",
            "arguments": {"query": "{query}", "k": "{k}"},
            "pattern": r"\(id (\w+)",
        },
        "clear": None,
    }
    assert rankings(measure(described(**calls))) == [("new db",), ("refunds",)]
    assert "Unknown tool" in measure(described(**calls, add__tool="memorise")).failure


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npx"), reason="needs Node.js")
def test_the_reference_mcp_memory_server(measure):
    result = measure(EXAMPLES / "mcp_service.yaml")
    assert result.spec.name == "server-memory"
    assert rankings(result) == [("new db",), ("refunds",)]
    assert [one.ranking for one in result.unanswerable] == [()]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"headers": {}}, "POST /v1/remember got HTTP 401"),
        ({"add__body": {"text": "{text}", "type": "${SERVICE_KEY}"}}, "HTTP 400"),
        ({"headers": {"Authorization": "${SERVICE_KEY}\nx"}}, "did not answer"),
        ({"search__results": "hits"}, "Nothing is at 'hits'"),
        ({"search__id": None}, "where a result has its id"),
        ({"search__id": "text"}, "which was not added"),
        ({"add__pattern": "(nothing)"}, "finds no id"),
    ],
)
def test_a_wrong_description_is_a_failure_and_not_a_zero(described, measure, changes, message):
    failure = measure(described(**changes)).failure
    assert message in failure
    assert KEY not in failure


def test_a_server_that_does_not_start_says_why(described, measure):
    path = described(
        url=None,
        command=[sys.executable, "-c", "raise SystemExit('no licence file')"],
        add={"tool": "add", "arguments": {"id": "{id}", "text": "{text}"}},
        search={"tool": "find", "arguments": {"query": "{query}"}},
        clear=None,
    )
    assert "no licence file" in measure(path).failure


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"serach": {}}, "serach: unknown field"),
        ({"url": None}, "either url, or the command"),
        ({"url": "${NO_SUCH_VARIABLE}"}, "NO_SUCH_VARIABLE, which is not set"),
        ({"search__path": "/{id}"}, r"search uses \{id\}"),
        ({"search__body": {}}, r"must send \{query\}"),
        ({"add__id": None}, "could not be traced"),
        ({"add__tool": "remember"}, "or tool and arguments"),
        ({"name": "mnemeter"}, "built-in"),
    ],
)
def test_a_faulty_file_is_refused_before_the_run(described, changes, message):
    with pytest.raises(InvalidInput, match=message):
        resolve_systems([str(described(**changes))])


def test_yaml_placeholders_may_go_without_quotes(described, measure, tmp_path):
    text = (EXAMPLES / "http_service.yaml").read_text().replace('"', "")
    (tmp_path / "bare.yml").write_text(text, "utf-16", newline="\r\n")
    assert rankings(measure(tmp_path / "bare.yml")) == [("new db",), ("refunds",)]
