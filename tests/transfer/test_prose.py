import pytest

from mnemeter.transfer.importers.front_matter import split_front_matter
from mnemeter.transfer.importers.markup import LOST_LINE, readable, without_comments
from mnemeter.transfer.importers.prose import prose_notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\n## B ##\none\n# C\ntwo", {3: "A > B: one", 5: "C: two"}),
        ("A • B\n===\n• one • two\n• three", {3: "A • B: one • two", 4: "A • B: three"}),
        ("9. one\n   - inner\n10. two", {1: "one\n   - inner", 3: "two"}),
        ("one\n---\ntwo\n\n=====\n\nthree", {1: "one", 3: "two", 7: "three"}),
        ("[a]: b\n\n<!-- c -->\n\n    # d", {1: "[a]: b", 3: "<!-- c -->", 5: "# d"}),
        ("- run\n  ~~~\n  a\n\n  b\n  ~~~", {1: "run\n  ~~~\n  a\n\n  b\n  ~~~"}),
        ("# A\n## Bare\n## B\none", {2: "A > Bare", 4: "A > B: one"}),
        ("", {}),
    ],
)
def test_where_notes_start_and_end(text, expected):
    assert dict(prose_notes(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never:\n\n- a\n\n* b\n\nLater\n", ["Never: a", "Never: b", "Later"]),
        ("Avoid all\nof these\n1) a\n2) b", ["Avoid all\nof these\n- a", "Avoid all\nof these\n- b"]),
        ("These are banned.\n+ a", ["These are banned.", "These are banned.\n- a"]),
        ("Do:\n- a\nDon't:\n- b\n**Maybe**\n- c", ["Do: a", "Don't: b", "**Maybe**\n- c"]),
        ("No:\n- a long\nline\n- b", ["No: a long\nline", "No: b"]),
        ("- Never\n\n  - a\n\n    - b\n- c", ["Never\n\n  - a\n\n    - b", "c"]),
        ("1. Never\n  - a\n  - b\n2. c", ["Never\n  - a\n  - b", "c"]),
        ("1. Never\n\n  - a\n\n  - b", ["Never\n\n  - a\n\n  - b"]),
        ("Never run:\n\n```\nrm\n```", ["Never run:\n```\nrm\n```"]),
        ("Never:\n\n    - a\n\n    - b", ["Never:\n- a", "Never:\n- b"]),
        ("Never do this:\n\nPush to main\n\nTea", ["Never do this:\nPush to main", "Tea"]),
        ("No:\n- a\n\n> Quote\n\n- b", ["No: a", "> Quote", "b"]),
        ("No:\n- a\n# H\n- b", ["No: a", "H: b"]),
    ],
)
def test_an_item_keeps_its_lead_in(text, expected):
    assert [note for _, note in prose_notes(text)] == expected


def test_a_long_lead_in_does_not_multiply():
    text = "word " * 2000 + "never:\n" + "- an item\n" * 3000
    notes = [note for _, note in prose_notes(text)]
    assert all("never:" in note for note in notes)
    assert sum(note.count("an item") for note in notes) == 3000
    assert sum(map(len, notes)) < 4 * len(text)


def test_a_long_line_of_backticks_is_one_note():
    text = "`" * 100_000 + "a`"
    assert [note for _, note in prose_notes(without_comments(text))] == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <!-- x\n\n- y\n```\n# z --> b", "a b"),
        ("No:\n<!-- x -->\n- a %%y%%", "No:\n- a "),
        ("`<!-- x -->` and ``%% ` %%``", "`<!-- x -->` and ``%% ` %%``"),
        ("````\n```\n<!-- x -->\n````\n<!-- y -->", "````\n```\n<!-- x -->\n````\n"),
        ("a ` b\n- c <!-- x --> `d`", "a ` b\n- c `d`"),
        ("a <!-- b, 5%% and 6%%", "a <!-- b, 5%% and 6%%"),
        ("```dataview\nLIST\n```\na", "a"),
    ],
)
def test_comments_go_and_code_stays(text, expected):
    assert without_comments(text).replace(LOST_LINE, "") == expected


def test_obsidian_syntax():
    text = "[[Loom#Oak|it]] ![[a.png]]#1 #wool/raw `[[x]] #no` ^id1"
    assert readable(text)[1] == ["wool/raw"]
    assert readable(text)[0] == "it (Loom > Oak) #1 #wool/raw `[[x]] #no`"


@pytest.mark.parametrize(
    ("front_matter", "expected"),
    [
        ('title: "A: b"\ndone: no\non: 2024-03-15', {"title": "A: b", "done": "no", "on": "2024-03-15"}),
        ("tags: [a, b]\nmade: {{date}}\nblank:", {"tags": ["a", "b"], "made": "{{date}}", "blank": ""}),
        ("title: Re: tea\ntags:\n- a\nby: @me", {"title": "Re: tea", "tags": ["a"], "by": "@me"}),
        ("due date: >\n  next\n  week\nin: [[Barn]]", {"due date": "next week", "in": "[[Barn]]"}),
        ("id: 1\n---\n\n---\ntitle: Two", {"id": "1", "title": "Two"}),
    ],
)
def test_front_matter_stays_text(front_matter, expected):
    properties, body = split_front_matter(f"---\n{front_matter}\n---\none")
    assert (dict(properties), body.strip()) == (expected, "one")


def test_a_vault(run, held):
    vault = {
        "Y/Mill.md": "---\ntags: wool, trade\ncreated: 2026-02-03\ncssclass: w\nsells: [warp, weft]\n---",
        "a.md": "---\r\ntitle: Re: looms\r\n---\r\nOak is best #wood\r\n\r\n@docs/more.md\r\n",
        "b.md": "# Dye in May",
        "Rules.md": "Off limits\n---\n- The vat\n",
        "Empty.md": "",
        ".trash/Old.md": "Gone",
    }
    assert run("vault/", vault)["left_out"] == {"empty files": 1}
    assert [(note.text, note.tags) for note in held()] == [
        ("Dye in May", ()),
        ("Mill: sells: warp, weft", ("wool", "trade")),
        ("Re: looms: Oak is best #wood", ("wood",)),
        ("Rules > Off limits: The vat", ()),
    ]
    assert held()[1].at.date().isoformat() == "2026-02-03"
