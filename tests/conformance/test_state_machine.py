"""Random operations through random views, against a model that is a list of plain objects."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from mnemeter import Conflict, InvalidInput, Memory, NotFound

LEVELS = ("public", "low", "medium", "high", "hyper")
CURRENT = ("active", "contested")
SCOPES = [(user, project, cap) for user in "ab" for project in ("", "p", "q") for cap in (1, 4)]
scopes = st.sampled_from([scope for scope in SCOPES if scope[0] == "a"] * 2 + SCOPES)
picks = st.integers(0, 100)
keys = st.sampled_from([None, None, "k"])


@dataclass(eq=False)
class Note:
    id: str
    text: str
    user: str
    project: str
    level: int
    key: str | None
    status: str = "active"
    replaces: list = field(default_factory=list)

    def seen_by(self, scope):
        user, project, cap = scope
        return self.user == user and self.project in ("", project) and self.level <= cap


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = datetime(2026, 1, 1, tzinfo=UTC)
        self.memory = Memory(":memory:", embedder="hashing", clock=lambda: self.now)
        self.notes, self.past = [], []

    def teardown(self):
        self.memory.close()

    def view(self, scope):
        user, project, cap = scope
        return self.memory.scope(
            user=user, max_sensitivity=LEVELS[cap], **({"project": project} if project else {})
        )

    def tick(self):
        self.now += timedelta(minutes=1)
        return f"note {self.now:%H%M}"

    def pick(self, number):
        return self.notes[number % len(self.notes)]

    def holders(self, user, project, key):
        slot = (user, project, key)
        return [n for n in self.notes if key and n.status in CURRENT and (n.user, n.project, n.key) == slot]

    def refused(self, call, scope, olds):
        """Check the error that the model expects for these targets, if it expects one."""
        if all(old.seen_by(scope) and old.status in CURRENT for old in olds):
            return False
        with pytest.raises(Conflict if all(old.seen_by(scope) for old in olds) else NotFound):
            call()
        return True

    def add(self, record, text, user, project, level, key, olds, status):
        self.notes.append(Note(record.id, text, user, project, level, key, replaces=olds))
        for old in olds:
            old.status = status

    def family(self, note):
        found = [note]
        for member in found:
            found += [
                n for n in self.notes if n not in found and (n in member.replaces or member in n.replaces)
            ]
        return [n for n in self.notes if n in found]

    def expected(self, scope):
        current = [n for n in self.notes if n.seen_by(scope) and n.status in CURRENT]
        nearer = {n.key for n in current if n.key and n.project}
        return {n.id: (n.text, n.status) for n in current if n.project or n.key not in nearer}

    @initialize()
    def start(self):
        for project, key in (("", "k"), ("", None), ("p", None)):
            self.remember(("a", project, 4), 1, key)

    @rule(scope=scopes, level=st.sampled_from([0, 1, 3]), key=keys)
    def remember(self, scope, level, key):
        text, (user, project, cap) = self.tick(), scope
        olds = self.holders(user, project, key)
        if level > cap or any(old.level > cap for old in olds):
            with pytest.raises(InvalidInput if level > cap else Conflict):
                self.view(scope).remember(text, sensitivity=LEVELS[level], key=key)
            return
        record = self.view(scope).remember(text, sensitivity=LEVELS[level], key=key)
        self.add(record, text, user, project, level, key, olds, "superseded")

    @precondition(lambda self: self.notes)
    @rule(scope=scopes, verb=st.sampled_from(["supersede", "fork", "contest", "retract"]), number=picks)
    def revise(self, scope, verb, number):
        text, old = self.tick(), self.pick(number)

        def call():
            return getattr(self.view(scope), verb)(old.id, *([text] if verb in ("supersede", "fork") else []))

        if self.refused(call, scope, [old]):
            return
        record = call()
        if verb == "supersede":
            self.add(record, text, old.user, old.project, old.level, old.key, [old], "superseded")
        elif verb == "fork":
            self.add(record, text, old.user, old.project, old.level, None, [], None)
        else:
            old.status = verb + "ed"

    @precondition(lambda self: self.notes)
    @rule(scope=scopes, numbers=st.lists(picks, min_size=1, max_size=3))
    def merge(self, scope, numbers):
        text, olds = self.tick(), [self.pick(number) for number in numbers]

        def call():
            return self.view(scope).merge([old.id for old in olds], text)

        if self.refused(call, scope, olds):
            return
        project = scope[1] if any(old.project for old in olds) else ""
        key = "k" if any(old.key for old in olds) else None
        if any(holder not in olds for holder in self.holders(scope[0], project, key)):
            with pytest.raises(Conflict):
                call()
            return
        self.add(call(), text, scope[0], project, max(old.level for old in olds), key, olds, "merged")

    @precondition(lambda self: self.notes)
    @rule(scope=scopes, number=picks)
    def erase(self, scope, number):
        note = self.pick(number)
        if not note.seen_by(scope):
            with pytest.raises(NotFound):
                self.view(scope).erase(note.id)
            return
        family = self.family(note)
        shown = [n.id for n in family if n.seen_by(scope)]
        assert [record.id for record in self.view(scope).history(note.id)] == shown
        assert self.view(scope).erase(note.id) == len(shown)
        self.notes = [n for n in self.notes if n not in family]

    @rule(scope=scopes)
    def recall(self, scope):
        hits = self.view(scope).recall("note", k=1000)
        assert {hit.id: (hit.text, hit.record.status) for hit in hits} == self.expected(scope)
        if not scope[1]:  # erasing a project's value of a key would change what it hid in the past
            self.past.append((scope, self.now, self.expected(scope)))

    @invariant()
    def every_view_agrees(self):
        for scope in SCOPES:
            view = self.view(scope)
            assert {r.id: (r.text, r.status) for r in view.list()} == self.expected(scope)
            everything = {n.id: (n.status, LEVELS[n.level], n.key) for n in self.notes if n.seen_by(scope)}
            assert {r.id: (r.status, r.sensitivity, r.key) for r in view.list(retired=True)} == everything

    @invariant()
    def only_erasure_changes_the_past(self):
        kept = {note.id for note in self.notes}
        for scope, moment, held in self.past:
            found = {r.id: (r.text, r.status) for r in self.view(scope).list(as_of=moment)}
            assert found == {id: state for id, state in held.items() if id in kept}


TestStore = Store.TestCase
TestStore.settings = settings(
    max_examples=30,
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
