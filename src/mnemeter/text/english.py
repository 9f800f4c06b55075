"""The few things ranking knows about English. Other languages go by term statistics alone."""

import re
from enum import IntFlag, auto

from mnemeter.text.terms import fold

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before being both but by can could d did
        didn do does doesn doing don during each for from had has have having he her hers herself him himself
        his how i if in into is isn it its just ll m many me might much my myself of on or our ours re s shall
        she should so some such t than that the their theirs them then there these they this those to us ve
        was wasn we were what when where which while who whom whose why will with would you your yours""",
    )
)
CONVERSATION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """again ago ask asked back carry catch chat chatted chatting continue conversation convo cover
        covered discuss discussed discussing discussion earlier end ended finish get give go going got
        happened hello hey hi last latest leave left let lets main mention mentioned most now off ok okay
        other over pick please points previous previously quick recall recap recent remember remind resume
        said say saying session speak spoke stop stopped summarise summarize summary talk talked talking
        tell time topic topics up way were whats work worked working yesterday""",
    )
)
"""Words that speak of a conversation rather than name its subject."""


class Trait(IntFlag):
    """What a passage is like, whatever is asked. Stored with it, so only ever add at the end."""

    ASKS = auto()
    ENDS_ASKING = auto()
    FIRST_PERSON = auto()
    SECOND_PERSON = auto()
    TIME_WORD = auto()
    NUMBER = auto()
    PAST = auto()
    NAME = auto()
    CHANGE = auto()


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_IN_LOWER_CASE = {
    Trait.FIRST_PERSON: _any_of("i|im|ive|my|we|our|me"),
    Trait.SECOND_PERSON: _any_of("you|your|u|ur"),
    Trait.TIME_WORD: _any_of(
        "yesterday|today|tonight|tomorrow|ago|recently|lately|since|last|next|weekend|weeks?|months?|years?"
        "|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    ),
    Trait.NUMBER: re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third)\b"),
    Trait.PAST: _any_of("[a-z]{3,20}ed|went|got|had|took|made|saw|bought|met|was|were|did|won|found|began"),
    Trait.CHANGE: _any_of(
        "now|new|instead|no longer|anymore|changed|moved|switched|updated|actually|started"
    ),
}
_NAME = re.compile(r'[a-z] ["“]?[A-Z][a-z]')

QUESTION_CUES = {
    "asks_when": _any_of("when|how long|(?:what|which) (?:year|month|day|date|time)"),
    "asks_amount": _any_of("how (?:many|much|often|old)"),
    "asks_name": _any_of("who|where|which|name|called"),
    "asks_about_self": _any_of("i|my|we|our"),
    "asks_about_assistant": _any_of(
        "you (?:[a-z]{3,}ed|said|told|gave|wrote|made)|did you"
        "|your (?:advice|answer|suggestions?|recommendations?)"
    ),
    "asks_overview": _any_of("summar[a-z]+|overview|order|all|list|throughout|over time"),
    "asks_latest": _any_of("now|current|currently|latest|still|these days|most recent"),
    "asks_about_past": _any_of("did|was|were|had|happened|(?:has|have) \\w+ (?:[a-z]{2,}e[dn]|done|made)"),
    "asks_own_history": _any_of(
        "(?:did|have|had|was) i|(?:how|what|when|where|which|that) i(?:['’]ve| have)? "
        "(?:[a-z]{3,}ed|made|got|had)"
        "|i(?:['’]ve| have)? (?:said|told|mentioned|brought up|raised|asked)|remind me"
    ),
    "asks_for_work": _any_of(
        "(?:can|could|would|will) you|please|help me|let['’]?s|(?:i|we) (?:need|want)|['’]d like"
        "|should (?:i|we)|how (?:do|can) (?:i|we)|recommend|suggest|ideas?|tips?|advice"
    ),
    "opens_asking": re.compile(
        r"^\W{0,9}(?:(?:in|on|at|for|to|by) )?"
        r"(?:wh(?:at|en|ere|ich|om?|ose|y)|how|did|do|does|ha[dsv]e?|am|is|are|was|were)\b"
    ),
}


def traits(text: str) -> int:
    lowered = text.lower()
    found = sum(trait.value for trait, pattern in _IN_LOWER_CASE.items() if pattern.search(lowered))
    last_question = max(text.rfind("?"), text.rfind("？"))
    if last_question >= 0:
        found |= Trait.ASKS.value | (Trait.ENDS_ASKING.value if len(text.rstrip()) - last_question < 4 else 0)
    return found | (Trait.NAME.value if _NAME.search(text) else 0)


_LETTERS = re.compile(r"[^\W\d_]+")
_OTHER_TONGUES = frozenset(
    re.findall(
        r"\w+",
        """der die das und ich ist nicht mit ein eine mein meine zu wir den el la los las de del que y
        es en un una mi por para con se le les et je est une des du pas pour il di che sono het een ik niet
        van och att jag ikke nao uma com os em nie jest w z na ve bir bu yang dan saya""",
    )
)


def is_foreign(text: str, pieces: int) -> bool:
    """Another script, or words that the default encoder spells out in `pieces`, with few English ones."""
    found = _LETTERS.findall(fold(text))
    if sum(not word.isascii() for word in found) > 0.3 * len(found):
        return True
    english = sum(word in STOP_WORDS for word in found)
    return len(found) >= 3 and pieces >= 1.6 * len(found) and english <= 0.2 * len(found)


def is_in_another_language(text: str) -> bool:
    """Stricter than `is_foreign`, which terse notes and code pass too."""
    found = _LETTERS.findall(fold(text))
    foreign = sum(word in _OTHER_TONGUES or not word.isascii() for word in found)
    return foreign > max(0.1 * len(found), sum(word in STOP_WORDS for word in found))
