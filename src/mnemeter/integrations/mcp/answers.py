"""Records as tool replies: within a token budget, escaped as data, and saying what was left out."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial

from mnemeter.context.rendering import FACT, record_entry
from mnemeter.model.blocks import block
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Hit, Page, Record
from mnemeter.text.tokens import estimate_tokens

_MOST_CHARACTERS_A_TOKEN = 4
_SHORTEST_EXCERPT = 120


def listing(hits: Sequence[Hit], budget: int, *, more: bool, scores: bool = True) -> str:
    if not hits:
        return "No memories match."

    def reply(count: int, length: int) -> str:
        left_out = more or count < len(hits)
        found = block("memory", [_hit_entry(hit, length, scores) for hit in hits[:count]])
        return found + ("\nMore may match: raise k, or narrow the query." if left_out else "")

    count = _fitting(len(hits), reply, budget)
    return _with_longest_excerpts([hit.text for hit in hits], partial(reply, count), budget)


def page(fetch: Callable[[int], Page], limit: int, budget: int) -> str:
    """A page that does not fit is fetched again shorter, so that its cursor skips nothing."""

    def reply(count: int, length: int) -> str:
        lines = [_entry(record, record.text[:length]) for record in found.items[:count]]
        return block("memory", lines) + (f"\nThere are more: cursor={found.cursor}" if found.cursor else "")

    found = fetch(limit)
    while found.items and (count := _fitting(len(found.items), reply, budget)) < len(found.items):
        found = fetch(count)
    if not found.items:
        return "No memories match."
    return _with_longest_excerpts([one.text for one in found.items], partial(reply, limit), budget)


def excerpt(record: Record, start: int, length: int, budget: int) -> str:
    size = len(record.text)
    if start and start >= size:
        raise InvalidInput(f"This memory has {size} characters; give a start below that.")

    def reply(count: int) -> str:
        end = start + count
        onward = f" Read on with start={end}." if end < size else ""
        found = block("memory", [record.text[start:end]])
        return f"{found}\nStatus: {record.status}. Characters {start} to {end} of {size}.{onward}"

    return reply(_largest(min(length, size - start, budget * _MOST_CHARACTERS_A_TOKEN), reply, budget))


def saved(record: Record) -> str:
    where = "this project" if record.scope.project else "all projects"
    masked = f" Credentials were masked: {', '.join(record.masked)}." if record.masked else ""
    return f"Saved for {where} as id {record.id}.{masked}"


def _hit_entry(hit: Hit, length: int, scores: bool) -> str:
    notes = [f"score {hit.score:.2f}"] if scores else []
    if hit.outdated:
        notes.append(f"outdated by id {hit.replaced_by}" if hit.replaced_by else "outdated")
    return _entry(hit.record, hit.text[:length], *notes)


def _entry(record: Record, shown: str, *notes: str) -> str:
    if shown.strip() != record.text.strip():
        notes += (f"part of {len(record.text)} characters; call read for the rest",)
    label = "; ".join([f"id {record.id}", *notes])
    return f"({label}) {record_entry(FACT, record, shown).line.removeprefix('- ')}"


def _fitting(most: int, reply: Callable[[int, int], str], budget: int) -> int:
    """How many entries fit with a useful excerpt each."""
    return max(1, _largest(most, lambda count: reply(count, _SHORTEST_EXCERPT), budget))


def _with_longest_excerpts(texts: Sequence[str], reply: Callable[[int], str], budget: int) -> str:
    return reply(_largest(min(max(map(len, texts)), budget * _MOST_CHARACTERS_A_TOKEN), reply, budget))


def _largest(most: int, reply: Callable[[int], str], budget: int) -> int:
    """The size, up to `most`, of the longest reply that fits once it is escaped."""
    if estimate_tokens(reply(most)) <= budget:  # a whole reply has no notice, so may be the shorter
        return most
    return bisect_right(range(1, most), budget, key=lambda size: estimate_tokens(reply(size)))
