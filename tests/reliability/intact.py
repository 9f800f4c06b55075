from mnemeter import Memory


def assert_intact(location, texts):
    """The store holds exactly these texts, finds them, and takes new ones."""
    with Memory(location) as memory:
        assert sorted(record.text for record in memory.list(limit=10_000, retired=True)) == sorted(texts)
        for text in texts:
            assert text in [hit.record.text for hit in memory.recall(text[:40])]
        added = memory.remember("Written afterwards.")
        assert added.id in [hit.id for hit in memory.recall("Written afterwards.")]
