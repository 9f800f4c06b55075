"""Two models behind one name, as every SentenceTransformer is."""

import zlib

import numpy as np
import pytest

from mnemeter import Conflict, EmbedderError, Memory, reindex
from mnemeter.embedding import load_encoder
from mnemeter.write import reindexing

NOTES = ["The key is under the pot.", "Deploys happen on Tuesdays.", "Ana drinks tea. " * 100]


class Model:
    def __init__(self, seed, *, size=64, noise=0.0):
        self.seed, self.size, self.noise = seed, size, noise
        self.calls, self.before = 0, []

    def encode(self, texts):
        self.calls += 1
        if self.before:
            self.before.pop()()
        seeds = [[self.seed, zlib.crc32(text.encode())] for text in texts]
        vectors = np.array([np.random.default_rng(seed).normal(size=self.size) for seed in seeds])
        return vectors + np.random.default_rng(self.calls).normal(scale=self.noise, size=vectors.shape)


def build(location, embedder):
    with Memory(location, embedder=embedder) as memory:
        memory.add_messages([{"role": "user", "name": "Ana", "content": text} for text in NOTES], thread="t")


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: lambda texts: model.encode(texts)])
@pytest.mark.parametrize("other", [Model(2), Model(1, size=32)])
def test_another_model_of_the_same_name_is_refused_until_a_reindex(location, wrap, other):
    build(location, wrap(Model(1)))
    with pytest.raises(EmbedderError, match=r"another model.*reindex"):
        Memory(location, embedder=wrap(other))
    with Memory(location, embedder=wrap(Model(1))) as running:
        assert running.recall(f"Ana: {NOTES[0]}")[0].text == NOTES[0]
        reindex(location, embedder=wrap(other))
        with pytest.raises(EmbedderError, match="another model"):
            running.recall("key")
    with Memory(location, embedder=wrap(other)) as memory:
        assert memory.recall(f"Ana: {NOTES[0]}")[0].text == NOTES[0]


def test_the_first_writer_notices_a_later_swap(location):
    with Memory(location, embedder=Model(1)) as memory:
        memory.remember(NOTES[0])
        reindex(location, embedder=Model(2))
        with pytest.raises(EmbedderError, match="another model"):
            memory.remember(NOTES[1])


def test_noise_is_no_swap_and_the_check_costs_one_call(location):
    build(location, first := Model(1, noise=0.05))
    with Memory(location, embedder=(again := Model(1, noise=0.1))) as memory:
        memory.remember("More.")
        memory.recall("key")
    assert (first.calls, again.calls) == (1, 3)


def test_a_real_model_that_varies_with_its_batch_is_no_swap(tmp_path):
    def embed(texts):
        return [encoded.vector for encoded in load_encoder(None).encode_passages(texts)]

    with Memory(tmp_path / "m.db", embedder=embed) as memory:
        for text in NOTES:
            memory.remember(text)
    with Memory(tmp_path / "m.db", embedder=embed) as memory:
        assert memory.recall("when do we release?")[0].text == NOTES[1]


def test_of_two_first_writers_one_is_refused(location):
    late = Model(2)
    late.before.append(lambda: build(location, Model(1)))
    with Memory(location, embedder=late) as memory, pytest.raises(EmbedderError, match="another model"):
        memory.remember("Too late.")


def test_a_failing_model_opens_the_store_and_is_checked_once_it_works(location):
    build(location, Model(1))
    other = Model(2)
    other.before.append(lambda: 1 / 0)
    with Memory(location, embedder=other) as memory:
        assert len(memory.list()) == len(NOTES)
        with pytest.raises(EmbedderError, match="another model"):
            memory.recall("key")


def stop_after_a_batch(done, total):
    if done:
        raise KeyboardInterrupt


def test_an_interrupted_reindex_is_not_finished_by_another_model(location, monkeypatch):
    monkeypatch.setattr(reindexing, "_BATCH", 2)
    build(location, Model(1))
    with pytest.raises(KeyboardInterrupt):
        reindex(location, embedder=Model(2), progress=stop_after_a_batch)
    seen = []
    reindex(location, embedder=Model(3), progress=lambda done, total: seen.append(done))
    assert seen == [0, 2, 3]


def test_a_reindex_notices_that_another_model_has_taken_over(location, monkeypatch):
    monkeypatch.setattr(reindexing, "_BATCH", 1)
    build(location, Model(1))

    def take_over(done, total):
        if done == 1:
            with pytest.raises(KeyboardInterrupt):
                reindex(location, embedder=Model(3), progress=stop_after_a_batch)

    with pytest.raises(Conflict, match="taken over"):
        reindex(location, embedder=Model(2), progress=take_over)
