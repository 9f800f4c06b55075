import pytest

from mnemeter.model.messages import parse_messages
from mnemeter.transfer.importers import claude_code, codex


def said(messages):
    return [(message["role"], message["content"]) for message in messages]


def line(uuid, parent, role, content, **more):
    fields = {"type": role, "uuid": uuid, "parentUuid": parent, "sessionId": "s"}
    return fields | {"timestamp": "2026-01-05T10:00:00.1Z", "message": {"content": content}} | more


def item(role, *parts, second=0):
    content = [{"type": "input_text", "text": part} for part in parts]
    payload = {"type": "message", "role": role, "content": content}
    return {"timestamp": f"2026-01-05T10:00:{second:02}Z", "type": "response_item", "payload": payload}


def test_claude_code_keeps_only_what_was_typed_and_answered():
    lines = [
        {"type": "summary", "summary": "Looms"},
        [],
        line("a", None, "user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        line("b", "a", "user", "<ide_selection>x</ide_selection>Warp <b>it</b>"),
        line(
            "c", "b", "assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done"}]
        ),
        line("d", "c", "user", [{"type": "tool_result", "content": "ok"}]),
        line("e", "c", "attachment", None, attachment={"type": "queued_command", "prompt": "In wool"}),
        line("f", "e", "user", "[Request interrupted by user for tool use]"),
        line("g", "f", "user", "So far", isCompactSummary=True),
        line("h", "g", "user", "<system-reminder>\nx\n</system-reminder>"),
        line("b", "a", "user", "Warp <b>it</b>"),
    ]
    found = claude_code.messages(lines)
    assert said(found) == [("user", "Warp <b>it</b>"), ("assistant", "Done"), ("user", "In wool")]
    assert [message.id for message in parse_messages(found)] == ["b", "c", "e"]


def test_claude_code_drops_a_rewound_branch():
    lines = [line("a", None, "assistant", "Hi"), line("b", "a", "user", "Red")]
    lines += [line("c", "b", "assistant", "Red it is"), line("d", "a", "user", "Blue")]
    assert said(claude_code.messages(lines)) == [("assistant", "Hi"), ("user", "Blue")]


def test_codex_judges_each_part_and_rolls_back():
    lines = [
        item("developer", "Be careful"),
        item("user", "# AGENTS.md instructions for /x\nTabs", "<skill>\nx\n</skill>", "<div>Fix this</div>"),
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "Fixed"}},
        item("assistant", "Fixed"),
        item("user", "Red"),
        item("user", "<turn_aborted>x</turn_aborted>"),
        item("assistant", "Red it is"),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
    ]
    assert said(codex.messages(lines)) == [("user", "<div>Fix this</div>"), ("assistant", "Fixed")]


def test_codex_ids_do_not_depend_on_where_reading_starts():
    lines = [item("user", "ok", second=1), item("user", "ok", second=2)]
    first, second = codex.messages(lines)
    assert first["id"] != second["id"]
    assert codex.messages(lines[1:]) == [second]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <R>x</R>b<R>\ny <i>\n</R> c", ["a b c"]),
        ("<R>x</R>\n", []),
        ("Why <R>? <R>x</R>", ["Why <R>?"]),
        ("<R>" * 30_000, ["<R>" * 30_000]),
    ],
    ids=["several", "whole", "lone tag", "many lone tags"],
)
def test_reminders_are_not_speech(text, kept):
    parsed = parse_messages([{"role": "user", "content": text.replace("R>", "system-reminder>")}])
    assert [message.text.replace("system-reminder>", "R>") for message in parsed] == kept
