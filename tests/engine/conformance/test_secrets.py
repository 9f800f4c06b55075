"""Credentials here are made up, and assembled so that no scanner takes them for real ones."""

import json

import pytest

from mnemeter.text.secrets import mask

BODY = "a1B2c3D4e5" * 4
TOKEN = "gh" + "p_" + BODY
MARK = "[masked:github_token]"
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("before", "secret", "after", "kind"),
    [
        ("use ", TOKEN, ".", "github_token"),
        ("密钥是", "sk" + "-proj-" + BODY, "。", "openai_key"),
        ('"line\\n', "sk" + "-ant-" + BODY, '"', "anthropic_key"),
        ("id ", "AK" + "IA" + "A1B2" * 4, "", "aws_key"),
        ("", "mnm" + "_" + "ab" * 6 + "_" + "c1" * 32, "", "mnemeter_key"),
        ("", "ey" + f"J{BODY}.eyJ{BODY}.{BODY}", " ok", "jwt"),
        ("a\n", f"{BEGIN}\r\n{BODY}\r\nab==\r\n{END}", "\nb", "private_key"),
        ('"', f"{BEGIN}\\n{BODY}\\n{END}", '"', "private_key"),
        ("", f"{BEGIN}\n{BODY}", "\nand the rest was cut", "private_key"),
        ("postgres://ada:", "p@" + "ss", "@db/app", "url_password"),
        ("Authorization: Bearer ", BODY, "\n", "bearer_token"),
        ("MY_API_KEY = ", BODY, " # prod", "secret"),
        ('{"password": "', "hunter" + "22", '"}', "secret"),
    ],
    ids=range(13),
)
def test_only_the_credential_is_masked_and_only_once(before, secret, after, kind):
    safe = f"{before}[masked:{kind}]{after}"
    assert mask(before + secret + after) == (safe, (kind,))
    assert mask(safe) == (safe, ())


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 closes PROJ-12345",
        "id 123e4567-e89b-12d3-a456-426614174000, next_page_token=a1b2c3d4",
        "The secret: patience. The bearer responsible forgot her password: unfortunately.",
        'api_key = os.environ["KEY"]; token = self.next_token; password=${DB_PASSWORD}',
        "max_tokens=100000 and sk-learn-is-a-library-for-machine-learning",
        "http://localhost:8080/@ada and postgres://ada:<password>@db",
        f"The file starts with {BEGIN} as usual",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == (text, ())


def test_no_write_stores_a_credential(open_memory, caplog):
    memory = open_memory().scope(project="alpha")
    fact = memory.remember(
        f"Use {TOKEN}", tags=[TOKEN], metadata={"db": {"password": BODY}}, triple=("ci", "uses", TOKEN)
    )
    assert (fact.text, fact.masked) == (f"Use {MARK}", ("github_token", "secret"))
    assert "Masked credentials" in caplog.text
    memory.remember_many([{"text": f"Also {TOKEN}"}])
    memory.capture("observation", {"subject": "ci", "predicate": "has", "object": TOKEN}, summary=TOKEN)
    memory.entity("ci bot", aliases=[TOKEN])
    memory.reinforce(fact.id, reason=TOKEN)
    new = memory.supersede(fact.id, f"Now {TOKEN}", reason=TOKEN)
    memory.retract(new.id, reason=TOKEN)
    assert memory.set_instructions(TOKEN) == MARK
    document = memory.add_document("env", TOKEN)
    assert (document.masked, memory.read_document(document.id).text) == (("github_token",), MARK)
    stored = [*memory.list(retired=True), *memory.audit(fact.id), *memory.audit(new.id)]
    assert BODY.lower() not in (json.dumps([one.to_dict() for one in stored]) + caplog.text).lower()


def test_a_replayed_transcript_still_aligns(open_memory):
    memory, turn = open_memory(), {"role": "user", "content": f"My token is {TOKEN}"}
    (first,) = memory.add_messages([turn], thread="t")
    again, _ = memory.add_messages([turn, {"role": "assistant", "content": "Noted"}], thread="t")
    assert (again.id, again.text, again.masked) == (first.id, f"My token is {MARK}", ("github_token",))


def test_masking_can_be_turned_off(open_memory):
    record = open_memory(mask_credentials=False).remember(TOKEN)
    assert (record.text, record.masked) == (TOKEN, ())
