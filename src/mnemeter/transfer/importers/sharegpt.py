"""ShareGPT: conversations as lists of `from` and `value`, with no times."""

from collections.abc import Iterator

from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, digest, label, objects, turn

SIDE_FILES = r"dataset_info\.json"

_ROLES = dict.fromkeys(("human", "user"), "user") | dict.fromkeys(
    ("gpt", "assistant", "chatgpt", "bing", "bard", "model", "ai", "bot", "claude"), "assistant"
)
_NOT_SPEECH = {"system": "injected turns"} | dict.fromkeys(
    ("function_call", "observation", "function", "tool"), "tool calls and results"
)


def recognises(source: Source) -> bool:
    turns = (said for sample in source.samples for said in objects(sample.get("conversations")))
    return any(said.keys() >= {"from", "value"} for said in turns)


def read(source: Source, reading: Reading) -> Iterator[Item]:
    named = set[str]()
    for chat in map(as_object, source.records()):
        chosen = chat.get("chosen")
        chosen = {"from": "gpt", "value": chosen} if isinstance(chosen, str) else chosen
        if not (turns := objects(chat.get("conversations")) + objects([chosen])):
            reading.skip("empty conversations")
            continue
        reading.skip("rejected answers", bool(chat.get("rejected")))
        thread = label(chat.get("id"))
        if not thread or thread.isdigit() or thread in named:  # every file has its conversation 1
            thread = f"{thread[:40] or 'sharegpt'}-{digest(turns)}"
        else:
            named.add(thread)
        for number, said in enumerate(turns):
            author, text = as_text(said.get("from")).strip().lower(), as_text(said.get("value"))
            if role := _ROLES.get(author):
                yield Said(thread, turn(role, text, id=digest(number, role, text)))
            else:
                reading.skip(_NOT_SPEECH.get(author, "records of an unknown kind"))
