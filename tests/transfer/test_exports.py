import json
from datetime import UTC, datetime

import pytest

from mnemeter.transfer.importers import sources

ROOT = "00000000-0000-4000-8000-000000000000"


def lines(*records):
    return "\n".join(map(json.dumps, records))


def node(parent, role, time, *parts, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "create_time": time, "content": content} | more,
    }


def claude(uuid, parent, sender, minute, text, *content):
    message = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": text}
    return message | {"created_at": f"2026-01-05T10:{minute:02}:00Z", "content": list(content)}


def letta(role, text, *calls):
    calls = [{"function": {"name": name, "arguments": json.dumps({"message": said})}} for name, said in calls]
    return {"role": role, "content": [{"type": "text", "text": text}], "tool_calls": calls or None}


def edge(uuid, fact, **times):
    return {"uuid": uuid, "name": "IS", "fact": fact, "created_at": "2025-01-01T00:00:00.123456789Z"} | times


ANSWER = 'Try \ue200entity\ue202["x","Merino"]\ue201 wool. \ue200cite\ue202turn0\ue201【3†source】'
MAPPING = {
    "old": node("q", "assistant", 1770000001, "Cotton"),
    "root": {"parent": None, "message": None},
    "q": node("root", "user", 1770000000, {"content_type": "image_asset_pointer"}, "Which yarn?"),
    "think": node("q", "assistant", None, "Hm", kind="thoughts"),
    "bio": node("think", "assistant", None, "Weaves", recipient="bio"),
    "a": node("bio", "assistant", 1770000002.5, ANSWER),
}
CLAUDE_CHAT = [
    claude("d", "c", "assistant", 4, "Hm. Oak", {"type": "thinking"}, {"type": "text", "text": "Oak"}),
    claude("a", ROOT, "human", 1, "Which lume?"),
    claude("b", "a", "assistant", 2, "Pine"),
    claude("c", ROOT, "human", 3, "Which loom?"),
]
AGENT = {
    "name": "weaver",
    "system": "Be brief",
    "block_ids": ["b"],
    "messages": [
        letta("system", "Be brief"),
        letta("user", json.dumps({"type": "heartbeat"})),
        letta("user", json.dumps({"type": "user_message", "message": "Hello"})),
        letta("assistant", "Greet them", ("send_message", "Hi")),
        letta("assistant", "Save it", ("memory_insert", "x")),
    ],
}
TURN = {"type": "user", "uuid": "u", "sessionId": "s", "message": {"content": "Warp it"}}
EXPORTS = {
    "chatgpt": (
        {
            "conversations-000.json": [{}, {"id": "c", "current_node": "gone", "mapping": MAPPING}],
            "user.json": {"email": "a@example.com"},
            "new_kind.json": [{"content": "Thumbs down"}],
        },
        [("assistant", "Try Merino wool."), ("user", "Which yarn?")],
    ),
    "claude-ai": (
        {
            "conversations.json": [{"uuid": "c", "chat_messages": CLAUDE_CHAT}],
            "users.json": [{"uuid": "u", "full_name": "A", "email_address": "a@example.com"}],
            "memories.json": [{"conversations_memory": "Weaves"}],
        },
        [("assistant", "Oak"), (None, "Weaves"), ("user", "Which loom?")],
    ),
    "claude-code": (
        {
            "s.jsonl": lines({"type": "new-kind"}, TURN) + '\n{"type": "assis',
            "t.jsonl": lines(TURN | {"sessionId": "t"}),
            "s/tool-results/a.txt": "Output",
        },
        [("user", "Warp it")],
    ),
    "codex": (
        {
            "rollout.jsonl": lines(
                {"id": "r", "timestamp": "2025-06-01T10:00:00Z", "instructions": "Be brief"},
                {"record_type": "state"},
                *[{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "ok"}]}] * 2,
            )
        },
        [("user", "ok"), ("user", "ok")],
    ),
    "slack": (
        {
            "users.json": [{"id": "U1", "profile": {"display_name": "", "real_name": "Ira"}}],
            "looms/2026-01-05.json": [
                {
                    "type": "message",
                    "subtype": "channel_join",
                    "user": "U1",
                    "ts": "1770000000.1",
                    "text": "x",
                },
                {
                    "type": "message",
                    "user": "U1",
                    "ts": "1770000000.2",
                    "text": "<@U1> &amp;lt; <@U2> <#C|dye>",
                },
                {"type": "message", "bot_id": "B", "username": "ci", "ts": "1770000000.3"}
                | {"text": "", "attachments": [{"text": "Built"}]},
            ],
        },
        [("Ira", "@Ira &lt; @U2 #dye"), ("ci", "Built")],
    ),
    "telegram": (
        {
            "result.json": {
                "personal_information": {"phone_number": "1"},
                "chats": {
                    "list": [
                        {"id": 1, "messages": [{"id": 1, "from": "Ira", "text": ["W", {"text": "oo"}, "l"]}]},
                        {"messages": [{"id": 1, "from": None, "text": "Bye"}, {"type": "service"}], "id": 2},
                    ]
                },
            }
        },
        [("Deleted account", "Bye"), ("Ira", "Wool")],
    ),
    "whatsapp": (
        {
            "Chat mit Webern.txt": '13.01.26, 08:01 - Ira renamed it "Plan: A"\n'
            "13.01.26, 08:02 - Ira: At: 7\n\n- x\n"
            "13.01.26, 08:03 - +1 555: ok <This message was edited>\n13.01.26, 08:03 - +1 555: ok\n"
            "13.01.26, 08:04 - Ira: <Media omitted>\n13.01.26, 08:04 - Ira: You deleted this message\n"
            "13.01.26, 08:05 - Ira: a.jpg (file attached)\nMy loom"
        },
        [("Ira", "At: 7\n\n- x"), ("Ira", "My loom"), ("+1 555", "ok"), ("+1 555", "ok")],
    ),
    "sharegpt": (
        {
            "a.jsonl": lines(
                {"conversations": []},
                {
                    "id": 1,
                    "conversations": [{"from": "system", "value": "x"}, {"from": "human", "value": "Hi"}],
                }
                | {"chosen": {"from": "gpt", "value": "Yes"}, "rejected": {"from": "gpt", "value": "No"}},
            )
        },
        [("user", "Hi"), ("assistant", "Yes")],
    ),
    "letta": (
        {
            "a.json": json.dumps(
                json.dumps({"agents": [AGENT], "blocks": [{"label": "human", "value": "Dyes"}]})
            )
        },
        [("user", "Hello"), ("assistant", "Hi"), (None, "human: Dyes")],
    ),
    "mcp-memory": (
        {
            "memory.json": lines(
                {"type": "entity", "name": "Loom", "entityType": "tool", "observations": ["Oak"]},
                {"type": "relation", "from": "Loom", "to": "Barn", "relationType": "is_in"},
            )
        },
        [(None, "Loom (tool)"), (None, "Loom is in Barn"), (None, "Loom: Oak")],
    ),
    "deerflow": (
        {
            "memory.json": {
                "user": {"workContext": {"summary": "Weaves", "updatedAt": ""}, "topOfMind": {"summary": ""}},
                "facts": [
                    {"content": "Uses cm", "category": "correction", "createdAt": "", "sourceError": "x"}
                ],
            }
        },
        [(None, "Uses cm"), (None, "Weaves")],
    ),
    "zep": (
        {
            "a.json": {
                "edges": [
                    edge("1", "Ended", invalid_at="2024-01-01T00:00:00Z"),
                    edge("2", "Expired", expired_at="2025-02-01T00:00:00Z"),
                    edge("3", "Never", valid_at="2025-01-01T00:00:00Z", invalid_at="2025-01-01T00:00:00Z"),
                    edge("4", "Leased", expired_at="2025-02-01T00:00:00Z", invalid_at="2200-01-01T00:00:00Z"),
                ]
            }
        },
        [(None, "Leased")],
    ),
    "mem0": (
        {
            "a.json": {
                "results": [],
                "relations": [{"source": "user_id:_ira", "relationship": "has_a", "destination": "loom"}],
            }
        },
        [(None, "ira has a loom")],
    ),
}


@pytest.mark.parametrize("format", EXPORTS)
def test_an_export_as_a_zip_and_again_as_a_streamed_folder(run, held, monkeypatch, format):
    files, expected = EXPORTS[format]
    assert list(run("export.zip", files)["formats"]) == [format]
    assert [(record.speaker or record.role, record.text) for record in held()] == expected
    monkeypatch.setattr(sources, "_LARGE_BYTES", 0)
    again = run("export/", files, "--format", format)
    assert (again["stored"], again["unchanged"] >= len(expected)) == (0, True)


def test_skipped_turns_are_counted_by_kind(run):
    chat = [{"id": "c", "current_node": "old", "mapping": MAPPING}]
    assert run("a.json", chat)["left_out"] == {"abandoned turns": 3}


def test_the_wrong_format_stores_nothing(run, db):
    assert "Found no notes or messages" in run("a.json", [{"text": "Tea"}], "--format", "chatgpt")
    assert not db.exists()


def test_a_later_export_ends_a_fact(run, held):
    run("a.json", [edge("1", "Has a loom")])
    run("a.json", [edge("1", "Has a loom", invalid_at="2025-06-01T00:00:00Z")])
    assert held() == []


def test_relations_go_where_the_memories_do(run, held):
    relation = {"source": "ira", "relationship": "has", "target": "loom"}
    run("a.json", {"results": [{"memory": "Weaves", "user_id": "ira"}], "relations": [relation]})
    assert [note.text for note in held(user="ira")] == ["Weaves", "ira has loom"]


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("[1/2/26, 12:05:00\u202fAM]", "\u200e[1/13/26, 1:00:00 PM]", ()),
        ("02/01/2026, 00:05 -", "13/01/2026, 13:00 -", ()),
        ("2026-01-02 00:05 -", "2026-01-03 13:00 -", ()),
        ("26/01/02, 00:05 -", "26/01/13, 13:00 -", ()),
        ("02.01.26, 00:05 -", "03.01.26, 13:00 -", ("--date-order", "dmy")),
    ],
)
def test_whatsapp_dates(run, held, first, second, options):
    run("_chat.txt", f"{first} ~\u202fIra: a\r\n{second} Jo: b", "--timezone", "Europe/Paris", *options)
    assert (held()[0].speaker, held()[0].at) == ("Ira", datetime(2026, 1, 1, 23, 5, tzinfo=UTC))


def test_whatsapp_asks_when_nothing_settles_the_order(run):
    assert "--date-order" in run("a.txt", "02/01/2026, 00:05 - Ira: a")


def test_a_title_above_a_chat_does_not_make_it_text(run):
    assert run("a.txt", "Our chat\n\n13/01/2026, 08:00 - Ira: Hi")["messages"] == 1


def test_deerflow_keeps_time_confidence_and_category(run, held):
    fact = {"content": "Uses cm", "category": "habit", "confidence": 0.8, "createdAt": "2026-01-05T10:00:00Z"}
    run("a.json", {"lastUpdated": "", "facts": [fact]})
    (note,) = held()
    assert (note.tags, note.confidence, note.at.day) == (("habit",), 0.8, 5)


def test_a_diary_is_not_a_chat(run):
    assert run("a.txt", "13/01/2026, 08:00 - Wove a scarf")["formats"] == {"text": 1}


def test_telegram_prefers_the_time_with_no_zone_to_guess(run, held):
    message = {"type": "message", "from": "Ira", "date": "2026-01-05T10:00:00"}
    messages = [
        message | {"id": 1, "text": "a", "date_unixtime": "1767600000"},
        message | {"id": 2, "text": "b"},
    ]
    run("result.json", {"id": 1, "type": "personal_chat", "messages": messages}, "--timezone", "Europe/Paris")
    assert [record.at.hour for record in held()] == [8, 9]
