"""The page at /docs, in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mnemeter.server.app import create_app
from mnemeter.server.running import serving


@pytest.mark.slow
def test_a_route_can_be_found_read_and_tried_with_no_outside_request(memory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    memory.remember("<b>tea</b>")
    app, requests, errors = create_app(memory, admin_key="root", maintain_every=0), [], []
    with serving(app) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{url}/docs")
        routes = sum(map(len, app.openapi()["paths"].values()))
        expect(page.locator(".route")).to_have_count(routes, timeout=30_000)
        page.evaluate("document.querySelectorAll('.route').forEach(route => route.open = true)")
        expect(page.locator("form")).to_have_count(routes, timeout=30_000)
        page.get_by_label("Find").fill("memories that best answer")
        recall = page.locator(".route:visible")
        expect(recall).to_contain_text("integer, default 10")
        recall.get_by_label("Body").fill('{"query": "tea"}')
        for key, shown in (("", "Unauthenticated"), ("root", '"text": "<b>tea</b>"')):
            page.locator("#key").fill(key)
            recall.get_by_role("button").click()
            expect(recall.get_by_role("status")).to_contain_text(shown, timeout=30_000)
    assert errors == []
    assert [request for request in requests if not request.startswith(url)] == []
