"""The inspector in real Chromium. Every test also fails on a script error or a foreign request."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from mnemeter import Memory
from mnemeter.recall.ranking.catalogue import SIGNALS
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.running import serving

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>tea</b>"
UI = [sys.executable, "-m", "mnemeter", "ui"]
VIEWS = ("Users", "Profile", "Threads", "Search", "Context", "Memories", "Documents", "Tuning", "Metrics")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_context()


@pytest.fixture
def store(request, tmp_path):
    kind = getattr(request, "param", None)
    location = request.getfixturevalue("postgres_url") if kind == "postgres" else str(tmp_path / "memory.db")
    with Memory(location, **({} if kind == "model" else {"embedder": "hashing"})) as memory:
        yield memory


@pytest.fixture
def url(store):
    with serving(create_app(store, maintain_every=0, extract_every=0)) as address:
        yield address


@pytest.fixture
def visit(browser, store, url):
    requests, errors = [], []

    def opened(fragment="", width=1280, **rights):
        secret = rights and create_key(store, **rights)[1]
        page = pages.enter_context(browser.new_page())
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(f"{url}/ui{fragment}")
        if secret:
            page.get_by_label("needs a key").fill(secret)
            press(page, "Unlock")
        settle(page)
        return page

    with ExitStack() as pages:
        yield opened
    assert errors == []
    assert [each for each in requests if not each.startswith(f"{url}/")] == []


def settle(page):
    page.wait_for_function("() => document.getElementById('status').textContent !== 'Loading…'")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.evaluate("new Promise((resolve) => setTimeout(resolve))")  # hashchange comes after the click
    settle(page)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    press(page, "Run")


def open_memory(page, text):
    page.locator("#view .open", has_text=text).first.click()
    expect(page.locator("#detail .lead")).to_contain_text(text)


def close_memory(page):
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def offered(page):
    return page.locator("#detail-body > .card").first.locator("button:not(.open)")


def part(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def say(view, *texts, thread="chat", role="user"):
    return view.add_messages([{"role": role, "content": text} for text in texts], thread=thread)


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        focused = "(document.activeElement.labels?.[0]?.firstChild ?? document.activeElement).textContent"
        if page.evaluate(focused) == name:
            return
    pytest.fail(f"Tab never reaches {name}")


def enter(page, name):
    tab_to(page, name)
    page.keyboard.press("Enter")


@pytest.mark.parametrize(("store", "width"), [("sqlite", 390), ("postgres", 1280)], indirect=["store"])
def test_every_page_fits_the_screen_and_keeps_markup_as_text(store, visit, width):
    text = f"tea {MARKUP} {'w' * 300}"
    view = store.scope(user=MARKUP, project=MARKUP)
    store.set_recall_log(1)
    say(view, text, thread=MARKUP)
    old = view.remember(f"old {text}", tags=[f"<b>{'t' * 50}"], metadata={"note": text}, pinned=True)
    view.reinforce(view.supersede(old.id, f"new {text}", reason=MARKUP).id)
    view.add_document(MARKUP, text)
    view.set_instructions(text)
    page = visit(width=width)

    def check(shown):
        expect(shown).to_contain_text("onerror")
        assert shown.locator("img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert shown.evaluate("node => node.scrollWidth - node.clientWidth") == 0

    follow(page, MARKUP)
    follow(page, "Search")
    ask(page, text)
    for name in VIEWS:
        follow(page, name)
        check(page.locator("#view"))
    follow(page, "Threads")
    follow(page, MARKUP)
    check(page.locator(".turn"))
    follow(page, "Profile")
    open_memory(page, "new tea")
    check(page.locator("#detail"))
    press(page, "Erase")
    press(page, "Yes, erase")
    told(page, "Erased 2 records.")
    assert page.title() == "mnemeter inspector"


def test_from_the_users_to_a_project_and_its_thread(store, visit):
    say(store.scope(user="ada", project="all"), "First", "Second", "Third", thread="plans")
    say(store.scope(user="ada", project="other"), "Elsewhere", thread="errands")
    store.scope(user="bob", agent="support").remember("Bob is on the Pro plan", pinned=True)
    page = visit()
    expect(page.locator("#view .lead")).to_have_text(["ada", "bob"])
    follow(page, "bob")
    expect(part(page, "What is known")).to_contain_text("Pro plan")
    page.go_back()
    follow(page, "ada")
    expect(part(page, "Projects").get_by_role("link")).to_have_text(["all", "other"])
    follow(page, "Threads")
    expect(page.locator("#view a")).to_have_text(["errands", "plans"])
    page.get_by_label("Project").select_option(label="all")
    expect(page.locator("#view a")).to_have_text(["plans"])
    follow(page, "plans")
    expect(page.locator(".turn .open")).to_have_text(["First", "Second", "Third"])


def test_a_hit_leads_to_its_place_in_a_long_thread(store, visit):
    say(store, *(f"filler {n}" if n != 230 else "the zebra escaped" for n in range(250)))
    page = visit("#view=search&query=zebra&k=1", width=390)
    follow(page, "Show in its thread")
    expect(page.locator(".target .open")).to_have_text("the zebra escaped")
    expect(page.locator(".target")).to_be_in_viewport()
    expect(page.locator("#status")).to_contain_text("turns 201 to 250")
    page.get_by_role("button", name="Earlier").first.click()
    expect(page.locator(".turn .open").first).to_have_text("filler 0")


@pytest.mark.parametrize("store", ["model"], indirect=True)
def test_the_profile_shows_what_replaced_what(store, visit):
    say(store, "The standup is at 9:30.", thread="monday")
    say(store, "Standup moved to 10.", thread="friday")
    store.supersede(store.remember("Ada prefers tea", pinned=True).id, "Ada prefers coffee")
    page = visit("#view=profile")
    expect(part(page, "What is known").locator(".open")).to_have_text([hit.text for hit in store.profile()])
    expect(page.locator(".change .open")).to_have_text(
        ["Ada prefers tea", "Ada prefers coffee", "The standup is at 9:30.", "Standup moved to 10."]
    )
    open_memory(page, "9:30")
    press(page, "Mark current")
    expect(page.locator(".change s")).to_have_text(["Ada prefers tea"])


def test_add_a_memory_tag_it_and_mark_a_turn_outdated_by_it(store, visit):
    ada = store.scope(user="ada")
    (turn,) = say(ada, "My desk is on floor two")
    page = visit("#user=ada")
    press(page, "Add a memory")
    page.get_by_label("What to remember").fill("The desk is on floor six")
    press(page, "Save")
    press(page, "Tags")
    page.get_by_label("Tags, one to a line").fill("office\n a, b \n")
    press(page, "Save the tags")
    expect(page.locator("#detail .chips").first).to_contain_text("#office")
    (added,) = ada.list(tags=["office", "a, b"])
    close_memory(page)
    follow(page, "Search")
    ask(page, "desk floor two")
    open_memory(page, turn.text)
    press(page, "Mark outdated")
    page.get_by_label("Replaced by").select_option(label=added.text)
    press(page, "Save the mark")
    expect(page.locator(".hit .outdated .open")).to_have_text([added.text])
    expect(page.locator(".why").last).to_contain_text("behind its replacement")
    assert {hit.id: hit.replaced_by for hit in ada.recall("desk floor two")}[turn.id] == added.id
    page.locator("#detail").get_by_role("link", name="Show in its thread").click()
    expect(page.locator(".turn .outdated")).to_have_text(f"Marked outdated. Replaced by:{added.text}")


def test_changes_tell_nothing_beyond_the_key(store, url):
    ada = store.scope(user="ada")
    plain, secret = ada.remember("Ada is well"), ada.remember("Ada has a diagnosis", sensitivity="high")
    ada.mark_outdated(plain.id, by=secret.id)
    ada.supersede(ada.remember("Ada earns little").id, "Ada earns a diagnosis", sensitivity="high")
    ada.mark_outdated(secret.id)
    key = {"Authorization": f"Bearer {create_key(store, user='ada', max_sensitivity='low')[1]}"}
    for body in ({}, {"ids": [record.id for record in ada.list(retired=True)]}):
        reply = httpx.post(f"{url}/ui/changes", json=body, headers=key)
        assert [change["later"] for change in reply.json()] == [None, None]
        assert "diagnosis" not in reply.text
    assert httpx.post(f"{url}/ui/changes", json={"scope": {"user": "bob"}}, headers=key).status_code == 403
    assert httpx.post(f"{url}/ui/changes", json={"ids": [7]}, headers=key).status_code == 400
    assert {httpx.post(f"{url}/ui/{name}").status_code for name in ("changes", "rights")} == {401}


def test_search_explains_hits_within_the_scope(store, url, visit):
    ada = store.scope(user="ada")
    ada.remember_many([{"text": "Ada likes green tea"}, {"text": "The tea shop is shut"}])
    store.scope(user="bob").remember("Bob likes black tea")
    page = visit("#user=ada&view=search")
    ask(page, "green tea")
    hits = ada.recall("green tea")
    expect(page.locator(".hit .open")).to_have_text([hit.text for hit in hits])
    lift = max(value for name, value in hits[0].signals.items() if name.startswith("lift_"))
    expect(page.locator(".hit .bar").first).to_contain_text(f"+{lift:.2f}")
    expect(page.locator(".why").first).to_contain_text("Moved up because")
    worded = re.findall(r"^  (\w+): \[", httpx.get(f"{url}/ui/search.js").text, re.M)
    groups = {one.group() for one in SIGNALS.values()} | {n[5:] for n in hits[0].signals if "lift_" in n}
    assert groups <= set(worded)


def test_from_a_weak_query_to_feedback(store, visit):
    ada = store.scope(user="ada")
    record = ada.remember("Ada likes green tea")
    page = visit("#view=tuning")
    press(page, "Turn the log on")
    told(page, "The log is on")
    ada.recall("green tea")
    ada.recall("tea", tags=["absent"])
    page.reload()
    expect(part(page, "Weakest").get_by_role("link")).to_have_text(["tea", "green tea"])
    follow(page, "tea")
    for name in ("Not helpful", "Helpful"):
        press(page, name)
        expect(page.get_by_role("button", pressed=True)).to_have_text(name)
    page.reload()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Helpful")
    press(page, "Nothing stored answers this")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    given = [(label.query, label.helpful, label.unhelpful) for label in ada.labels()]
    assert given == [("tea", (), ()), ("tea", (record.id,), ()), ("tea", (), (record.id,))]
    follow(page, "Tuning")
    press(page, "Turn the log off")
    press(page, "Yes, turn it off")
    expect(part(page, "Weakest")).to_contain_text("log is off")


def test_tuning_shows_its_gain_and_can_be_undone(store, visit):
    topics = [f"topic{letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    for topic in topics:
        for role in ("user", "assistant"):
            say(store, f"{topic} report", thread=f"{topic} {role}", role=role)

    def first():
        return store.recall(topics[0])[0].record.role

    shipped = first()
    for topic in topics:
        store.feedback(
            topic, helpful=[hit.id for hit in store.recall(topic, k=2) if hit.record.role != shipped]
        )
    page = visit("#view=tuning")
    press(page, "Tune")
    expect(part(page, "Tune the ranking")).to_contain_text("now in use")
    assert first() != shipped
    result = store.tune()
    expect(page.locator(".bar").nth(0)).to_have_text(f"Shipped{result.before:.3f}")
    expect(page.locator(".bar").nth(1)).to_have_text(f"Tuned{result.after:.3f}")
    expect(part(page, "Tune the ranking")).to_contain_text(f"+{result.after - result.before:.3f}")
    press(page, "Undo tuning")
    press(page, "Yes, undo it")
    told(page, "shipped ranker")
    assert first() == shipped


def test_documents_are_searched_and_messages_and_documents_offer_no_revision(store, visit):
    kitchen = store.scope(project="kitchen")
    kitchen.add_document("oven.md", "Preheat the oven for bread.")
    kitchen.add_document("sink.md", "Descale the tap monthly.")
    say(kitchen, "I baked today")
    page = visit("#project=kitchen&view=documents")
    ask(page, "bread")
    expect(page.locator(".passage").first).to_have_text("Preheat the oven for bread.")
    open_memory(page, "oven.md")
    expect(offered(page)).to_have_text(["Erase"])
    close_memory(page)
    follow(page, "Memories")
    open_memory(page, "I baked today")
    expect(offered(page)).to_have_text(["Mark outdated", "Pin", "Tags", "Erase"])


def test_context_is_exactly_the_librarys(store, visit):
    store.remember("Ada likes tea\n  with milk")
    page = visit("#view=context")
    ask(page, "tea")
    assert page.locator("#view pre").text_content() == store.load_context("tea").text


def test_each_metric_has_a_chart_and_a_reading(store, visit):
    store.reinforce(store.remember("Ada likes tea").id)
    page = visit("#view=metrics")
    expect(part(page, "Retrieval usefulness")).to_contain_text("50.0%")
    expect(page.locator(".charts section:has(.bar):has(.note)")).to_have_count(9)


def test_from_a_user_to_a_correction_by_keyboard_alone(store, visit):
    ada = store.scope(user="ada")
    old = ada.remember("Ada likes tea")
    page = visit()
    enter(page, "ada")
    expect(page.locator("#title")).to_have_text("Profile: ada")
    enter(page, "Search")
    expect(page.locator("#title")).to_have_text("Search: ada")
    tab_to(page, "Question")
    page.keyboard.type("tea\n")
    settle(page)
    enter(page, old.text)
    expect(page.locator("#detail")).to_be_visible()
    enter(page, "Correct")
    page.keyboard.press("Control+A")
    page.keyboard.type("Ada likes mint tea")
    enter(page, "Save as a new version")
    expect(part(page, "Versions").locator("li")).to_have_count(2)
    expect(part(page, "Relations")).to_contain_text("supersedes")
    close_memory(page)
    expect(page.locator(".hit .open")).to_have_text(["Ada likes mint tea"])
    expect(page.locator(".hit .open")).to_be_focused()
    enter(page, "Helpful")
    told(page, "Feedback saved")
    assert ada.get(old.id).status == "superseded"


def test_typing_another_user_takes_the_first_off_the_screen(store, visit):
    for user in ("ada", "bob"):
        store.scope(user=user).remember(f"{user} likes tea")
    page = visit("#user=ada&view=browse")
    user = page.get_by_label("User", exact=True)
    user.fill("bob")
    assert "ada" not in page.locator("main").inner_text()
    follow(page, "Search")  # without Enter
    ask(page, "tea")
    expect(page.locator(".hit .open")).to_have_text(["bob likes tea"])
    user.fill("ada")
    user.press("Enter")
    expect(page.locator(".hit .open")).to_have_text(["ada likes tea"])


@pytest.mark.parametrize("sources", [False, True])
def test_erasing_an_old_version_names_the_current_one_and_offers_its_sources(store, visit, sources):
    (turn,) = say(store, "Tea for me")
    old = store.remember("Ada likes tea", evidence=[turn.id])
    store.supersede(old.id, "Ada likes coffee")
    page = visit(f"#view=browse&memory={old.id}")
    press(page, "Erase")
    expect(page.locator("#confirm")).to_contain_text("also erases the current version:Ada likes coffee")
    page.get_by_label("Also erase the turns").set_checked(sources)
    press(page, "Yes, erase")
    told(page, f"Erased {2 + sources} records.")
    assert [record.id for record in store.list(retired=True)] == ([] if sources else [turn.id])
    expect(page.locator("body")).not_to_contain_text("Ada likes")


def test_pin_retract_and_erase_across_projects(store, visit):
    project = store.scope(project="kitchen")
    record = project.remember("Ada likes tea")
    page = visit("#all_projects=on&view=browse")
    open_memory(page, record.text)
    press(page, "Pin")
    expect(offered(page)).to_contain_text(["Unpin"])
    assert project.get(record.id).pinned
    press(page, "Retract")
    press(page, "Yes, retract")
    expect(part(page, "Audit trail").locator("li")).to_contain_text(["Stored", "Pinned", "Retracted"])
    expect(page.locator("#detail")).not_to_contain_text("delete")
    for refusal in ("Escape", "Enter"):  # Cancel has the focus
        press(page, "Erase")
        expect(page.locator("#confirm")).to_be_visible()
        page.keyboard.press(refusal)
        expect(page.locator("#confirm")).to_be_hidden()
    assert project.get(record.id).status == "retracted"
    press(page, "Erase")
    press(page, "Yes, erase")
    told(page, "Erased 1 record.")
    assert project.metrics().total_records == 0


def test_a_retired_version_is_neither_pinned_nor_counted(store, visit):
    store.supersede(store.remember("Ada likes tea", pinned=True).id, "Ada likes coffee")
    old = store.remember("Ada lives in Utrecht")
    page = visit(f"#view=metrics&memory={old.id}")
    expect(page.locator(".totals > div", has_text="pinned")).to_have_text("1pinned")
    expect(offered(page)).to_contain_text(["Pin"])
    store.supersede(old.id, "Ada lives in Lisbon")
    press(page, "Pin")
    told(page, "superseded in the meantime")
    expect(offered(page)).to_have_text(["Erase"])
    assert not store.get(old.id).pinned


def test_a_correction_never_keeps_a_payload_unasked(store, visit):
    skill = {"skill_name": "deploy", "recipe": [{"step": "make release"}]}
    old = store.remember("Deploy with make", type="competence", payload=skill)
    page = visit(f"#memory={old.id}")
    press(page, "Correct")
    page.get_by_label("Corrected text").fill("Deploy with just")
    press(page, "Save as a new version")
    expect(page.get_by_label("must agree")).to_be_focused()
    assert len(store.history(old.id)) == 1
    skill["recipe"] = [{"step": "just release"}]
    page.get_by_label("Structured fields").fill(json.dumps(skill))
    press(page, "Save as a new version")
    expect(page.locator("#detail .lead")).to_have_text("Deploy with just")
    press(page, "Correct")
    page.get_by_label("Corrected text").fill("Deploy by hand")
    page.get_by_label("must agree").select_option(label="Drop them")
    press(page, "Save as a new version")
    expect(page.locator("#detail .lead")).to_have_text("Deploy by hand")
    assert [version.payload for version in store.history(old.id)[1:]] == [skill, {}]


def test_an_error_shows_on_screen_however_far_down_the_page_is(store, visit):
    notes = store.remember_many([{"text": f"tea {number} {'and more ' * 200}"} for number in range(10)])
    page = visit("#view=search&query=tea", width=390)

    def uncovered(text):
        told(page, text)
        expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
        press(page, "Dismiss")

    page.locator(".hit .open").last.click()
    press(page, "Correct")
    page.get_by_label("Corrected text").fill(" ")
    press(page, "Save as a new version")
    uncovered("empty")
    close_memory(page)
    store.erase([note.id for note in notes])
    page.get_by_role("button", name="Not helpful").last.click()
    uncovered("No memory")
    assert page.evaluate("scrollY") > 800


def test_an_invalid_field_of_another_view_does_not_block_run(store, visit):
    store.remember("Ada likes tea")
    page = visit("#view=context&budget=0")
    follow(page, "Search")
    ask(page, "tea")
    expect(page.locator(".hit")).to_have_count(1)


def test_back_and_reload_keep_the_view(store, visit):
    store.remember_many([{"text": f"note {number}"} for number in range(60)])
    page = visit("#view=search")
    ask(page, "note 7")
    follow(page, "Memories")
    expect(page.locator("#view .open")).to_have_text([f"note {number}" for number in range(59, 9, -1)])
    press(page, "Older")
    open_memory(page, "note 3")
    page.reload()
    expect(page.locator("#detail .lead")).to_have_text("note 3")
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("#view .open")).to_have_text([f"note {number}" for number in range(9, -1, -1)])
    page.go_back()
    expect(page.locator("#view .open")).to_have_count(50)
    page.go_back()
    expect(page.get_by_label("Question")).to_have_value("note 7")
    expect(page.locator(".hit")).to_have_count(10)


def test_a_key_is_asked_for_and_one_that_only_reads_is_offered_no_change(store, visit):
    for user in ("ada", "bob"):
        store.scope(user=user).remember(f"{user} likes tea")
    secret = create_key(store, user="ada", write=False)[1]
    page = visit("#query=tea")
    expect(page.get_by_label("needs a key")).to_be_focused()
    page.keyboard.type("wrong\n")
    told(page, "unknown or revoked")
    page.keyboard.type(f"{secret}\n")
    expect(page.locator("#view .lead")).to_have_text(["ada"])
    for name in ("Profile", "Search", "Tuning", "Memories"):
        follow(page, name)
        expect(page.locator("#title")).to_have_text(f"{name}: ada")
        expect(page.locator("#view button:not(.open):visible")).to_have_count(0)
    open_memory(page, "ada likes tea")
    expect(offered(page)).to_have_count(0)
    assert secret not in page.url
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0


def test_a_limited_key_is_offered_only_what_it_may_change(store, visit):
    ada = store.scope(user="ada", agent="cook")
    for project in ("kitchen", "garden", "office"):
        ada.scope(project=project).remember(f"in the {project}")
    ada.remember("for every project")
    store.scope(user="team").remember("shared with Ada")
    rights = {"agents": ["cook", "maid"], "projects": ["kitchen", "garden"], "shared": [{"user": "team"}]}
    page = visit("#view=browse&all_projects=on", user="ada", **rights)
    expect(page.get_by_label("Project").locator("option")).to_have_text(["All projects", "kitchen", "garden"])
    for text in ("for every project", "shared with Ada"):
        open_memory(page, text)
        expect(offered(page)).to_have_count(0)
        close_memory(page)
    open_memory(page, "in the garden")
    press(page, "Pin")
    told(page, "Pinned.")
    close_memory(page)
    follow(page, "Tuning")
    expect(part(page, "Tune the ranking")).to_contain_text("need a key")
    expect(page.locator("#view button")).to_have_count(0)


def test_the_page_has_a_strict_policy(url):
    policy = httpx.get(f"{url}/ui/", follow_redirects=True).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)
    assert httpx.get(f"{url}/ui/__init__.py").status_code == 404


def test_the_command_opens_a_browser_at_its_scope(store, tmp_path):
    command = [*UI, "--db", str(tmp_path / "memory.db"), "--user", "a&b", "--json"]
    environment = {**os.environ, "BROWSER": "echo %s"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads(process.stdout.readline())["url"]
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/ui#user=a%26b", address)
            assert process.stdout.readline().strip() == address
            assert "mnemeter inspector" in httpx.get(address).text
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_the_command_creates_no_store(tmp_path):
    missing = tmp_path / "typo.db"
    done = subprocess.run(
        [*UI, "--db", str(missing), "--no-open"], capture_output=True, text=True, timeout=60
    )
    assert "no store" in done.stderr
    assert not missing.exists()
