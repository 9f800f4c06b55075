"""The few things ranking knows about English. Other languages go by term statistics alone."""

import re
from enum import IntFlag, auto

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
        "you (?:[a-z]{3,}ed|said|told|gave|wrote|made|recommend|suggest|say|tell|give|mention)"
        "|your (?:advice|answer|suggestions?|recommendations?)"
    ),
    "asks_overview": _any_of("summar[a-z]+|overview|order|all|list|throughout|over time"),
    "asks_latest": _any_of("now|current|currently|latest|still|these days|most recent"),
}


def traits(text: str) -> int:
    lowered = text.lower()
    found = sum(trait.value for trait, pattern in _IN_LOWER_CASE.items() if pattern.search(lowered))
    last_question = max(text.rfind("?"), text.rfind("？"))
    if last_question >= 0:
        found |= Trait.ASKS.value | (Trait.ENDS_ASKING.value if len(text.rstrip()) - last_question < 4 else 0)
    return found | (Trait.NAME.value if _NAME.search(text) else 0)
