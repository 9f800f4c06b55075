import json

import pytest

from mnemeter import InvalidInput
from mnemeter.evaluation import load_dataset

HEADER = "query-id\tcorpus-id\tscore\n"
CORPUS = [
    {"_id": "007", "title": "Tides", "text": "The moon pulls the sea."},
    {"_id": "7", "text": "Fog forms over cold water."},
    {"_id": "1", "title": "Reefs", "text": ""},
    {"_id": "2", "title": "", "text": " "},
]
QUERIES = [{"_id": str(number), "text": f"question {number}"} for number in range(1, 5)]


@pytest.fixture
def folder(tmp_path):
    for name, rows in (("corpus", CORPUS), ("queries", QUERIES)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "qrels").mkdir()
    labels = "1\t007\t2\n1\t7\t0\n1\tgone\t1\n\n2\t7\t0\n3\t2\t1\n"
    (tmp_path / "qrels/test.tsv").write_text(HEADER + labels, "utf-8-sig", newline="\r\n")
    (tmp_path / "qrels/dev.tsv").write_text(HEADER + "4\t1\t1\n")
    return tmp_path


def labels(path):
    (haystack,) = load_dataset(path).haystacks()
    return {q.id: {haystack.source_ids[id] for id in q.relevant} for q in haystack.questions}


@pytest.mark.parametrize("name", ["", "corpus.jsonl", "qrels/test.tsv"])
def test_the_test_split_is_read_and_what_is_left_out_is_counted(folder, name):
    (haystack,) = load_dataset(folder / name).haystacks()
    texts = ["Tides\nThe moon pulls the sea.", "Fog forms over cold water.", "Reefs"]
    assert [item.text for item in haystack.items] == texts
    assert labels(folder / name) == {"1": {"007"}}
    assert haystack.unanswerable == ()
    assert haystack.label_counts == {
        "documents left out as they are empty": 1,
        "evidence ids dropped as they match nothing": 2,
        "questions left out as they have no evidence": 2,
    }


def test_another_split_is_chosen_by_its_file(folder):
    assert labels(folder / "qrels/dev.tsv") == {"4": {"1"}}
    (folder / "qrels/test.tsv").unlink()
    with pytest.raises(InvalidInput, match=r"Name the split.*dev\.tsv"):
        load_dataset(folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qrels/test.tsv", "1\t007\t1\n", "no header"),
        ("qrels/test.tsv", HEADER + "1\t007\thigh\n", "line 2: score"),
        ("corpus.jsonl", '{"text": "no id"}', "line 1: _id"),
        ("corpus.jsonl", '{"_id": 1, "text": "a"}\n{"_id": "1", "text": "b"}', "line 2.*used twice"),
    ],
)
def test_a_fault_is_placed(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(InvalidInput, match=message):
        labels(folder)
