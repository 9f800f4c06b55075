import asyncio

import pytest
from integrations.test_mcp import call, launch

from mnemeter import Memory


@pytest.mark.slow
def test_feedback_on_a_hit_labels_the_query_that_returned_it(tmp_path):
    with Memory(tmp_path / "m.db", embedder="hashing") as memory:
        refunds, plants = memory.remember("Refunds need approval."), memory.remember("Water the plants.")

    async def use():
        async with launch(tmp_path) as client:
            await call(client, "recall", query="refunds approval", k=1)
            await call(client, "recall", query="plants", k=1)
            await call(client, "feedback", id=refunds.id, helpful=True)
            await call(client, "feedback", id=plants.id, helpful=False, query="who waters the lawn?")

    asyncio.run(use())
    with Memory(tmp_path / "m.db") as memory:
        assert [(one.query, one.helpful, one.unhelpful) for one in memory.labels()] == [
            ("who waters the lawn?", (), (plants.id,)),
            ("refunds approval", (refunds.id,), ()),
        ]
