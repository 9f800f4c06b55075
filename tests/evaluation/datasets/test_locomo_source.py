import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mnemeter.evaluation import load_dataset
from mnemeter.evaluation.datasets import download
from mnemeter.evaluation.run.naming import open_source
from mnemeter.model.errors import InvalidInput

TURNS = [{"speaker": "Ana", "dia_id": f"D1:{n}", "text": f"Turn {n}"} for n in (1, 2)]
QA = [{"question": text, "category": 4, "evidence": ["D1:1"]} for text in ("First?", "Second?")]
CONTENT = json.dumps([{"sample_id": "c", "conversation": {"session_1": TURNS}, "qa": QA}]).encode()
CORRECTION = {"question_id": "locomo_7_qa1", "question": "Second\uff1f", "correct_evidence": ["D1:2", "D9:9"]}


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content = 0, 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MNEMETER_LOCOMO_URL", f"http://127.0.0.1:{server.server_port}/data")
        monkeypatch.setenv("MNEMETER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "LOCOMO_SHA256", hashlib.sha256(CONTENT).hexdigest())
        yield server
        server.shutdown()


def count_questions():
    with open_source("locomo") as source:
        return source.dataset.survey().questions


def test_locomo_is_downloaded_once_and_again_if_damaged(server, tmp_path):
    assert (count_questions(), count_questions(), server.requests) == (2, 2, 1)
    (tmp_path / "cache" / "locomo10.json").write_bytes(CONTENT[:-5])
    assert (count_questions(), server.requests) == (2, 2)


@pytest.mark.parametrize(("status", "content", "message"), [(200, b"[]", "sha256"), (404, b"", "HTTP 404")])
def test_a_wrong_download_is_not_kept(server, tmp_path, status, content, message):
    server.status, server.content = status, content
    with pytest.raises(InvalidInput, match=message):
        count_questions()
    assert not list(tmp_path.glob("cache/*"))


def audited(dataset):
    (haystack,) = dataset.haystacks()
    return [q.audited and {haystack.source_ids[id] for id in q.audited} for q in haystack.questions]


def test_an_audit_adds_labels_and_keeps_the_hash(tmp_path):
    data, audit = tmp_path / "data.json", tmp_path / "errors.json"
    data.write_bytes(CONTENT)
    audit.write_text(json.dumps([CORRECTION]))
    plain, given = load_dataset(data), load_dataset(data, audit=audit)
    audit.rename(tmp_path / "audit-1.json")
    assert audited(plain) == [None, None]
    assert audited(given) == audited(load_dataset(data)) == [{"D1:1"}, {"D1:2"}]
    assert given.sha256 == plain.sha256
    assert list(given.survey().label_counts.values()) == [1]


def test_an_audit_of_other_data_is_refused(tmp_path):
    data, audit = tmp_path / "data.json", tmp_path / "errors.json"
    data.write_bytes(CONTENT)
    audit.write_text(json.dumps([{**CORRECTION, "question": "Another?"}]))
    with pytest.raises(InvalidInput, match="corrects no question"):
        load_dataset(data, audit=audit)
