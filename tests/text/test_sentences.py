import pytest

from mnemeter.text.sentences import Layout, sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Hi! I see Dr. Okafor, e.g. on v3.1 days. ok?",
            ["Hi!", "I see Dr. Okafor, e.g. on v3.1 days.", "ok?"],
        ),
        ("one\r\n\r\n- two\n2) three", ["one", "two", "three"]),
        ('Fix: "I is here. I eats." Thanks', ["Fix:", '"I is here.', 'I eats."', "Thanks"]),
        ("你好。再见！", ["你好。", "再见！"]),
        ("I got an A. Hi.", ["I got an A. Hi."]),
        (" ...\n---\n", []),
    ],
)
def test_where_a_text_is_cut(text, expected):
    assert [text[one.start : one.end] for one in sentences(text)] == expected


def test_quotations_and_fences_are_noted_and_end():
    text = 'He said "Go. Run now." I stayed.\n```\ncode here\n```\n> cited\nMy screen is 27" wide. Good.'
    found = sentences(text)

    def marked(mark):
        return [text[one.start : one.end] for one in found if one.layout & mark]

    assert marked(Layout.QUOTED) == ['Run now."']
    assert marked(Layout.SET_APART) == ["code here", "> cited"]
