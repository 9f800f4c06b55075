import asyncio
import inspect
import threading
from datetime import UTC, datetime

import pytest

from mnemeter import AsyncMemory, InvalidInput, Memory, NotFound, StoreError
from mnemeter.api.memory import VERBS
from mnemeter.server.app import create_app
from mnemeter.server.running import serving


@pytest.mark.parametrize("name", VERBS)
def test_every_verb_is_a_coroutine_with_the_same_parameters(name):
    method = getattr(AsyncMemory(), name)
    assert inspect.iscoroutinefunction(method)
    assert inspect.signature(method) == inspect.signature(getattr(Memory(":memory:"), name))


async def exercise(opening):
    async with opening as memory:
        team, ada = memory.scope(user="team"), memory.scope(user="ada")
        await team.remember("shared note")
        records = await asyncio.gather(*(ada.remember(f"note {n}") for n in range(20)))
        assert len(await ada.scope(also=team).recall("note", k=50)) == 21
        with pytest.raises(NotFound):
            await team.get(records[0].id)
        await ada.close()
        assert await ada.get(records[0].id) == records[0]
    with pytest.raises(StoreError, match="closed"):
        await ada.recall("note")


def test_verbs_views_and_closing(path):
    asyncio.run(exercise(AsyncMemory(path, embedder="hashing")))


def test_the_same_through_a_server(memory):
    with serving(create_app(memory, maintain_every=0)) as url:
        asyncio.run(exercise(AsyncMemory(url)))


def test_making_and_narrowing_touch_no_store(path):
    memory = AsyncMemory(path, embedder="hashing")
    with pytest.raises(InvalidInput, match="only narrows"):
        memory.scope(user="ada").scope(user="bo")
    with pytest.raises(InvalidInput, match="same Memory"):
        memory.scope(also=AsyncMemory(path))
    asyncio.run(memory.close())
    assert not path.exists()


def test_the_loop_runs_while_a_verb_waits(path):
    entered, released = threading.Event(), threading.Event()

    def clock():
        entered.set()
        assert released.wait(10)
        return datetime.now(UTC)

    async def main():
        async with AsyncMemory(path, embedder="hashing", clock=clock) as memory:
            writing = asyncio.create_task(memory.remember("note"))
            await asyncio.to_thread(entered.wait, 10)
            released.set()
            return await writing

    assert asyncio.run(main()).text == "note"


def test_it_opens_with_the_same_options_as_memory():
    assert inspect.signature(AsyncMemory) == inspect.signature(Memory)
