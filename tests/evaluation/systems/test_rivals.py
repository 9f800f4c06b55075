import json
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from mnemeter.evaluation import evaluate, load_dataset, resolve_systems


@pytest.fixture(autouse=True)
def mem0_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)


@pytest.fixture
def extractor():
    """A chat endpoint on loopback, whose replies the test queues."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            message = {"role": "assistant", "content": json.dumps({"memory": replies[:1] and replies[0]})}
            self.send_response(200 if replies else 401)
            del replies[:1]
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", replies
        server.shutdown()


@pytest.mark.parametrize("name", ["chroma", "langgraph", "mem0"])
def test_a_rival_ranks_as_exact_cosine_does_on_a_fresh_store(write_jsonl, shop_rows, name):
    repeat = {**shop_rows[4], "id": "courier again"}
    data = load_dataset(write_jsonl(*shop_rows, repeat))
    specs = resolve_systems([name, "vector"], embedder="hashing")
    rival, vector = evaluate(data, specs, ks=[1, 10], runs=2).systems.values()

    assert rival.failure is None
    assert rival.runs[0] == rival.runs[1]
    assert rival.metrics["recall@1"] == vector.metrics["recall@1"]
    assert rival.metrics["recall@10"].mean == 1
    assert rival.scored[0].retrieval.top_score > 0


def test_a_rival_is_a_baseline_only_beside_a_system_under_test():
    assert [spec.baseline for spec in resolve_systems(["chroma", "bm25"])] == [False, True]
    assert [spec.baseline for spec in resolve_systems(["chroma", "mnemeter"])] == [True, False]


class Keywords:
    """In the place of fastembed's encoder, whose model has to be downloaded."""

    loads = True

    def __init__(self, model_name):
        if not self.loads:
            raise OSError("cannot download the model")

    def embed(self, texts):
        return [SimpleNamespace(indices=np.array([1]), values=np.array([1.0])) for _ in texts]


def test_mem0_reports_only_what_loaded(monkeypatch, write_jsonl, shop_rows):
    monkeypatch.setitem(sys.modules, "fastembed", SimpleNamespace(SparseTextEmbedding=Keywords))
    (working,) = resolve_systems(["mem0"], embedder="hashing")
    monkeypatch.setattr(Keywords, "loads", False)
    (broken,) = resolve_systems(["mem0"], embedder="hashing")

    assert working.config["keyword search"] == "on"
    assert broken.config["keyword search"].startswith("off")
    assert (
        "only part of the run" in evaluate(load_dataset(write_jsonl(*shop_rows)), [working]).failures["mem0"]
    )


@pytest.mark.slow
def test_mem0_on_milvus_gains_from_keywords(write_jsonl):
    rows = [{"type": "memory", "id": n, "text": f"parcel {n} went out"} for n in range(12)]
    rows.append({"type": "memory", "id": "rare", "text": "zinc kettle " * 3})
    rows.append({"type": "question", "id": "q", "query": "zinc kettle", "should_return": ["rare"]})
    specs = resolve_systems(["mem0-milvus"], embedder="hashing")
    (haystack,) = load_dataset(write_jsonl(*rows)).haystacks()
    with closing(specs[0].make()) as system:
        system.add(haystack.items)
        found = system._memory.search("zinc kettle", filters={"user_id": "mnemeter"}, explain=True)["results"]

    assert specs[0].config["keyword search"] == "on"
    assert found[0]["score_details"]["bm25_score"] > 0.5


def run_extracting(tmp_path, path, url):
    llm = {"provider": "openai", "config": {"model": "tiny", "api_key": "private", "openai_base_url": url}}
    store = {"provider": "qdrant", "config": {"path": str(tmp_path / "live")}}
    (tmp_path / "own.json").write_text(json.dumps({"llm": llm, "vector_store": store}))
    specs = resolve_systems([f"mem0:{tmp_path}/own.json"], embedder="hashing")
    (result,) = evaluate(load_dataset(path), specs, ks=[1]).systems.values()
    return result


def test_mem0s_extracted_facts_cite_their_items(tmp_path, write_jsonl, shop_rows, extractor):
    url, replies = extractor
    replies += [
        [],
        [{"id": "0", "text": "Database: Postgres"}],
        [{"id": "0", "text": "Refunds: approval"}],
        [],
    ]
    result = run_extracting(tmp_path, write_jsonl(*shop_rows), url)

    assert result.failure is None
    assert result.rewrites
    assert result.metrics["recall@1"].mean == 1
    assert "private" not in repr(result.spec.config)
    assert not (tmp_path / "live").exists()


def test_a_refusing_model_is_a_failure_not_a_zero(tmp_path, write_jsonl, shop_rows, extractor):
    assert run_extracting(tmp_path, write_jsonl(*shop_rows), extractor[0]).failure
