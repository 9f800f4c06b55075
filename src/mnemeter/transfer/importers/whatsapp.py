"""WhatsApp's "Export chat": text in which a stamp opens each message, dated as the phone's locale does."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time

from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.reading import DATE_ORDERS, Item, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import digest, label, turn

SIDE_FILES = r"00\d{6}-.*|[A-Z]+-\d{8}-WA\d+.*"

_WHEN = (
    r"(?P<date>\d{1,4}[/.-] ?\d{1,2}[/.-] ?\d{1,4})\.?,? {1,2}"
    r"(?P<hour>[01]?\d|2[0-3])[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d))?(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?"
)
_ANDROID = re.compile(rf"[\u200e\u200f]?{_WHEN} [-–] ")
_IOS = re.compile(rf"[\u200e\u200f]?\[{_WHEN}\] ")
# A notice may quote a group's name that has a colon in it, so a speaker's quotes must be closed.
_SPEAKER = re.compile(r'((?:[^"“”„«»\n]|["“„«][^"“”„«»\n]*["”“»]){1,100}?):(?: |$)', re.MULTILINE)
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_DELETED = re.compile(r"(This message was deleted|You deleted this message)\.?")
_PLACEHOLDER = re.compile(
    r"<This message was edited>\s*\Z|<attached: [^<>\n]*>|\A<[^<>\n]{0,20}[Mm][eéí]di[aeo][^<>\n]{0,20}>$"
    r"|\A.{1,255} \(file attached\)$|(?:\A|\u200e)(?:image|video|audio|sticker|GIF|document) omitted$"
    r"|\u200e<[^<>\n]*>",
    re.MULTILINE,
)
_LINES_SAMPLED = 200


def recognises(source: Source) -> bool:
    """A diary may have such stamps too, but few names after them."""
    if source.kind not in ("text", None) or not (stamp := _stamp_of(source)):
        return False
    lines = source.head.split("\n", _LINES_SAMPLED)[:_LINES_SAMPLED]
    named = [bool(_SPEAKER.match(line, found.end())) for line in lines if (found := stamp.match(line))]
    return 4 * sum(named) >= len(named) or "whatsapp" in source.name.lower()


def read(source: Source, reading: Reading) -> Iterator[Item]:
    if not (stamp := _stamp_of(source)):
        raise InvalidInput(f"{source.path} does not start with a date and time, as a WhatsApp chat does.")
    written = dict.fromkeys(found["date"] for line in source.lines() if (found := stamp.match(line)))
    days, zone = _days(list(written), source, reading), parse_zone(reading.settings.timezone)
    thread, today, seen = "", "", Counter[str]()
    for found, body in _messages(source.lines(), stamp, days, reading):
        speaker = _SPEAKER.match(body)
        name = _DIRECTION_MARKS.sub("", speaker[1]).lstrip("~").strip() if speaker else ""
        text = body[speaker.end() :].strip() if speaker else ""
        is_notice = not speaker or (
            stamp is _IOS and text.startswith("\u200e") and not _PLACEHOLDER.search(text)
        )
        thread = thread or _chat_name(source, name if is_notice else "")
        if is_notice or _DELETED.fullmatch(text):
            reading.skip("notices and deleted messages")
            continue
        if found["date"] != today:
            today, seen = found["date"], Counter()
        at = datetime.combine(days[today], _time(found), zone).astimezone(zone)
        text = _DIRECTION_MARKS.sub("", _PLACEHOLDER.sub("", text))
        seen[said := digest(at.replace(tzinfo=None), name, text.strip())] += 1
        yield Said(thread, turn("user", text, id=f"{said}-{seen[said]}", at=at, name=name))


def _stamp_of(source: Source) -> re.Pattern[str] | None:
    """Someone may have put a title above the first message."""
    first = source.head.lstrip().split("\n", 3)[:3]
    return next((stamp for line in first for stamp in (_ANDROID, _IOS) if stamp.match(line)), None)


def _messages(
    lines: Iterable[str], stamp: re.Pattern[str], days: dict[str, date], reading: Reading
) -> Iterator[tuple[re.Match[str], str]]:
    opened, held = None, list[str]()
    for line in lines:
        if (found := stamp.match(line)) and found["date"] in days:
            if opened:
                yield opened, "".join(held)
            elif "".join(held).strip():
                reading.skip("titles above a chat")
            opened, held = found, [line[found.end() :]]
        else:
            held.append(line)
    if opened:
        yield opened, "".join(held)


def _chat_name(source: Source, first_notice_by: str) -> str:
    """On iOS every chat is _chat.txt, but its opening notice bears the chat's name."""
    path = source.path.absolute()
    name = first_notice_by or (path.parent.name if path.stem.startswith("_chat") else path.stem)
    return label(re.sub(r"( \(\d+\))?(\.zip)?$", "", name) or "WhatsApp")


def _time(stamp: re.Match[str]) -> time:
    hour = int(stamp["hour"])
    if stamp["half"] and hour <= 12:
        hour = hour % 12 + 12 * (stamp["half"].lower() == "p")
    return time(hour, int(stamp["minute"]), int(stamp["second"] or 0))


def _days(written: list[str], source: Source, reading: Reading) -> dict[str, date]:
    """What each date means, in the one order that fits most of them."""
    readings = {order: _in_order(written, order) for order in DATE_ORDERS}
    most = max(map(len, readings.values()))
    fitting = {order: days for order, days in readings.items() if len(days) == most}
    if not most:
        raise InvalidInput(f"{source.path} has no valid date; the first is {written[0]}. Export it again.")
    if reading.settings.date_order in fitting:
        return fitting[reading.settings.date_order]
    # 13/03/26 could be in 2013, but few locales write so: it is, only if that brings the dates closer.
    spans = {order: max(days.values()) - min(days.values()) for order, days in fitting.items()}
    if "ymd" in spans and all(spans["ymd"] < span for order, span in spans.items() if order != "ymd"):
        return fitting["ymd"]
    first, *others = (days for order, days in fitting.items() if order != "ymd")
    if any(days != first for days in others):
        raise InvalidInput(
            f"{source.path}: a date such as {written[0]} is ambiguous. "
            "Give --date-order dmy if the day comes first, or mdy if the month does."
        )
    return first


def _in_order(written: list[str], order: str) -> dict[str, date]:
    days = {}
    for text in written:
        parts = dict(zip(order, map(int, re.findall(r"\d+", text)), strict=True))
        with suppress(ValueError):
            if (day := date(parts["y"] + 2000 * (parts["y"] < 100), parts["m"], parts["d"])).year >= 2000:
                days[text] = day
    return days
