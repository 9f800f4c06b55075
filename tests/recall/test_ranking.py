"""What ranking promises, with the real encoder and the shipped weights."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from mnemeter import Memory
from mnemeter.recall.index import cache
from mnemeter.recall.ranking import candidates

NOW = datetime(2026, 6, 17, 12, tzinfo=UTC)
NOTES = [
    "The staging cluster is rebuilt every night.",
    "Invoices go out on the first working day of the month.",
    "Priya prefers short status updates in the morning.",
    "The mobile app is written in Kotlin.",
    "Refunds over 50 euros need a manager's approval.",
]


@pytest.fixture
def memory():
    with Memory(":memory:", clock=lambda: NOW) as opened:
        for note in NOTES:
            opened.remember(note, at=NOW - timedelta(days=400))
        yield opened


def say(memory, *turns, thread="t", at=NOW):
    messages = [{"role": "user", "name": name, "content": text, "at": at} for name, text in turns]
    return memory.add_messages(messages, thread=thread)


@pytest.mark.parametrize(
    ("when", "wanted"),
    [
        ("in March", 1),
        ("last week", 3),
        ("on 3 May 2023", 0),
        ("on 2023-05-03", 0),
        ("in April 2026", 2),
        ("yesterday", 4),
    ],
)
def test_a_date_in_the_question_picks_the_memory_of_that_time(memory, when, wanted):
    days = [(2023, 5, 3), (2024, 3, 12), (2026, 4, 20), (2026, 6, 10), (2026, 6, 16)]
    places = ["Luigi's", "the Anchor", "Saffron", "Momo", "the Red Door"]
    saved = [
        memory.remember(f"We had the team dinner at {place}.", at=datetime(*day, 19, tzinfo=UTC))
        for place, day in zip(places, days, strict=True)
    ]
    assert memory.recall(f"Where was the team dinner {when}?")[0].id == saved[wanted].id


@pytest.mark.parametrize(
    "names",
    [
        ("PAY-4821", "PAY-4812", "OPS-4821"),
        ("E1042", "E1024", "E10420"),
        ("src/auth/token.py", "src/token/auth.py", "tests/auth/tokens.py"),
        ("v3.1.2", "v3.2.1", "v1.3.2"),
        ("batch 41", "batch 42", "batch 14"),
    ],
)
def test_an_identifier_finds_its_record_and_not_a_look_alike(memory, names):
    saved = [memory.remember(f"We traced the failure to {name} on the call.") for name in names]
    for name, record in zip(names, saved, strict=True):
        assert memory.recall(f"what went wrong with {name}?")[0].id == record.id


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["明天的会议室改到三楼", "公司下周放假三天", "请在周五前提交报告"], "会议室在哪里"),
        (["請求書は月末に送ります", "明日は雨が降るそうです", "新しい机を注文しました"], "請求書はいつ"),
        (["회의실은 삼층으로 바뀌었습니다", "내일은 비가 옵니다", "보고서를 제출하세요"], "회의실 어디"),
        (["Пароль от склада хранится в сейфе", "Отпуск начинается в июле", "Кофе закончился"], "где пароль"),
        (
            ["Varaston avain on keittiössä", "Kokous siirtyi perjantaille", "Kahvi loppui"],
            "missä varaston avain",
        ),
    ],
)
def test_a_language_that_the_encoder_does_not_know_goes_by_keywords(memory, texts, query):
    saved = [memory.remember(text) for text in texts]
    assert memory.recall(query)[0].id == saved[0].id


def test_an_answer_is_found_through_the_question_before_it(memory):
    turns = say(
        memory,
        ("Ana", "morning! long time"),
        ("Ben", "I know, work has been mad"),
        ("Ana", "What did you end up calling the puppy?"),
        ("Ben", "We went with Biscuit."),
        ("Ana", "cute. lunch tomorrow?"),
        ("Ben", "sure, noon works"),
    )
    assert turns[3].id in [hit.id for hit in memory.recall("What is Ben's puppy called?", k=2)]


def test_the_named_speaker_wins(memory):
    (ana,) = say(memory, ("Ana", "I started learning the cello."), thread="a")
    (ben,) = say(memory, ("Ben", "I started learning the piano."), thread="b")
    assert memory.recall("Which instrument is Ana learning?")[0].id == ana.id
    assert memory.recall("Which instrument is Ben learning?")[0].id == ben.id


def test_a_saved_fact_does_not_drown_under_chat_about_it(memory):
    fact = memory.remember("The production database is PostgreSQL 16.")
    for day in range(30):
        chatter = [
            {"role": "user", "content": f"Is the production database slow again? It is day {day}."},
            {"role": "assistant", "content": "I will look at which database queries run in production."},
        ]
        memory.add_messages(chatter, thread=f"day{day}")
    assert fact.id in [hit.id for hit in memory.recall("Which database do we run in production?", k=3)]


def test_scores_are_comparable_so_a_floor_means_nothing_relevant(memory):
    assert memory.recall("How do bees survive the winter?", min_score=0.2) == []
    assert [hit.text for hit in memory.recall("Who must approve a large refund?", min_score=0.2)] == [
        NOTES[4]
    ]


def test_signals_say_why(memory):
    first, *rest = memory.recall("What language is the mobile app written in?")
    assert first.signals["lift_meaning"] > 0
    assert "lift_neighbours" not in first.signals  # a note has none
    assert first.signals["keywords_share"] > max(hit.signals.get("keywords_share", 0) for hit in rest)


def test_hidden_records_do_not_move_scores(memory):
    def scores():
        return [(hit.id, hit.score) for hit in memory.scope(project="a").recall("What does Priya prefer?")]

    before = scores()
    say(memory.scope(project="b"), *[("Priya", f"I prefer status update {n}") for n in range(20)])
    assert scores() == before


def test_shortcuts_still_give_k_records_when_a_long_one_fills_the_scan(monkeypatch):
    monkeypatch.setattr(candidates, "EFFORT", replace(candidates.EFFORT, scanned=8, seeds=4, shortlist=4))
    with Memory(":memory:", embedder="hashing") as memory:
        memory.remember("The orchard has apple trees. " * 5000)
        for number in range(30):
            memory.remember(f"Unrelated note {number}")
        assert len(memory.recall("orchard apple trees", k=10)) == 10


def test_idle_buckets_are_dropped_past_the_budget(monkeypatch):
    monkeypatch.setattr(cache, "IDLE_BYTES", 100_000)
    with Memory(":memory:", embedder="hashing") as memory:
        for number in range(60):
            view = memory.scope(user=f"u{number}")
            view.remember(f"note {number}")
            view.recall("note")
        assert memory._indexes.nbytes < 200_000
        assert [hit.text for hit in memory.scope(user="u0").recall("note")] == ["note 0"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("It fails in getUserById when the cache is cold.", "user by id"),
        ("It fails in get_order_total when the cache is cold.", "getOrderTotal"),
        ("It fails in HTTPRetryPolicy when the cache is cold.", "retry policy"),
        ("The depot is in Łódź.", "Lodz"),
        ("The depot is in Tromso.", "Tromsø"),
        ("The depot is in Đà Nẵng.", "da nang"),
    ],
)
def test_another_spelling_finds_it(text, query):
    with Memory(":memory:", embedder="none") as memory:
        wanted = memory.remember(text)
        memory.remember("It fails in the depot when the cache is cold.")
        assert [hit.id for hit in memory.recall(query)] == [wanted.id]


def test_a_tags_word_finds_its_note(memory):
    wanted = memory.remember("Ring Priya before touching the ledger.", tags=["on-call", "team:Falcon"])
    for text in ("The lift is out of order.", "Lunch is at noon.", "We call the new build Juno."):
        memory.remember(text)
    assert [memory.recall(query)[0].id for query in ("falcon", "on-call notes")] == [wanted.id] * 2


def test_the_end_of_a_long_tool_output_is_searched(memory):
    result = "".join(f"test_case_{n} passed\n" for n in range(400)) + "FAILED: the zeppelin fixture timed out"
    wanted = memory.capture("tool_output", {"tool": "pytest", "result": result}).record
    memory.remember("The fixture list is pinned to the door.")
    hit = memory.recall("zeppelin fixture")[0]
    assert (hit.id, "zeppelin" in hit.text) == (wanted.id, True)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("What do I have on January 12?", "Dentist"),
        ("kubernetes", "Rotate"),
        ("Add lodash to the project", "Use pnpm"),
    ],
)
def test_a_sole_match_leads_and_a_stranger_does_not_displace_it(query, first, clock):
    notes = [
        "Use pnpm, never npm, in our repos.",
        "Dentist appointment on 2027-01-12 at 15:00.",
        "My daughter turns seven on 14 March 2027.",
        "My passport expires in August 2027.",
        "Feature flags live in config/flags.yaml.",
        "I use Neovim on Fedora.",
    ]
    with Memory(":memory:", clock=clock) as memory:
        memory.remember("Rotate it every ninety days.", tags=["kubernetes"])
        for text in notes:
            clock.advance(days=1)
            memory.remember(text)
        assert memory.recall(query)[0].text.startswith(first)
