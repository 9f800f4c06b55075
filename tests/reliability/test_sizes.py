import unicodedata
from itertools import groupby

import pytest
from reliability import sizes

from mnemeter.embedding import load_encoder
from mnemeter.text import terms


def test_input_just_past_each_limit_is_refused_under_a_memory_cap(location, reliability_script):
    table = reliability_script("refusals", "--db", location)
    assert [row.split("|")[1].strip() for row in table.splitlines()[2:]] == list(sizes.PAST_LIMITS)


@pytest.mark.parametrize("marks", ["\u0316\u0301", "\u20d0\u20d2", "\uff9e\u0301", "\u0f73"])
def test_normalising_never_sorts_a_long_run_of_marks(marks, monkeypatch):
    normalize, runs = unicodedata.normalize, []

    def watched(form, text):
        parts = normalize("NFKD", text)
        runs.extend(
            len(list(run)) for mark, run in groupby(map(bool, map(unicodedata.combining, parts))) if mark
        )
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    assert terms.words(terms.fold(f"a{marks * 500} Café"))[-1] == "cafe"
    load_encoder("hashing").encode_query(marks * 500)
    assert 0 < max(runs) <= 60
