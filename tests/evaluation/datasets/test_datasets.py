import json
from datetime import UTC, datetime

import pytest

from mnemeter.evaluation import Trust, load_dataset
from mnemeter.evaluation.datasets.builder import DROPPED, LEFT_OUT, REPAIRED
from mnemeter.model.errors import InvalidInput

MEMORY = {"type": "memory", "id": "m", "text": "Tea at four."}
QUESTION = {"type": "question", "id": "q", "query": "Tea?", "should_return": ["m"]}


def only_haystack(path):
    (haystack,) = load_dataset(path).haystacks()
    return haystack


def named(haystack, item_ids):
    return {haystack.source_ids[item_id] for item_id in item_ids}


def write_json(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1), encoding)
    return path


@pytest.mark.parametrize(
    ("path", "data_format", "questions", "unanswerable"),
    [
        ("locomo/locomo-dev.json", "locomo", 760, 237),
        ("beam", "beam", 179, 20),
        ("beam/1", "beam", 18, 2),
        ("beam/1/chat.json", "beam", 18, 2),
        ("membrane/recall_dataset.jsonl", "membrane", 18, 0),
        ("longmemeval/oracle-sample.json", "longmemeval", 1, 1),
    ],
)
def test_public_sets_are_detected_and_counted(public_data, path, data_format, questions, unanswerable):
    dataset = load_dataset(public_data / path)
    survey = dataset.survey()
    assert (dataset.format, survey.questions, survey.unanswerable) == (data_format, questions, unanswerable)


def test_the_bundled_set_is_large_enough_and_says_who_labelled_it():
    dataset = load_dataset()
    survey = dataset.survey()
    assert survey.items >= 300
    assert survey.questions + survey.unanswerable >= 100
    assert "model-labelled" in dataset.labelled_by


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_locomo_evidence_is_repaired_or_counted(tmp_path, encoding):
    conversation = {
        "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a red kite"}],
        "session_10_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [{"speaker": "Al", "dia_id": "D2:5", "text": "Hello."}],
        "session_11_date_time": "1:56 pm on 9 May, 2023",
    }
    labels = [["D2:5; D10:1"], ["D:2:05", "D9:9"], ["D9:9"], []]
    qa = [{"question": "?", "answer": 7, "category": 2, "evidence": evidence} for evidence in labels]
    qa.append({"question": "?", "category": 5, "evidence": ["D2:5"]})
    sample = {"sample_id": "c", "conversation": conversation, "qa": qa, "session_summary": {"s": "leak"}}

    haystack = only_haystack(write_json(tmp_path / "any.txt", [sample], encoding))

    assert [item.spoken_text for item in haystack.items] == ["Al: Hello.", "Bo: Look! [image: a red kite]"]
    assert haystack.items[1].at == datetime(2023, 5, 8, 13, 56, tzinfo=UTC)
    assert [named(haystack, q.relevant) for q in haystack.questions] == [{"D2:5", "D10:1"}, {"D2:5"}]
    assert (haystack.questions[0].category, haystack.questions[0].answer) == ("temporal", "7")
    assert haystack.label_counts == {REPAIRED: 3, DROPPED: 2, LEFT_OUT: 2}
    assert len(haystack.unanswerable) == 1


def test_beam_inherits_times_strips_markers_and_marks_stale_ids(tmp_path):
    first = {"role": "user", "id": 0, "content": "Budget 5 ->-> 1,N/A", "time_anchor": "March-15-2024"}
    second = {"role": "assistant", "id": 1, "content": "Budget 6"}
    write_json(tmp_path / "chat.json", [{"turns": [[first]]}, {"turns": [[second]]}])
    update = {"question": "Budget?", "source_chat_ids": {"original_info": [0], "updated_info": [[1]]}}
    write_json(tmp_path / "probing_questions/probing_questions.json", {"knowledge_update": [update]})

    haystack = only_haystack(tmp_path)

    assert [item.text for item in haystack.items] == ["Budget 5", "Budget 6"]
    assert {item.at for item in haystack.items} == {datetime(2024, 3, 15, tzinfo=UTC)}
    assert len({item.thread for item in haystack.items}) == 2
    assert named(haystack, haystack.questions[0].relevant) == {"0", "1"}
    assert named(haystack, haystack.questions[0].stale) == {"0"}


def test_longmemeval_is_streamed_and_hides_its_session_names(tmp_path):
    instance = {
        "question_id": "a",
        "question": "Best time?",
        "question_date": "2023/06/01 (Thu) 00:58",
        "haystack_dates": ["2023/05/27 (Sat) 10:20", "2023/05/25 (Thu) 20:21"],
        "haystack_session_ids": ["answer_1", "filler"],
        "haystack_sessions": [
            [{"role": "user", "content": "25:50", "has_answer": True}],
            [{"role": "user", "content": "Hello"}],
        ],
    }
    path = tmp_path / "cut-short.json"
    path.write_text(f'[{json.dumps(instance)}, {{"question_id": ')

    stream = load_dataset(path).haystacks()
    haystack = next(stream)

    assert [item.text for item in haystack.items] == ["Hello", "25:50"]
    assert haystack.questions[0].relevant == {haystack.items[1].id}
    assert "answer" not in repr(haystack.items)
    with pytest.raises(InvalidInput, match="complete"):
        next(stream)


def test_membranes_later_format(write_jsonl):
    trust = {"max_sensitivity": "medium", "scopes": ["a", "b"], "authenticated": True}
    query = {"type": "query", "key": "q", "text": "?", "expected": ["r"], "k": 0, "trust": trust}
    record = {"type": "record", "key": "r", "text": "Restart", "sensitivity": "odd", "steps": ["stop"]}
    haystack = only_haystack(
        write_jsonl({**query, "memory_types": ["competence"]}, {**record, "memory_type": "competence"})
    )
    (item,), (question,) = haystack.items, haystack.questions
    assert (item.type, item.sensitivity, item.key) == ("competence", "low", None)
    assert (question.k, question.trust) == (None, Trust(("a", "b"), "medium", ("competence",)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_our_format_reads_the_same_however_it_was_saved(write_jsonl, shop_rows, encoding):
    clean = only_haystack(write_jsonl(*shop_rows))
    shouted = [{name.upper(): value for name, value in row.items()} for row in shop_rows]
    assert only_haystack(write_jsonl(*shouted, encoding=encoding, newline="\r\n\r\n")) == clean
    assert (len(clean.items), len(clean.questions), len(clean.unanswerable)) == (4, 2, 1)


@pytest.mark.parametrize("at", ["2024-03-15", "15 March 2024", "Mar 15, 2024", "2024-03-15T09:00+09:00"])
def test_times_with_one_reading_are_accepted(write_jsonl, at):
    assert only_haystack(write_jsonl({**MEMORY, "at": at})).items[0].at == datetime(2024, 3, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([{"hello": 1}], "is not LoCoMo"),
        ([MEMORY, MEMORY], "line 2: the id 'm' is used twice"),
        ([MEMORY, QUESTION, QUESTION], "line 3: the question id 'q' is used twice"),
        ([MEMORY, {**QUESTION, "haystack": "other"}], "line 2: .*name no memory"),
        ([MEMORY, {**QUESTION, "k": 0}], "line 2: k"),
        ([MEMORY, {"type": "note"}], "line 2: the type is 'note'"),
        ([MEMORY, 7], "line 2 is not a JSON object"),
        ([{**MEMORY, "at": "01/02/2024"}], "line 1: at.*ambiguous"),
        ([{**MEMORY, "text": " "}], "line 1: text.*blank"),
        ([{**MEMORY, "sensitivty": "high"}], "line 1: sensitivty"),
        ([{**MEMORY, "sensitivity": "secret"}], "not one of public"),
        ([{"type": "query", "key": "q", "text": "?", "expected": ["gone"]}], "gone.*name no memory"),
    ],
)
def test_faults_are_named_with_their_line(write_jsonl, rows, message):
    with pytest.raises(InvalidInput, match=message):
        load_dataset(write_jsonl(*rows))


def test_our_rows_may_be_a_json_array(tmp_path, write_jsonl, shop_rows):
    assert only_haystack(write_json(tmp_path / "a.json", shop_rows)) == only_haystack(write_jsonl(*shop_rows))


@pytest.mark.parametrize(("question", "message"), [(None, "must be text, not null"), (" ", "is blank")])
def test_a_published_question_without_text_is_refused(tmp_path, question, message):
    sample = {"sample_id": "c", "conversation": {}, "qa": [{"question": question, "category": 5}]}
    with pytest.raises(InvalidInput, match=f"entry 1: .*{message}"):
        only_haystack(write_json(tmp_path / "a.json", [sample]))
