import math
from datetime import UTC, datetime

import pytest

from mnemeter.files.objects import json_objects, json_values
from mnemeter.files.spelled_times import parse_time
from mnemeter.files.spreadsheets import table_rows
from mnemeter.files.text import read_text, text_lines
from mnemeter.model.errors import InvalidInput

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text", ["hi", "Zoë 会议 🙂\nnext\n", "\x1b[0m@@##$$"]
)  # short or odd text fools guessers
def test_text_in_any_unicode_encoding(tmp_path, text, encoding):
    (path := tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(path) == "".join(text_lines(path)) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_joined_files_lose_their_marks_and_text_keeps_its_own(tmp_path, encoding, ending):
    (path := tmp_path / "a").write_bytes(f'{{"\\ufeffText": "a\ufeffb"}}{ending}'.encode(encoding) * 2)
    for text in (read_text(path), text_lines(path)):
        assert [row for _, row in json_objects(text, "a")] == [{"text": "a\ufeffb"}] * 2


def test_every_object_knows_its_line_whatever_its_strings_hold():
    (first, outer), (second, last) = json_values('\n{"a": "}\\"{\\\\", "b": [\n{},\n\n{"c": {}}]} {\n}')
    assert (first, second) == (2, 5)
    assert [each.line for each in (outer, *outer["b"], last)] == [2, 3, 5, 5]


def test_what_python_writes_is_read():
    ((_, (blank, large, half)),) = json_values(f'[NaN, {2**70}, "\\ud83d"]')
    assert (math.isnan(blank), large, half) == (True, 2**70, "\ud83d")


def test_jsonl_is_read_a_line_at_a_time():
    lines = iter(["{}\n", "unread"])
    assert (next(json_values(lines)), next(lines)) == ((1, {}), "unread")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{}\n{"a": 1\n{}\n', "line 3 is not JSON.*starts on line 2"),
        ('{}\n{"a": "b\n{}\n', "line 2 is not JSON"),
        ("{}\n}\n", "line 2 is not JSON"),
        ("[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ],
    ids=range(4),
)
def test_broken_json_is_located(text, message):
    with pytest.raises(InvalidInput, match=message):
        list(json_values(text))


@pytest.mark.parametrize(
    "table", ["Text;Size, cm\nTea, hot;1,5\n", 'text\n"Tea, hot"\n', "Notes, 2024\ntext|at\nTea, hot|\n"]
)
def test_the_delimiter_is_the_one_that_gives_a_known_column(table):
    assert [row["text"] for _, row in table_rows(table, "a", ["text"])] == ["Tea, hot"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/03/04 (Mon) 02:21", "2024-03-04T02:21"),
        ("1:56 pm on 8 May, 2023", "2023-05-08T13:56"),
        ("March-15-2024", "2024-03-15"),
        ("15th March 2024", "2024-03-15"),
        ("03/15/2024 12:05:07 AM", "2024-03-15T00:05:07"),
        ("15.03.2024", "2024-03-15"),
        ("05/05/2024", "2024-05-05"),
    ],
)
def test_a_time_with_one_reading(text, expected):
    assert parse_time(text) == datetime.fromisoformat(expected).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "01/02/2024",
            "1.2.2024 9:30",
            "15/03/24",
            "2024/15/03",
            "March 2024",
            "15 March",
            "10:30",
            "1e400",
        ),
        *("15 March 2024 9:30 CST", "15 March 2024 9:30 GMT+3", "201203151230", "9" * 200),
    ],
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError, match="unknown or ambiguous"):
        parse_time(text)
