"""What a query asks for, read beside the messages that are already in the prompt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from time import perf_counter

from mnemeter.embedding import Encoder
from mnemeter.engine import Engine
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.messages import Message, parse_messages
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros, to_micros
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking import tuned
from mnemeter.recall.ranking.question import Question, read_question
from mnemeter.recall.ranking.ranker import Model
from mnemeter.standing import networks, wording
from mnemeter.store.tenants import Tenant, read_tenant
from mnemeter.text.english import CONVERSATION_WORDS, STOP_WORDS
from mnemeter.text.sentences import ALONE, Layout, sentences

_LONG = 800
_EDGE = 300
_PASTE_WEIGHT = 0.5
_MAY_FOLLOW_UP, _FOLLOWS_UP = 0.25, 0.7
_CHATTER, _PAST = 0.8, 0.15


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    text: str
    encoder: Encoder
    tenant: Tenant
    tuned: Mapping[str, Model]
    started: float
    now: int
    history: list[Message]
    thread: str | None
    """The conversation that it is asked in."""
    readings: list[tuple[Question, float]]
    """Each way to search for it, with the weight of its scores; the likeliest first."""
    topic: Array | None
    """To compare with statements' topics."""
    chatter: bool
    """It asks nothing, like "thanks!"."""
    about_past: bool
    about_a_past_date: bool
    about_last_time: bool
    has_subject: bool
    """It names more than the conversation itself."""


def read_request(
    engine: Engine,
    view: View,
    query: object,
    history: object = None,
    *,
    thread: str | None = None,
    zone: tzinfo | None = None,
    at: int | None = None,
) -> Request:
    started = perf_counter()
    text = checks.text(query, "query", limits.QUERY_BYTES)
    said = [] if history is None else _parsed(history)
    moment = engine.clock() if at is None else from_micros(at)
    now = to_micros(moment, "The clock's time")
    moment = moment.astimezone(zone) if zone else moment
    encoder = engine.encoder()
    with engine.database.read() as session:
        tenant = read_tenant(session, view.tenant)

    def read(asked: str) -> Question:
        return read_question(asked, encoder.encode_query(asked), moment, encoder)

    own = read(_ask_beside_paste(text) or text)
    readings = [(own, 1.0)] if own.text == text else [(own, 1.0), (read(text), _PASTE_WEIGHT)]
    intent = networks.intent(own.bag, None if own.topic is None else own.encoded.vector)
    if intent["followup"] >= _MAY_FOLLOW_UP and (before := _last_exchange(said, text)):
        alone = [] if intent["followup"] >= _FOLLOWS_UP and own.text == text else readings
        readings = [(read(f"{own.text}\n{before}"), 1.0), *alone]
    return Request(
        text=text,
        encoder=encoder,
        tenant=tenant,
        tuned=tuned.models(tenant.tuning, encoder.name),
        started=started,
        now=now,
        history=said,
        thread=thread,
        readings=readings,
        topic=readings[0][0].topic,
        chatter=intent["chatter"] >= _CHATTER and own.text == text and not own.identifiers,
        about_past=intent["past"] >= _PAST,
        about_a_past_date=bool(own.dates) and all(span.last < moment.date() for span in own.dates),
        about_last_time=intent["lasttime"] >= 0.5,
        has_subject=any(word.isalnum() and word not in _NO_SUBJECT for word in own.pieces),
    )


def log(engine: Engine, view: View, request: Request, found: dict[str, float]) -> None:
    if request.tenant.log_days:
        engine.log.add(
            view,
            request.tenant,
            request.text,
            found,
            at=request.now,
            started=request.started,
            thread=request.thread,
        )


_NO_SUBJECT = STOP_WORDS | CONVERSATION_WORDS


def _parsed(history: object) -> list[Message]:
    try:
        return parse_messages(history)
    except InvalidInput as error:
        raise InvalidInput(f"history: {str(error).removesuffix(' No message was stored.')}") from None


def _ask_beside_paste(text: str) -> str:
    """The question or request at either end of a long text, which the rest would drown; else ""."""
    if len(text) <= _LONG:
        return ""
    text = text.strip()
    found = sentences(text)
    ends = [one for one in found[:2] if one.end <= _EDGE] + found[2:][-3:] or found[-1:]
    texts = [text[max(one.start, one.end - _EDGE) : one.end] for one in ends]
    if not texts:
        return ""
    alone = [ALONE] * len(texts)
    classes, _ = networks.classify([networks.bag(wording.pieces(one)) for one in texts], None, alone)
    chances = classes[:, networks.CLASSES.index("request")]
    prose = [
        (words, chance)
        for one, words, chance in zip(ends, texts, chances, strict=True)
        if not one.layout & Layout.SET_APART
    ]
    questions = [words for words, _ in prose if words.endswith(("?", "？"))]
    return " ".join(questions or [words for words, chance in prose if chance >= 0.5])


def _last_exchange(history: Sequence[Message], query: str) -> str:
    """What was said just before the query."""
    spoken = [one for one in history[-50:] if one.role != "tool"]
    if asked := [n for n, one in enumerate(spoken) if one.role == "user"][-1:]:
        # The history may already hold the query, and the tool calls made to answer it.
        spoken = spoken[: asked[0]] if spoken[asked[0]].text.strip() == query.strip() else spoken
    recent = spoken[-4:] if len(" ".join(one.text for one in spoken[-2:])) < _EDGE // 3 else spoken[-2:]
    return "\n".join(one.text[: 2 * _EDGE if one.role == "assistant" else _EDGE] for one in recent)
