"""Records as tool replies: within a token budget, escaped as data, and saying what was left out."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from mnemeter.context.rendering import FACT, record_entry
from mnemeter.model.blocks import block
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Hit, Record
from mnemeter.text.tokens import estimate_tokens

_MOST_CHARACTERS_A_TOKEN = 4
_SHORTEST_EXCERPT = 120


def listing(hits: Sequence[Hit], budget: int, *, more: bool) -> str:
    """As many hits as fit with a useful excerpt, then the longest excerpts that fit."""
    if not hits:
        return "No memories match."

    def reply(count: int, length: int) -> str:
        left_out = more or count < len(hits)
        found = block("memory", [_entry(hit, length) for hit in hits[:count]])
        return found + ("\nMore may match: raise k, or narrow the query." if left_out else "")

    count = max(1, _largest(len(hits), lambda n: reply(n, _SHORTEST_EXCERPT), budget))
    longest = min(max(len(hit.text) for hit in hits), budget * _MOST_CHARACTERS_A_TOKEN)
    return reply(count, _largest(longest, lambda n: reply(count, n), budget))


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


def _entry(hit: Hit, length: int) -> str:
    shown = hit.text[:length]
    notes = [f"id {hit.id}"]
    if hit.outdated:
        notes.append(f"outdated by id {hit.replaced_by}" if hit.replaced_by else "outdated")
    if shown.strip() != hit.record.text.strip():
        notes.append(f"part of {len(hit.record.text)} characters; call read for the rest")
    return f"({'; '.join(notes)}) {record_entry(FACT, hit.record, shown).line.removeprefix('- ')}"


def _largest(most: int, reply: Callable[[int], str], budget: int) -> int:
    """The size, up to `most`, of the longest reply that fits once it is escaped."""
    if estimate_tokens(reply(most)) <= budget:  # a whole reply has no notice, so may be the shorter
        return most
    return bisect_right(range(1, most), budget, key=lambda size: estimate_tokens(reply(size)))
