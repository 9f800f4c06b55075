"""Every signal, declared once. A name that is not here is an error wherever it turns up."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Literal, NamedTuple

from mnemeter.model.errors import MnemeterError

Needs = Literal["keywords", "vectors", "pieces", "tokens"]
KINDS: tuple[Needs, ...] = ("tokens", "pieces", "vectors", "keywords")
"""The sets of weights: for the default embedder, another with token vectors, one without, and none."""


class Signal(NamedTuple):
    subject: Literal["keywords", "meaning", "tokens", "speaker", "date", "identifier", "form"]
    meaning: str
    first_pass: float = 0
    """Its weight in choosing the shortlist, rounded from a linear fit."""
    around: bool = False
    """Whether it reads the messages around a record."""
    needs: Needs = "keywords"
    """The poorest set of weights that may use it. Raw similarities mean nothing under another embedder."""

    def group(self, *, alone: bool = False) -> str:
        """For a record that stands `alone`, a signal over its neighbours is about the record itself."""
        return "neighbours" if self.around and not alone else self.subject


_keywords = partial(Signal, "keywords")
_meaning = partial(Signal, "meaning", needs="vectors")
_tokens = partial(Signal, "tokens", needs="pieces")
_speaker = partial(Signal, "speaker")
_date = partial(Signal, "date")
_form = partial(Signal, "form")

SIGNALS = {
    "keywords": _keywords("BM25 of the best passage, as a share of the best candidate's"),
    "keywords_record": _keywords("BM25 of the whole record", 1.2),
    "keywords_share": _keywords("The share of the question's words present, by rarity", 0.3),
    "keywords_pair": _keywords("That share, together with the message before", 0.6, around=True),
    "keywords_window": _keywords("That share, together with two messages either side", 1.5, around=True),
    "cosine": _meaning("The best passage's cosine with the question", needs="tokens"),
    "meaning": _meaning("Closeness to the question: 1 for the best passage, 0 for a typical one", 2.3),
    "meaning_focus": _meaning("How much closer it is to the question's rare words alone", needs="tokens"),
    "meaning_before": _meaning("`meaning` of the message before", 0.5, around=True),
    "meaning_after": _meaning("`meaning` of the message after", 0.6, around=True),
    "meaning_session": _meaning("The best `meaning` in the session", 1.3, around=True),
    "like_best": _meaning("Likeness to the first pass's best candidates"),
    "repeats": _meaning("Likeness to the closest of those that is better"),
    "central": _meaning("Likeness to the shortlist at large"),
    "tokens_match": _tokens(
        "How well each of the question's word pieces finds a match in the record", needs="tokens"
    ),
    "tokens": _tokens("That match: 1 for the best candidate, 0 for the median"),
    "tokens_novel": _tokens("The part of the match that no earlier candidate had"),
    "tokens_for_role": _tokens("The match against the best on its side, assistant or not"),
    "tokens_telling": _tokens("The match, favouring pieces that few candidates have"),
    "tokens_pair": _tokens("The match together with the message before", around=True),
    "tokens_window": _tokens("The match together with two messages either side", around=True),
    "tokens_before": _tokens("`tokens` of the message before", around=True),
    "tokens_question_before": _tokens("`tokens` of the message before, if that asked something", around=True),
    "tokens_after": _tokens("`tokens` of the message after", around=True),
    "tokens_session": _tokens("The best `tokens` in the session", around=True),
    "tokens_session_share": _tokens("The match of the session's candidates together", around=True),
    "speaker": _speaker("The question names its speaker or, if it has none, someone in its text", 0.9),
    "speaker_named_first": _speaker("Its speaker is the first that the question names", 0.7),
    "speaker_mentioned": _speaker("Its text has a speaker's name from the question"),
    "other_speaker": _speaker("The question names a speaker, and `speaker` does not hold"),
    "same_speaker_before": _speaker("The message before has the same speaker"),
    "date": _date("Its `at` is within a date of the question", 1.3),
    "date_soon_after": _date("Its `at` is within such a date or some days later", 1.7),
    "date_near": _date("Its `at` is some weeks from such a date at most, either way"),
    "date_mentioned": _date('A date in its text, such as "last Friday", fits such a date', 1.2),
    "identifier": Signal("identifier", "The share of the question's codes, versions and paths present", 4.0),
    "by_assistant": _speaker("An assistant or a tool wrote it", -0.2),
    "assistant_unasked": _speaker(
        "`by_assistant`, for a plain question that is not about the assistant", -1.5
    ),
    "by_user": _speaker("A user with no name wrote it"),
    "saved_note": _speaker("It is a note, not a message", 2.0),
    "assistant_asked_for": _speaker("`by_assistant`, where the question asks what the assistant said"),
    "follows_question": _form("The message before asked something", around=True),
    "opens_session": _form("How near it is to the start of its session", around=True),
    "length": _form("The best passage's length against a typical one's"),
    "has_asks": _form("The best passage asks something"),
    "has_ends_asking": _form("It ends with a question"),
    "has_first_person": _form('It has a word such as "I" or "our"'),
    "has_second_person": _form('It has a word such as "you"'),
    "has_time_word": _form('It has a word such as "yesterday"'),
    "has_number": _form("It has a number"),
    "has_past": _form("It has a verb in the past tense"),
    "has_name": _form("It has a name"),
    "has_change": _form("It tells of a change"),
    "has_date": _form("It has a date"),
    "asks_when": _form("The question asks for a time"),
    "asks_amount": _form("The question asks how many or how much"),
    "asks_name": _form("The question asks who, where or which"),
    "asks_about_self": _form("The question is in the first person"),
    "asks_about_assistant": _form("The question asks what the assistant said"),
    "asks_overview": _form("The question asks for a summary or a list"),
    "asks_latest": _form("The question asks about the present"),
    "asks_about_past": _form('The question has a word such as "did"'),
    "asks_own_history": _form("The question asks what the user did or said"),
    "place_on_side": _speaker(
        "Its place in the first pass among its side, assistant or not", needs="vectors"
    ),
    "asks_for_work": _form("The query asks for advice or a piece of work"),
    "opens_asking": _form("The query opens as a question does"),
    "store_size": _form("How many passages may be searched"),
    "query_length": _form("How many keywords the query has"),
    "stated": _meaning("It states something", needs="tokens"),
    "lasting": _meaning("The importance of what it adds to the profile", needs="tokens"),
    "topic": _meaning("How close the best of its statements is to the query's topic", needs="tokens"),
    "bears": _meaning("`lasting` times `topic`, unless the query is about the past", needs="tokens"),
    "instructs": _meaning("`lasting` for a standing instruction, likewise", needs="tokens"),
    "answers_when": _form("A time word or a date, for `asks_when`"),
    "answers_amount": _form("A number, for `asks_amount`"),
    "answers_name": _form("A name, for `asks_name`"),
    "answers_latest": _form("How recent it is among the shortlist, for `asks_latest`"),
}
FIRST_PASS = {name: signal.first_pass for name, signal in SIGNALS.items() if signal.first_pass}
FROM_STATEMENTS = ("stated", "lasting", "topic", "bears", "instructs")
UNFITTED = frozenset(("identifier", "store_size"))
"""These count towards a score, but have no fitted part in the order."""
_NAMES = frozenset(SIGNALS)


def require_known(names: Collection[str]) -> None:
    """A signal that does not apply to a query counts as 0, and so would a misspelt one."""
    if not _NAMES.issuperset(names):
        raise MnemeterError(
            f"Unknown ranking signals: {', '.join(sorted(set(names) - _NAMES))}. Declare them in "
            f"{__name__}, or make new weights with `mnemeter fit`."
        )
