import json

from mnemeter.evaluation import load_dataset


def test_ids_with_a_decimal_point_and_roles_in_capitals_are_read(tmp_path):
    messages = [{"role": "User", "id": 0, "content": "One"}, {"role": "user", "id": 1.0, "content": "Two"}]
    questions = {"recall": [{"question": "Which?", "source_chat_ids": [0.0, 1], "answer": None}]}
    (tmp_path / "chat.json").write_text(json.dumps([{"turns": [messages]}]))
    (tmp_path / "probing_questions.json").write_text(json.dumps(questions))
    (haystack,) = load_dataset(tmp_path).haystacks()
    assert [item.role for item in haystack.items] == ["user", "user"]
    assert (len(haystack.questions[0].relevant), haystack.questions[0].answer) == (2, None)
