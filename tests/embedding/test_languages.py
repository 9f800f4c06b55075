"""Stores that are not in English, and sentence-transformers models by name."""

import logging
import sys

import pytest

from mnemeter import EmbedderError, Memory, reindex
from mnemeter.embedding import load_encoder
from mnemeter.write import language

GERMAN = {
    "Mein Auto ist seit Montag in der Werkstatt.": "Was ist mit dem Wagen los?",
    "Ich vertrage keine Erdnüsse und muss aufpassen.": "Welche Allergie habe ich?",
    "Die Miete wird am Ersten des Monats überwiesen.": "Wann bezahle ich die Wohnung?",
    "Unser Hund heißt Bruno und ist drei Jahre alt.": "Wie lautet der Name des Haustiers?",
    "Im August fliegen wir für zwei Wochen nach Kreta.": "Wohin geht der Urlaub?",
    "Meine Tochter lernt seit dem Herbst Geige.": "Welches Instrument spielt das Kind?",
}
CHINESE = {
    "我的车从周一开始就在修理厂。": "汽车怎么了？",
    "我吃花生会起疹子。": "我对什么过敏？",
    "八月我们要飞去克里特岛玩两周。": "假期去哪里旅行？",
    "女儿从秋天开始学小提琴。": "孩子会什么乐器？",
    "每月一号交房租。": "什么时候付公寓的钱？",
}


def found_first(memory, notes):
    return sum(memory.recall(question)[0].text == note for note, question in notes.items())


@pytest.mark.slow
@pytest.mark.parametrize("notes", [GERMAN, CHINESE])
def test_the_multilingual_embedder_finds_paraphrases_and_is_remembered(notes, path):
    with Memory(path) as memory:
        memory.remember_many([{"text": text} for text in notes])
    reindex(path, embedder="multilingual")
    with Memory(path) as memory:
        assert found_first(memory, notes) >= len(notes) - 1
        assert memory.recall(next(iter(notes.values())))[0].signals["tokens_match"] > 0.3


@pytest.mark.slow
def test_any_model_by_name_places_its_pieces_in_the_query():
    query = "  Wo wohnt José? 会议室"
    encoded = load_encoder("sentence-transformers:paraphrase-multilingual-MiniLM-L12-v2").encode_query(query)
    assert "".join(query[a:b].strip() for a, b in encoded.token_spans) == "WowohntJosé会议室"
    assert len(encoded.token_signs) == len(encoded.token_spans)


def test_a_missing_extra_or_model_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(EmbedderError, match=r"mnemeter\[multilingual\]"):
        load_encoder(f"sentence-transformers:{tmp_path}").encode_query("a")
    with pytest.raises(EmbedderError, match="No embedder"):
        load_encoder("sentence-transformers:")


@pytest.mark.parametrize(
    ("texts", "times"),
    [
        (list(GERMAN) + list(GERMAN.values()), 1),
        (list(CHINESE), 1),
        ([f"build pipeline {n} uses Bazel" for n in range(8)], 0),
        ([*(f"The lift {n} is out of order." for n in range(7)), *GERMAN], 0),
    ],
)
def test_another_language_is_remarked_on_once(texts, times, path, caplog):
    with caplog.at_level(logging.WARNING):
        for text in texts:
            language._say.cache_clear()  # as in a new process
            with Memory(path) as memory:
                memory.remember(text)
    assert caplog.text.count("--embedder multilingual") == times
