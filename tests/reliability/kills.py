"""Workers that write, erase, import and fork until they are killed, and an audit of their promises."""

import json
import multiprocessing
import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from mnemeter import Conflict, Memory, NotFound, StoreError
from mnemeter.transfer.archive import export_archive, import_archive

WORKERS = 8
_ROUND = 100  # kills between audits, each of which empties the store so that a kill stays cheap
_USER = "ada"
_CHAINS = ("first", "second", "third")
_BATCH = 3
_ARCHIVES = 20
_REVISIONS = ("supersede", "rekey")
_WRITES = ("remember", "add_messages", *_REVISIONS, "erase", "import_archive")
_ACTIONS = {**dict.fromkeys((*_WRITES, "recall"), 3), "erase": 2, "import_archive": 1, "fork": 1}
_CHILD_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    kills: int
    kills_inside_a_write: int
    kills_inside_an_erasure: int
    kills_inside_an_import: int
    acknowledged_records: int
    acknowledged_revisions: int
    erasures: int
    imports: int
    forks: int
    recalls: int
    lost: list
    left_behind: list
    unsearchable: list
    half_done: list
    errors: list

    @property
    def faults(self):
        return self.lost + self.left_behind + self.unsearchable + self.half_done + self.errors

    def __add__(self, other):
        return Outcome(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


class Worker:
    def __init__(self, location, ledger, archives, seed):
        self._location, self._ledger, self._archives = location, ledger, archives
        self._become(seed)

    def work(self):
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for its children
        try:
            self._open()
            while True:
                self._step(*self._random.choices(list(_ACTIONS), _ACTIONS.values()))
        except Exception as error:
            self._note(error=repr(error))

    def fork(self):
        """The child writes on while its parent closes the store, and outlives a parent that is killed."""
        seed = self._random.getrandbits(48)
        if os.fork():
            self._store.close()
            self._open()
            return []
        try:
            self._become(seed)
            self._note(child="born")
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_CHILD_SECONDS)
            if seed % 2:
                self._open()
            for action in ("remember", "add_messages"):
                self._step(action)
            self._note(child="ended")
        except Exception as error:
            self._note(error=repr(error))
        finally:
            os._exit(0)

    def erase(self):
        batch = self.add_messages()
        self._note(begun="erase", doomed=_pairs(batch))
        try:
            self._memory.erase_all(thread=batch[0].thread)
        except StoreError as error:
            if "The erasure is committed" not in str(error):
                raise
        self._note(erased=[record.id for record in batch])
        return []

    def import_archive(self):
        path, records = self._random.choice(self._archives)
        import_archive(path, self._location)
        return records

    def _become(self, seed):
        self._seed, self._random = seed, random.Random(seed)

    def _open(self):
        self._store = Memory(self._location, embedder="hashing")
        self._memory = self._store.scope(user=_USER)

    def _step(self, action):
        self._note(begun=action)
        self._note(done=action, records=_pairs(getattr(self, action)()))

    def _note(self, **entry):
        # One unbuffered append is whole or absent after a kill, and is made only once the call has returned.
        with self._ledger.open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps({'worker': self._seed, **entry})}".encode())

    def remember(self):
        return [self._memory.remember(_text(self._random))]

    def add_messages(self):
        return _add_batch(self._memory, self._random)

    def supersede(self):
        chain = self._random.choice(_CHAINS)
        (head,) = self._memory.list(tags=[chain])  # a half-done revision would show none, or two
        with suppress(Conflict):  # another worker revised it first
            return [self._memory.supersede(head.id, _text(self._random))]
        return []

    def rekey(self):
        chain = self._random.choice(_CHAINS)
        return [self._memory.remember(_text(self._random), key=chain, tags=[chain])]

    def recall(self):
        assert self._memory.recall("parcel"), "recall found nothing"
        return []


def _text(chance):
    return "parcel " + "".join(chance.choices("bcdfghjkmnpqrtvwxz", k=14))


def _add_batch(memory, chance):
    messages = [{"role": "user", "content": _text(chance)} for _ in range(_BATCH)]
    return memory.add_messages(messages, thread=f"{chance.getrandbits(64):x}")


def _pairs(records):
    return [(record.id, record.text) for record in records]


def _archive(path, chance):
    source = path.with_suffix(".db")
    with Memory(source, embedder="hashing") as memory:
        records = _add_batch(memory.scope(user=_USER), chance)
    export_archive(path, source)
    return path, records


def start_chains(memory):
    for chain in _CHAINS:
        memory.remember(f"parcel {chain}", key=chain, tags=[chain])


def run(location, ledger, kills, seed=0):
    """Kill and replace a random worker `kills` times. Each round ends with killing all, and an audit."""
    chance = random.Random(seed)
    count = min(_ARCHIVES, 1 + kills // 5)
    archives = [_archive(ledger.with_name(f"archive{n}.jsonl"), chance) for n in range(count)]
    import_archive(archives[0][0], ":memory:")  # loads what each forked worker would have to import
    first, *rest = (
        _round(location, ledger, archives, min(_ROUND, kills - done), chance)
        for done in range(0, kills or 1, _ROUND)
    )
    return sum(rest, first)


def _round(location, ledger, archives, kills, chance):
    ledger.write_text("")
    with Memory(location, embedder="hashing") as store:
        store.erase_user(_USER)
        start_chains(store.scope(user=_USER))
        store.scope(user=_USER).recall("parcel")

    def start():
        worker = Worker(location, ledger, archives, chance.getrandbits(48))
        process = multiprocessing.get_context("fork").Process(target=worker.work)
        process.start()
        return process

    all_ended, alive = os.pipe()  # every descendant holds the second until it ends
    workers = [start() for _ in range(WORKERS)]
    try:
        _wait_for_every_action(ledger)
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.1))
            _kill(workers.pop(chance.randrange(WORKERS)))
            workers.append(start())
    finally:
        for worker in workers:
            _kill(worker)
        os.close(alive)
        os.read(all_ended, 1)
        os.close(all_ended)
    with Memory(location) as store:
        store.scope(user=_USER).remember("parcel last")  # finishes a scrub that a kill cut short
    on_disk = () if "://" in location else _texts_on_disk(Path(location))
    with Memory(location) as store:
        return audit(store.scope(user=_USER), _entries(ledger), kills + WORKERS, on_disk)


def _wait_for_every_action(ledger):
    """So that even a short run on a busy machine tries them all."""
    deadline = time.monotonic() + _CHILD_SECONDS
    while time.monotonic() < deadline:
        entries = _entries(ledger)
        if {entry.get("done") for entry in entries} >= set(_ACTIONS) or any("error" in e for e in entries):
            return
        time.sleep(0.05)


def _kill(process):
    process.kill()
    process.join()


def _entries(ledger):
    entries = []
    for line in ledger.read_text().splitlines():
        with suppress(ValueError):  # an append that crosses a page can be cut by the kill
            entries.append(json.loads(line))
    return entries


def _texts_on_disk(path):
    data = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    return {text.decode() for text in re.findall(rb"parcel [a-z]{14}", data)}


def audit(memory, entries, kills, on_disk=()):
    stored = {record.id: record for record in _everything(memory)}
    promised = {tuple(record) for entry in entries for record in entry.get("records", ())}
    doomed = dict(record for entry in entries for record in entry.get("doomed", ()))
    erased = {id for entry in entries for id in entry.get("erased", ())}
    done = Counter(entry.get("done") for entry in entries)
    last_words = {entry["worker"]: entry for entry in entries}
    cut_short = Counter(entry.get("begun") for entry in last_words.values())
    children = Counter(entry.get("child") for entry in entries)
    return Outcome(
        kills=kills,
        kills_inside_a_write=sum(cut_short[action] for action in _WRITES),
        kills_inside_an_erasure=sum("doomed" in entry for entry in last_words.values()),
        kills_inside_an_import=cut_short["import_archive"],
        acknowledged_records=len(promised),
        acknowledged_revisions=sum(len(e["records"]) for e in entries if e.get("done") in _REVISIONS),
        erasures=done["erase"],
        imports=done["import_archive"],
        forks=children["born"],
        recalls=done["recall"],
        lost=[id for id, text in promised if not _holds(memory, id, text)],
        left_behind=[
            id for id, text in doomed.items() if (id in erased if id in stored else text in on_disk)
        ],
        unsearchable=[r.id for r in stored.values() if r.status == "active" and not _found(memory, r)],
        half_done=_broken_chains(memory, stored.values()) + _broken_batches(stored.values()),
        errors=[entry["error"] for entry in entries if "error" in entry]
        + ["a forked child did not finish"] * (children["born"] - children["ended"]),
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
