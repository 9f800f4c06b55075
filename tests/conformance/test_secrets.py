"""Credentials here are made up, and assembled so that no scanner takes them for real ones."""

import json

import pytest

from mnemeter.text.secrets import mask, mask_json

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


HEX = "8f3a91c2" + "b6d04e7f"
ASSIGNED = [
    ("resetToken: {}", HEX),
    ("SECRET_KEY_BASE={}", HEX * 2),
    ("SECRET_KEY_BASE={}", "abcdefab" * 4),
    ("csrftoken={}; Path=/", BODY),
    ("API_KEY_PROD={}\n", BODY),
    ("MAILGUN_KEY={}", HEX),
    ("GITHUB_TOKEN_2={}", "abc123def"),
    ("X-Api-Key: {}", HEX),
    ("encryptionKey = '{}'", "q83vEjRW+eJq/rze8BI0Vg=="),
    ('api_key: str = "{}"', HEX),
    ('os.environ["API_KEY"] = "{}"', HEX),
    ('os.getenv("API_KEY", "{}")', HEX),
    ("- name: DB_PASSWORD\n  value: {}", "Tulip2024"),
    ("<password>{}</password>", "hunter22"),
    ("**API key:** `{}`", HEX),
    ("deploy --client-secret {} --yes", "s3cr3tv4lue"),
    ("curl -s -u ada:{} localhost", "hunter22"),
    ("My password is {}.", "hunter22"),
    ("The API key is {}, keep it safe", HEX),
    ("DB_PASS={}", "Tr0ub4dor&3"),
    ("DB_PASSWORD={}", "sunshine"),
    ("SECRET_KEY={}", "k2(v@8!x,q#z;w9^m&4)t7*b"),
    ("JWT_SECRET={}", "supersecret123"),
    ("Server=db;Password={};Pooling=true", "Summer2024"),
    ("password: {}", "123456"),
    ("first password: {}", "2024-Tulip"),
    ("password: {}", "P@ssword!"),
    ("password: {}", "contraseña1"),
    ("密码 password：{}，谢谢", "hunter22"),
    ("/cb?token=short&refresh_token={}&page=2", HEX),
    ("auth: connect(password='{}')", "hunter22"),
]


@pytest.mark.parametrize(("setting", "secret"), ASSIGNED, ids=range(len(ASSIGNED)))
def test_an_assigned_credential_is_masked_whole(setting, secret):
    text, safe = setting.format(secret), setting.format("[masked:secret]")
    masked = mask(text)[0]
    assert masked.replace("url_password", "secret") == safe
    assert mask(masked) == (masked, ())
    assert secret not in mask(json.dumps(f"first line\n{text}", ensure_ascii=False))[0]


@pytest.mark.parametrize(
    "text",
    [
        "Time to first token: 1200ms",
        "max_token: 128000",
        "secret: Uint8Array; apiKey: ApiKeyV2",
        "cost per token: $0.000002, latency/token: 12.5ms, token: 1,200ms, token=1.5e-05",
        "token: p95=120ms, token: 1200ms->800ms, token = i+1024, secret: v1.2.3-beta1, api_key: keys2.py:12",
        "token: 128_000, refresh_token: 604800, password: 90days, secret: 256-bit, token: 2024-05-01",
        "secret: Argon2Params, privateKey: Secp256k1Key, password: Base64String; token: OAuth2Token",
        "token = self.oauth2_token\nsecret = config.s3.secret\ntoken = token2\npassword = form.password1",
        "token: string|null, secret: Promise<Uint8Array>, token = tokens[0], if token == other123:",
        "secret: tls-cert-2024, token: ERC-20, token: claude-3-5-sonnet-20241022",
        'eos_token: "<|endoftext|>", TOKEN = "[a-z0-9]+", token: "/oauth2/v2.0/token"',
        f"nextPageToken: {HEX}, token_id: {HEX}, CACHE_KEY={HEX}, publicKey: {HEX}, secret_sha256: {HEX}",
        f"tokenizer: {HEX}, author: {HEX}, key: {HEX}, bypass={HEX}, the token {HEX} names a commit",
        "password_min_length: 123456, token_expires_at: 1735689600000, PWD=/home/ada2/src",
        'postgres://user:password@db, PASSWORD=changeme, password = "your-password"',
        "The password is required. Tests pass: 120/120. The password is base64-encoded.",
    ],
)
def test_measures_types_and_names_are_left_alone(text):
    assert mask(text) == (text, ())


def test_a_field_is_judged_like_an_assignment():
    harmless = {"max_token": "128000", "first_token": "1200ms", "secret": "Uint8Array", "token_id": HEX}
    secret = {"resetToken": HEX, "SECRET_KEY_BASE": HEX * 2, "Authorization": f"Key {HEX}"}
    assert mask_json(harmless | secret, set()) == harmless | dict.fromkeys(secret, "[masked:secret]")


def test_a_store_keeps_the_measure_and_not_the_token(memory):
    record = memory.remember(f"Time to first token: 1200ms, resetToken: {HEX}")
    assert memory.get(record.id).text == "Time to first token: 1200ms, resetToken: [masked:secret]"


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
