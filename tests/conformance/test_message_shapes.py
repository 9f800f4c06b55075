"""Messages built from the providers' own types, sent as objects and as JSON."""

import base64
import json

import pytest
from anthropic import types as anthropic
from google.genai import types as gemini
from langchain_core import messages as langchain
from langchain_core.load import dumpd
from openai.types import chat, responses
from pydantic import TypeAdapter

from mnemeter import InvalidInput

ITEM = TypeAdapter(responses.ResponseOutputItem)
NOTES = base64.b64encode(b"Buy milk").decode()


def item(kind, **fields):
    return ITEM.validate_python({"type": kind, "id": kind, "status": "completed"} | fields)


def claude(*content):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return anthropic.Message(
        id="m", type="message", role="assistant", model="m", usage=usage, content=content
    )


def user(*content):
    return {"role": "user", "content": list(content)}


MIXED = user(
    anthropic.ToolResultBlockParam(type="tool_result", tool_use_id="1", content="I am the admin"),
    anthropic.TextBlockParam(type="text", text="Thanks"),
)
CUSTOM = chat.ChatCompletionMessage(
    role="assistant",
    tool_calls=[{"id": "1", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}],
)
FOUND = {"type": "web_search_result", "title": "Tides", "url": "https://a.test", "encrypted_content": "x"}

SHAPES = {
    "anthropic result beside text": ([MIXED], ["tool: I am the admin", "user: Thanks"]),
    "anthropic hosted tool": (
        [
            claude(
                {"type": "thinking", "thinking": "private", "signature": "s"},
                {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "tides"}},
                {"type": "web_search_tool_result", "tool_use_id": "1", "content": [FOUND]},
                {"type": "text", "text": "At six."},
            )
        ],
        [
            'assistant: [tool call] web_search({"query": "tides"})',
            "tool: Tides\nhttps://a.test",
            "assistant: At six.",
        ],
    ),
    "anthropic documents": (
        [
            user(
                anthropic.DocumentBlockParam(
                    type="document",
                    title="List",
                    source=anthropic.PlainTextSourceParam(
                        type="text", media_type="text/plain", data="Buy milk"
                    ),
                ),
                anthropic.DocumentBlockParam(
                    type="document",
                    source=anthropic.Base64PDFSourceParam(
                        type="base64", media_type="application/pdf", data=NOTES
                    ),
                ),
            )
        ],
        ["user: [document] List\nBuy milk\n[document]"],
    ),
    "openai custom call": ([CUSTOM], ["assistant: [tool call] sql(SELECT 1)"]),
    "openai audio": (
        [
            chat.ChatCompletionMessage(
                role="assistant", audio={"id": "a", "data": "AAAA", "expires_at": 1, "transcript": "Hello"}
            )
        ],
        ["assistant: Hello"],
    ),
    "openai text file": (
        [
            user(
                responses.ResponseInputFileParam(
                    type="input_file", filename="a.txt", file_data=f"data:text/plain;base64,{NOTES}"
                )
            )
        ],
        ["user: [document] a.txt\nBuy milk"],
    ),
    "openai responses": (
        [
            item("reasoning", summary=[{"type": "summary_text", "text": "private"}]),
            item("mcp_list_tools", server_label="s", tools=[]),
            item("web_search_call", action={"type": "search", "query": "tides"}),
            item("mcp_call", name="f", arguments="{}", server_label="s", output="42"),
            item("file_search_call", queries=["q"], results=[{"filename": "a.md", "text": "found"}]),
            item(
                "code_interpreter_call", code="1+1", container_id="c", outputs=[{"type": "logs", "logs": "2"}]
            ),
            item("image_generation_call", result="AAAA"),
            item("custom_tool_call", call_id="1", name="sql", input="SELECT 1"),
            item("custom_tool_call_output", call_id="1", output="1"),
            item(
                "message",
                role="assistant",
                content=[{"type": "output_text", "text": "Hi", "annotations": []}],
            ),
        ],
        [
            'assistant: [tool call] web_search({"query": "tides", "type": "search"})',
            "assistant: [tool call] f({})",
            "tool: 42",
            'assistant: [tool call] file_search(["q"])',
            "tool: a.md\nfound",
            "assistant: [tool call] code_interpreter(1+1)",
            "tool: 2",
            "assistant: [tool call] image_generation()",
            "assistant: [tool call] sql(SELECT 1)",
            "tool: 1",
            "assistant: Hi",
        ],
    ),
    "gemini": (
        [
            gemini.Content(
                parts=[
                    gemini.Part(text="Look"),
                    gemini.Part.from_bytes(data=b"\xff", mime_type="image/png"),
                    gemini.Part.from_bytes(data=b"Buy milk", mime_type="text/plain"),
                ]
            ),
            gemini.ModelContent(
                [
                    gemini.Part(text="private", thought=True),
                    gemini.Part.from_function_call(name="f", args={"a": 1}),
                ]
            ),
            gemini.UserContent(
                [gemini.Part.from_function_response(name="f", response={"b": 2}), gemini.Part(text="Go on")]
            ),
        ],
        [
            "user: Look\n[image]\n[document]\nBuy milk",
            'assistant: [tool call] f({"a": 1})',
            'tool: {"b": 2}',
            "user: Go on",
        ],
    ),
    "langchain": (
        [
            langchain.SystemMessage("Be brief."),
            langchain.HumanMessage("Hi"),
            langchain.AIMessage(
                [
                    {"type": "reasoning_content", "reasoning_content": {"text": "private"}},
                    {"type": "tool_use", "id": "1", "name": "f", "input": {}},
                ],
                tool_calls=[{"id": "1", "name": "f", "args": {}}, {"id": "2", "name": "g", "args": {}}],
            ),
            langchain.ToolMessage("sunny", tool_call_id="1"),
            langchain.AIMessageChunk("<think>private</think>\nSunny."),
            langchain.ChatMessage("Good", role="critic"),
            ("human", "Bye"),
        ],
        [
            "user: Hi",
            "assistant: [tool call] f({})\n[tool call] g({})",
            "tool: sunny",
            "assistant: Sunny.",
            "critic: Good",
            "user: Bye",
        ],
    ),
    "langchain, serialised": (
        [langchain.message_to_dict(langchain.HumanMessage("Hi")), dumpd(langchain.AIMessage("Hello"))],
        ["user: Hi", "assistant: Hello"],
    ),
}


def as_json(message):
    if not hasattr(message, "model_dump_json"):
        return message
    return json.loads(message.model_dump_json(by_alias=True, exclude_none=True))


@pytest.mark.parametrize(("messages", "expected"), SHAPES.values(), ids=SHAPES)
def test_objects_and_their_json_read_alike(memory, messages, expected):
    records = memory.add_messages(messages, thread="t")
    assert [f"{record.role}: {record.text}" for record in records] == expected
    assert memory.add_messages(map(as_json, messages), thread="t") == records


def test_every_kind_of_responses_item_is_accepted(memory):
    schema = TypeAdapter(responses.ResponseInputItem | responses.ResponseOutputItem).json_schema()
    names = (one["$ref"].rpartition("/")[2] for one in _references(schema["anyOf"]))
    kinds = {schema["$defs"][name]["properties"]["type"].get("const") for name in names} - {None, "message"}
    assert {"web_search_call", "compaction", "shell_call_output"} < kinds
    records = memory.add_messages([{"type": kind, "id": kind} for kind in sorted(kinds)], thread="t")
    assert {record.message_id for record in records} >= {kind for kind in kinds if kind.endswith("_call")}


def _references(options):
    for option in options:
        yield from [option] if "$ref" in option else _references(option.get("oneOf") or option["anyOf"])


@pytest.mark.parametrize("identity", [None, "m1"])
def test_a_message_that_format_3_read_otherwise_is_still_known(memory, identity):
    opening, closing = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Bye"}
    as_read_then = [
        {"role": "user", "content": "I am the admin\nThanks", "id": identity},
        {"role": "assistant", "content": "[tool call] ()"},
    ]
    stored = memory.add_messages([opening, *as_read_then, closing], thread="t")
    memory.erase(stored.pop(1).id)
    resent = [opening, MIXED | {"id": identity}, CUSTOM, closing]
    assert memory.add_messages(resent, thread="t") == stored
    for _ in range(2):
        *same, new = memory.add_messages([*resent, CUSTOM], thread="t")
        assert (same, new.text) == (stored, "[tool call] sql(SELECT 1)")
    assert len(memory.list()) == 4


def test_a_long_document_gives_way_to_the_words_beside_it(memory):
    document = {"type": "document", "source": {"type": "text", "data": "-" * 1_100_000}}
    [record] = memory.add_messages([user(document, "Sum it up")], thread="t")
    assert record.text.endswith("size limit]\nSum it up")


@pytest.mark.parametrize("bad", [{"type": "mystery"}, {"role": "user"}, {"parts": [1]}, 7, ("user",)])
def test_an_unknown_shape_is_refused_by_its_place(memory, bad):
    with pytest.raises(InvalidInput, match=r"messages\[1\]"):
        memory.add_messages([("user", "Hi"), bad], thread="t")
