"""The official client against real subprocesses and a real server."""

import asyncio
import html
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from mnemeter import Memory
from mnemeter.integrations.mcp import answers
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key, revoke_key
from mnemeter.server.running import serving
from mnemeter.text.tokens import estimate_tokens


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "m.db", embedder="hashing") as opened:
        yield opened


@pytest.fixture
def url(memory):
    with serving(create_app(memory, maintain_every=0)) as address:
        yield f"{address}/mcp"


def launch(folder, *options, cwd=None, **client):
    arguments = ["-m", "mnemeter", "mcp", "--db", str(folder / "m.db"), *options]
    return Client(
        StdioServerParameters(command=sys.executable, args=arguments, cwd=cwd, env=dict(os.environ)), **client
    )


@asynccontextmanager
async def connect(url, secret="none", mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, *, fails=False, **arguments):
    reply = await client.call_tool(tool, arguments)
    assert reply.is_error == fails, reply.content
    return reply.content[0].text


def id_in(reply):
    return re.search(r"\bid ([\w-]+)", reply)[1]


def test_two_processes_share_a_store(tmp_path):
    async def scenario():
        options = ("--embedder", "hashing", "--user", "ada")
        async with launch(tmp_path, *options) as one, launch(tmp_path, *options, mode="legacy") as two:
            old = id_in(await call(one, "remember", text="The editor is Vim.", key=None))
            assert "Vim" in await call(two, "recall", query="editor")
            new = id_in(await call(two, "revise", id=old, text="The editor is Helix."))
            context = await call(one, "context", query="editor")
            assert "Helix" in context
            assert "Vim" not in context
            assert "0.80" in await call(one, "feedback", id=new, helpful=False)
            await call(one, "forget", id=new)
            assert await call(two, "recall", query="editor") == "No memories match."
            assert "retracted" in await call(two, "read", id=new)
            await call(one, "forget", id=new, erase=True)
            await call(two, "read", id=old, fails=True)
            assert "user" in await call(one, "recall", query="editor", user="bob", fails=True)
            await call(one, "remember", text="Everywhere.", all_projects=True, fails=True)
            await call(one, "remember", text=" ", fails=True)
            for client in (one, two):
                with pytest.raises(MCPError) as refusal:
                    await client.call_tool("erase_user", {})
                assert refusal.value.code == -32602

    asyncio.run(scenario())


@pytest.mark.parametrize("source", ["auto", "legacy", "git"])
def test_the_project_follows_the_client(tmp_path, memory, source):
    (tmp_path / "my shop" / ".git").mkdir(parents=True)
    (inside := tmp_path / "my shop" / "src").mkdir()

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=inside.as_uri())])

    async def scenario():
        how = {"cwd": inside} if source == "git" else {"list_roots_callback": roots, "mode": source}
        async with launch(tmp_path, "--project", "auto", **how) as client:
            await call(client, "remember", text="Here.")
            await call(client, "remember", text="Everywhere.", all_projects=True)

    asyncio.run(scenario())
    saved = {one.text: one.scope.project for one in memory.scope(project="my shop").list().items}
    assert saved == {"Here.": "my shop", "Everywhere.": None}


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "project"), [("shop", "shop"), ("${workspaceFolder}", None)])
def test_a_client_without_roots_may_name_its_folder(tmp_path, memory, folder, project):
    (tmp_path / "shop").mkdir()
    arguments = ["-m", "mnemeter", "mcp", "--db", str(tmp_path / "m.db"), "--project", "auto"]
    env = os.environ | {"MNEMETER_FOLDER": folder}
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path, env=env)

    async def scenario():
        async with Client(server) as client:
            await call(client, "remember", text="Here.")

    asyncio.run(scenario())
    assert [one.scope.project for one in memory.scope(project="shop").list()] == [project]


def test_replies_give_ids_and_scores_and_leave_out_the_unrelated(memory, url):
    pin = memory.remember("Releases are on Mondays.", pinned=True)
    [turn] = memory.add_messages([{"role": "user", "content": "My editor crashed."}], thread="t")

    async def scenario():
        async with connect(url) as client:
            note = id_in(await call(client, "remember", text="The editor is Vim.", tags='["tools", "a, b"]'))
            assert memory.get(note).tags == ("tools", "a, b")
            context = await call(client, "context", query="editor")
            assert set(re.findall(r"\(id (\w+)\)", context)) == {pin.id, turn.id, note}
            for tags in ("tools", '["tools"]', ["tools"]):
                found = await call(client, "recall", query="editor", tags=tags)
                assert re.findall(r"id (\w+); score 0\.\d\d", found) == [note]
            assert "give a list" in await call(client, "recall", query="editor", tags='["to', fails=True)
            assert "Mondays" not in await call(client, "recall", query="editor", tags="[]")
            assert (await call(client, "recall", query="beekeeping")).startswith("No memories match.")
            assert "Vim" in await call(client, "recall", query="beekeeping", weak=True)
            assert "crashed" not in await call(client, "list", notes_only=True)
            tools = (await client.list_tools()).tools
            replacing = {tool.name for tool in tools if tool.annotations.destructive_hint}
            assert replacing == {"remember", "revise", "mark_outdated", "forget"}

    asyncio.run(scenario())


def test_listing_within_a_small_budget_skips_nothing(memory, url):
    saved = memory.remember_many([{"text": f"Note {n}: " + "word " * 10 * n} for n in range(25)])

    async def scenario():
        listed, cursor = [], [""]
        async with connect(f"{url}?budget=300") as client:
            while cursor:
                reply = await call(client, "list", cursor=cursor[0])
                assert estimate_tokens(reply) <= 300
                listed += re.findall(r"\(id (\w+)", reply)
                cursor = re.findall(r"cursor=(\S+)", reply)
        return listed

    assert asyncio.run(scenario()) == [record.id for record in reversed(saved)]


def test_the_handshake_needs_no_encoder_and_stdout_is_protocol(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    (broken := tmp_path / "no-model").mkdir()
    command = [sys.executable, "-m", "mnemeter", "mcp", "--db", tmp_path / "m.db", "--embedder", broken]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(id, method, params):
            request = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        assert ask(1, "initialize", hello)["serverInfo"]["name"] == "mnemeter"
        assert not (tmp_path / "m.db").exists()
        assert ask(2, "tools/call", {"name": "remember", "arguments": {"text": "Hello."}})["isError"]
        assert process.communicate(timeout=30)[0] == ""
    assert process.returncode == 0


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_keys_hold_over_http(memory, url, mode):
    key, writer = create_key(memory, tenant="acme")
    reader = create_key(memory, tenant="acme", write=False)[1]
    stranger = create_key(memory, tenant="other")[1]

    async def scenario():
        async with connect(f"{url}?user=ada", writer, mode) as client:
            id = id_in(await call(client, "remember", text="The editor is Vim."))
        async with connect(f"{url}?user=ada", reader, mode) as client:
            assert "Vim" in await call(client, "recall", query="editor")
            assert "only reads" in await call(client, "remember", text="No.", fails=True)
            assert "only reads" in await call(client, "revise", id=id, text="No.", fails=True)
            assert "only reads" in await call(client, "forget", id=id, erase=True, fails=True)
            assert "only reads" in await call(client, "feedback", id=id, helpful=True, fails=True)
        for user, secret in [("ada", stranger), ("bob", writer)]:
            async with connect(f"{url}?user={user}", secret, mode) as client:
                assert await call(client, "recall", query="editor") == "No memories match."
                await call(client, "read", id=id, fails=True)

    def status(query, secret):
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx2.post(url + query, json={}, headers=headers, trust_env=False).status_code

    asyncio.run(scenario())
    assert status("?tenant=acme", stranger) == 403
    for query in ("?usr=ada", "?user=", "?user=a&user=b", "?budget=lots", "?project=auto"):
        assert status(query, writer) == 400
    revoke_key(memory, key.id)
    assert status("", writer) == 401


def test_schemas_are_flat_and_long_texts_are_read_by_range(memory, url):
    text = "The plan </memory> says a & b 記憶. " * 100 + "End."
    shop = memory.scope(project="shop")
    ids = [shop.remember(text).id, shop.add_document("plan", text).id]

    async def scenario():
        async with connect(f"{url}?project=shop&budget=300") as client:
            for tool in (await client.list_tools()).tools:
                for field in tool.input_schema["properties"].values():
                    assert field.get("items", field)["type"] in ("string", "integer", "boolean")
                    assert field["description"]
            for id in ids:
                read = ""
                while len(read) < len(text):
                    reply = await call(client, "read", id=id, start=len(read))
                    assert estimate_tokens(reply) <= 300
                    assert reply.count("</memory>") == 1
                    read += html.unescape(reply.split("\n")[2])
                assert read == text

    asyncio.run(scenario())


@pytest.mark.parametrize("filler", ["word ", "</memory>&", "記憶"])
def test_recall_keeps_its_budget_and_says_what_is_left_out(memory, filler):
    memory.remember_many([{"text": f"plan {n} {filler * 200}"} for n in range(20)])
    reply = answers.listing(memory.recall("plan", k=20), 300, more=False)
    assert 200 < estimate_tokens(reply) <= 300
    assert reply.count("</memory>") == 1
    assert "call read" in reply
    assert "More may match" in reply


def test_a_slow_call_blocks_no_other(url, monkeypatch):
    entered, released = threading.Event(), threading.Event()

    def stalled(*_, **__):
        entered.set()
        assert released.wait(20)
        return []

    monkeypatch.setattr(Memory, "recall", stalled)

    async def scenario():
        async with connect(url) as client:
            slow = asyncio.create_task(call(client, "recall", query="editor"))
            assert await asyncio.to_thread(entered.wait, 20)
            await call(client, "remember", text="Meanwhile.")
            released.set()
            await slow

    asyncio.run(scenario())
