"""What a recall costs, counted in work and bytes. benchmarks/growth.py has the times."""

import sys
import threading
import tracemalloc
from datetime import UTC, datetime

import pytest
from reliability import sizes

from mnemeter import Memory
from mnemeter.embedding import load_encoder
from mnemeter.recall import search
from mnemeter.recall.ranking.question import read_question
from mnemeter.store.sqlite import _SqliteSession
from mnemeter.text import terms


def steps(call):
    """How many functions were called, and generators resumed."""
    count = 0

    def watch(*_):
        nonlocal count
        count += 1

    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(None)
    return count


@pytest.fixture(scope="module")
def logs():
    with Memory(":memory:", embedder="none") as memory:
        memory.remember_many([{"text": sizes.log_line(number)} for number in range(2500)])
        yield memory


@pytest.mark.parametrize("name", sizes.PASTES)
def test_reading_ten_times_the_query_takes_about_ten_times_the_steps(name):
    encoded, now = load_encoder("none").encode_query(""), datetime(2025, 1, 1, tzinfo=UTC)
    short, long = sizes.PASTES[name](1_000), sizes.PASTES[name](10_000)
    read_question(long, encoded, now)
    assert steps(lambda: read_question(long, encoded, now)) < 20 * steps(
        lambda: read_question(short, encoded, now)
    )


@pytest.mark.parametrize("verb", ["recall", "load_context"])
def test_a_log_brings_few_more_candidates_than_one_line_of_it(logs, verb, monkeypatch):
    gather, counts = search.gather, []

    def counted(probe, k):
        seqs = gather(probe, k)
        counts.append(len(seqs))
        return seqs

    monkeypatch.setattr(search, "gather", counted)
    for size in (120, 20_000):
        getattr(logs, verb)(sizes.PASTES["log"](size))
    assert counts[1] < 4 * counts[0]


def test_a_rare_identifier_is_found_among_many_common_ones(logs):
    wanted = logs.remember("The fix for ZED-4711 is " + " ".join(f"OPS-{n}" for n in range(6)))
    query = " ".join(f"OPS-{n}" for n in range(150)) + " ZED-4711"
    assert logs.recall(query)[0].id == wanted.id


@pytest.mark.parametrize("verb", ["recall", "load_context", "recall_graph"])
def test_a_recall_does_not_read_every_key(verb, monkeypatch):
    with Memory(":memory:", embedder="none") as memory:
        team, user = memory.scope(user="team"), memory.scope(user="ada")
        project = user.scope(project="shop")
        for name, view in (("team", team), ("user", user), ("project", project)):
            view.remember_many([{"text": f"Setting {name}{n}", "key": f"{name}.{n}"} for n in range(300)])
        reader = project.scope(also=team)
        reader.recall("project7")
        user.remember("A write must not make it read them again", key="project.7")
        rows, read = _SqliteSession.rows, []

        def counted(*arguments):
            found = rows(*arguments)
            read.extend(found)
            return found

        monkeypatch.setattr(_SqliteSession, "rows", counted)
        getattr(reader, verb)("project7")
        assert 0 < len(read) < 100


@pytest.mark.parametrize(("length", "count"), [(20_000, 500), (60, 30_000)])
def test_word_caches_are_bounded_in_bytes(length, count):
    encoder = load_encoder("hashing")
    tracemalloc.start()
    try:
        for number in range(count):
            word = f"{number:\U00010428>{length}}"  # four bytes a letter
            terms.term(word)
            if length > 100:
                encoder.encode_query(word.replace("\U00010428", "a"))
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 9 * 2**20


def test_stemming_never_waits_for_another_thread():
    """A forked child would wait for ever, since the other thread is not copied."""
    inside, leave, stems = threading.Event(), threading.Event(), []

    class Word(str):
        def encode(self, *arguments):  # the stemmer's first step
            inside.set()
            leave.wait()
            return str.encode(self, *arguments)

    held = threading.Thread(target=terms.term, args=[Word("unforkable")])
    other = threading.Thread(target=lambda: stems.append(terms.term("unblockings")))
    held.start()
    assert inside.wait(10)
    other.start()
    other.join(10)
    finished = list(stems)
    leave.set()
    assert finished == [terms.term("unblocking")]
