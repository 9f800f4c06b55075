"""Workers that write, revise and recall until they are killed, and an audit of what they were promised."""

import json
import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from mnemeter import Conflict, Memory, NotFound

WORKERS = 8
_CHAINS = ("first", "second", "third")
_BATCH = 3
_WRITES = ("remember", "add_messages", "supersede", "rekey")


@dataclass(frozen=True)
class Outcome:
    kills: int
    kills_inside_a_write: int
    acknowledged_records: int
    acknowledged_revisions: int
    recalls: int
    lost: list
    unsearchable: list
    half_done: list
    errors: list

    @property
    def faults(self):
        return self.lost + self.unsearchable + self.half_done + self.errors


class Worker:
    def __init__(self, memory, note, seed):
        self._memory = memory
        self._note = note
        self._random = random.Random(seed)

    def step(self):
        action = self._random.choice((*_WRITES, "recall"))
        self._note(begun=action)
        records = getattr(self, action)()
        self._note(done=action, records=[(record.id, record.text) for record in records])

    def remember(self):
        return [self._memory.remember(self._text())]

    def add_messages(self):
        messages = [{"role": "user", "content": self._text()} for _ in range(_BATCH)]
        return self._memory.add_messages(messages, thread=self._word())

    def supersede(self):
        chain = self._random.choice(_CHAINS)
        (head,) = self._memory.list(tags=[chain])  # a half-done revision would show none, or two
        with suppress(Conflict):  # another worker revised it first
            return [self._memory.supersede(head.id, self._text())]
        return []

    def rekey(self):
        chain = self._random.choice(_CHAINS)
        return [self._memory.remember(self._text(), key=chain, tags=[chain])]

    def recall(self):
        assert self._memory.recall("parcel"), "recall found nothing"
        return []

    def _text(self):
        return f"parcel {self._word()}"

    def _word(self):
        return "".join(self._random.choices("bcdfghjkmnpqrtvwxz", k=14))


def _work(location, ledger, seed):
    # One unbuffered append is whole or absent after a kill, and is made only once the call has returned.
    file = os.open(ledger, os.O_WRONLY | os.O_APPEND)

    def note(**entry):
        os.write(file, f"\n{json.dumps({'worker': seed, **entry})}".encode())

    try:
        worker = Worker(Memory(location, embedder="hashing"), note, seed)
        while True:
            worker.step()
    except Exception as error:
        note(error=repr(error))


def start_chains(memory):
    for chain in _CHAINS:
        memory.remember(f"parcel {chain}", key=chain, tags=[chain])


def run(location, ledger, kills, seed=0):
    """Kill a random worker `kills` times, replacing it each time, then the last eight, and audit."""
    ledger.write_text("")
    with Memory(location, embedder="hashing") as memory:
        start_chains(memory)
        memory.recall("parcel")  # loads what the forked workers would each have to import
    chance = random.Random(seed)

    def start():
        arguments = (location, ledger, chance.getrandbits(48))
        process = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
        process.start()
        return process

    workers = [start() for _ in range(WORKERS)]
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.25))
            _kill(workers.pop(chance.randrange(WORKERS)))
            workers.append(start())
    finally:
        for worker in workers:
            _kill(worker)
    with Memory(location) as memory:
        return audit(memory, _entries(ledger), kills + WORKERS)


def _kill(process):
    process.kill()
    process.join()


def _entries(ledger):
    entries = []
    for line in ledger.read_text().splitlines():
        with suppress(ValueError):  # an append that crosses a page can be cut by the kill
            entries.append(json.loads(line))
    return entries


def audit(memory, entries, kills):
    stored = {record.id: record for record in _everything(memory)}
    promised = [tuple(record) for entry in entries for record in entry.get("records", ())]
    last_words = {entry["worker"]: entry for entry in entries}
    return Outcome(
        kills=kills,
        kills_inside_a_write=sum(entry.get("begun") in _WRITES for entry in last_words.values()),
        acknowledged_records=len(promised),
        acknowledged_revisions=sum(len(e["records"]) for e in entries if e.get("done") in _WRITES[2:]),
        recalls=sum(entry.get("done") == "recall" for entry in entries),
        lost=[id for id, text in promised if not _holds(memory, id, text)],
        unsearchable=[r.id for r in stored.values() if r.status == "active" and not _found(memory, r)],
        half_done=_broken_chains(memory, stored.values()) + _broken_batches(stored.values()),
        errors=[entry["error"] for entry in entries if "error" in entry],
    )


def _everything(memory):
    page = memory.list(retired=True, limit=1000)
    yield from page
    while page.cursor:
        page = memory.list(retired=True, limit=1000, cursor=page.cursor)
        yield from page


def _holds(memory, id, text):
    try:
        return memory.get(id).text == text
    except NotFound:
        return False


def _found(memory, record):
    """By its own word, through both the keyword index and its vector."""
    # The hashing embedder gives one word in 128 the same vector, so the record need not come first.
    return any(
        hit.id == record.id and hit.signals["keywords"] > 0 and hit.signals["cosine"] > 0.5
        for k in (5, 200)
        for hit in memory.recall(record.text.split()[-1], k=k, types=[record.type])
    )


def _broken_chains(memory, records):
    return [
        f"chain {chain}" for chain in _CHAINS if not _is_whole(memory, [r for r in records if r.key == chain])
    ]


def _is_whole(memory, versions):
    """One line of descent holds every version; only its last is current, and each revision is audited."""
    history = memory.history(versions[0].id) if versions else []
    return (
        {record.id for record in history} == {record.id for record in versions}
        and [record.status for record in history] == ["superseded"] * (len(history) - 1) + ["active"]
        and all([e.action for e in memory.audit(old.id)] == ["create", "revise"] for old in history[:-1])
    )


def _broken_batches(records):
    sizes = Counter(record.thread for record in records if record.thread)
    return [f"thread {thread}" for thread, size in sizes.items() if size != _BATCH]
