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
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.running import serving

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>tea</b>"
UI = [sys.executable, "-m", "mnemeter", "ui"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def store(tmp_path):
    with Memory(str(tmp_path / "memory.db"), embedder="hashing") as memory:
        yield memory


@pytest.fixture
def url(store):
    with serving(create_app(store, maintain_every=0, extract_every=0)) as address:
        yield address


@pytest.fixture
def visit(browser, url):
    requests, errors = [], []

    def opened(fragment="", width=1200):
        page = pages.enter_context(browser.new_page(viewport={"width": width, "height": 800}))
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(f"{url}/ui{fragment}")
        settle(page)
        return page

    with ExitStack() as pages:
        yield opened
    assert errors == []
    assert [each for each in requests if not each.startswith(f"{url}/")] == []


def settle(page):
    expect(page.locator("#status")).not_to_have_text("Loading…")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    press(page, "Run")


def open_first(page):
    page.locator("#view .open").first.click()
    expect(page.locator("#detail")).to_be_visible()


def every_view(page):
    ask(page, "tea")
    for name in ("Search", "Context", "Metrics", "Browse"):
        press(page, name)
        yield page.locator("#view")
    open_first(page)
    yield page.locator("#detail")


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText") == name:
            return
    pytest.fail(f"Tab never reaches {name}")


def test_search_explains_hits_within_the_scope(store, visit):
    ada = store.scope(user="ada")
    ada.remember_many([{"text": "Ada likes green tea"}, {"text": "The tea shop is shut"}])
    store.scope(user="bob").remember("Bob likes black tea")
    page = visit("#user=ada")
    ask(page, "green tea")
    hits = ada.recall("green tea")
    expect(page.locator(".hit .open")).to_have_text([hit.text for hit in hits])
    name, lift = max(
        ((n, v) for n, v in hits[0].signals.items() if n.startswith("lift_")), key=lambda p: p[1]
    )
    expect(page.locator(".hit .bar").first).to_have_text(f"{name[5:].replace('_', ' ')}+{lift:.2f}")


def test_context_is_exactly_the_librarys(store, visit):
    store.remember("Ada likes tea\n  with milk")
    page = visit()
    press(page, "Context")
    ask(page, "tea")
    assert page.locator("#view pre").text_content() == store.load_context("tea").text


def test_each_metric_has_a_chart_and_a_reading(store, visit):
    store.reinforce(store.remember("Ada likes tea").id)
    page = visit()
    press(page, "Metrics")
    expect(page.locator("section", has_text="Retrieval usefulness")).to_contain_text("50.0%")
    expect(page.locator(".charts section:has(.bar):has(.note)")).to_have_count(9)


def test_markup_stays_text(store, visit):
    old = store.remember(f"old {MARKUP}", tags=["<b>tag</b>"], metadata={"note": MARKUP})
    store.reinforce(store.supersede(old.id, MARKUP, reason=MARKUP).id)
    page = visit()
    for view in every_view(page):
        expect(view).to_contain_text("onerror")
        assert view.locator("img, b").count() == 0
    expect(page.locator(".lead")).to_have_text(MARKUP)
    assert page.title() == "mnemeter inspector"


def test_a_narrow_screen_never_scrolls_sideways(store, visit):
    store.reinforce(store.remember("tea " + "w" * 600, tags=["t" * 60], metadata={"k": "v" * 200}).id)
    page = visit(width=375)
    for view in every_view(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert view.evaluate("node => node.scrollWidth - node.clientWidth") == 0


def test_search_and_correct_by_keyboard_alone(store, visit):
    old = store.remember("Ada likes tea")
    page = visit()
    tab_to(page, "Question")
    page.keyboard.type("tea\n")
    settle(page)
    tab_to(page, old.text)
    page.keyboard.press("Enter")
    expect(page.locator("#detail")).to_be_visible()
    tab_to(page, "Correct")
    page.keyboard.press("Enter")
    page.keyboard.press("Control+A")
    page.keyboard.type("Ada likes mint tea")
    tab_to(page, "Save as a new version")
    page.keyboard.press("Enter")
    expect(page.locator("section", has_text="History").locator("li")).to_have_count(2)
    expect(page.locator("section", has_text="Relations")).to_contain_text("supersedes")
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator(".hit .open")).to_have_text(["Ada likes mint tea"])
    assert store.get(old.id).status == "superseded"


def test_pin_retract_and_erase_across_projects(store, visit):
    project = store.scope(project="kitchen")
    record = project.remember("Ada likes tea")
    page = visit("#all_projects=on")
    press(page, "Browse")
    open_first(page)
    press(page, "Pin")
    expect(page.locator("#status")).to_contain_text("Pinned.")
    assert project.get(record.id).pinned
    press(page, "Retract")
    press(page, "Yes, retract")
    expect(page.locator("#status")).to_contain_text("Retracted.")
    press(page, "Erase")
    page.keyboard.press("Escape")
    press(page, "Erase")
    page.keyboard.press("Enter")  # Cancel has the focus
    expect(page.locator("#confirm")).to_be_hidden()
    assert project.get(record.id).status == "retracted"
    press(page, "Erase")
    press(page, "Yes, erase")
    expect(page.locator("#status")).to_contain_text("Erased 1 record.")
    assert project.metrics().total_records == 0
    expect(page.locator("body")).not_to_contain_text(record.text)


def test_browsing_draws_one_page_at_a_time(store, visit):
    store.remember_many([{"text": f"note {number}"} for number in range(60)])
    page = visit()
    for button, numbers in (
        ("Browse", range(59, 9, -1)),
        ("Older", range(9, -1, -1)),
        ("Newer", range(59, 9, -1)),
    ):
        press(page, button)
        expect(page.locator("#view .open")).to_have_text([f"note {number}" for number in numbers])


def test_a_key_is_asked_for_and_its_limits_hold(store, visit):
    record = store.scope(user="ada").remember("Ada likes tea")
    secret = next(part for part in create_key(store, user="ada", write=False) if isinstance(part, str))
    page = visit()
    expect(page.get_by_label("needs a key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#problem")).to_contain_text("unknown or revoked")
    page.keyboard.type(f"{secret}\n")
    expect(page.locator("#unlock")).to_be_hidden()
    press(page, "Browse")
    open_first(page)
    press(page, "Pin")
    expect(page.locator("#detail-problem")).not_to_be_empty()
    assert not store.scope(user="ada").get(record.id).pinned
    assert secret not in page.url
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0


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
