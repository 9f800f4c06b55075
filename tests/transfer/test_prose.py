import pytest

from mnemeter.transfer.importers.prose import prose_notes


def notes(text):
    return list(prose_notes(text.split("\n"), "n.md"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\n## B ##\none\n# C\ntwo", {3: "A > B: one", 5: "C: two"}),
        ("A • B\n===\n• one • two\n• three", {3: "A • B: one • two", 4: "A • B: three"}),
        ("9. one\n   - inner\n10. two", {1: "one\n   - inner", 3: "two"}),
        ("one\n---\ntwo\n\n=====\n\nthree", {1: "one", 3: "two", 7: "three"}),
        ("[a]: b\n\n<!-- c -->\n\n    # d", {1: "[a]: b", 3: "<!-- c -->", 5: "# d"}),
        ("- run\n  ~~~\n  a\n\n  b\n  ~~~", {1: "run\n  ~~~\n  a\n\n  b\n  ~~~"}),
        ("---\nby: me\n---\none", {4: "one"}),
        ("", {}),
    ],
)
def test_where_notes_start_and_end(text, expected):
    assert {line: note["text"] for line, note in notes(text)} == expected


def test_a_long_line_of_backticks_is_one_note():
    text = "`" * 100_000 + "a`"
    assert [note["text"] for _, note in notes(text)] == [text]


@pytest.mark.parametrize(
    ("front_matter", "expected"),
    [
        ('title: "A: b"\ndone: no\non: 2024-03-15', {"title": "A: b", "done": "no", "on": "2024-03-15"}),
        ("tags: [a, b]\nmade: {{date}}\nblank:", {"tags": "[a, b]", "made": "{{date}}", "blank": ""}),
        ("title: Re: tea", {"front_matter": "title: Re: tea"}),
    ],
)
def test_front_matter_stays_text(front_matter, expected):
    ((_, note),) = notes(f"---\n{front_matter}\n---\none")
    assert note == {"text": "one", "metadata": expected | {"source": "n.md"}}
