"""The page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.running import TOKEN, TOKENS, TOOLS, hit_names, serving
from tests.support import need, write_json

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = need(next(found, None), "Chromium")
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[loopback_only])


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, or on anything that the content policy blocked."""
    faults = []
    page = browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert faults == []


def test_a_request_shows_its_tools_the_reasons_and_the_cut(api, page):
    policy = page.goto(api.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    expect(page.get_by_label("Request")).to_be_focused()
    page.keyboard.insert_text("공항까지 택시 불러줘")
    explained = api.post("/v1/explain", json={"query": "공항까지 택시 불러줘"})
    names, cut = hit_names(explained), explained.json()["selected"]
    expect(page.locator("#selected .name")).to_have_text(names[:cut])
    expect(page.locator("#rest .name")).to_have_text(names[cut:])
    cosine = explained.json()["hits"][0]["signals"]["cosine"]
    expect(page.locator("#selected li").first).to_contain_text(f"meaning{cosine:.2f}")
    expect(page.locator("#summary")).to_contain_text(f"{explained.json()['tokens']['sent']} tokens")
    page.get_by_label("Request").fill("thanks, that's all")
    expect(page.locator("#cut")).to_contain_text("No tool fits")


def test_marking_the_right_tool_moves_it_up(api, page):
    last = hit_names(api.post("/v1/explain", json={"query": "the usual"}))[-1]
    page.goto(f"{api.url}/#search?q=the+usual")
    button = page.get_by_role("button", name=f"Mark as right: {last}")
    # One use need not outweigh the meaning, and the page then asks for another.
    for _ in range(3):
        with page.expect_response("**/v1/explain"):
            button.press("Enter")
        expect(page.locator("#marked")).to_contain_text(last)
        if hit_names(api.post("/v1/explain", json={"query": "the usual"}))[-1] != last:
            break
    expect(page.locator("#marked")).to_contain_text(f"{last} moved from number {len(TOOLS)} to")
    expect(button).to_be_focused()
    page.get_by_label("Right tool not listed?").fill("book_taxy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'book_taxi'")


def test_browsing_with_the_keyboard(api, page):
    page.goto(f"{api.url}/#tools")
    expect(page.locator("details")).to_have_count(len(TOOLS))
    page.keyboard.insert_text("forecast")
    expect(page.locator("details")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_contain_text('"city"')
    expect(page.get_by_text("undescribed-parameter (warning)")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_label("Filter")).to_be_focused()
    page.get_by_role("link", name="will it rain tomorrow?").press("Enter")
    expect(page.locator("#selected .name").first).to_have_text("get_weather")


def test_tool_text_stays_text(api, page):
    tool = dict.fromkeys(("name", "description", "category", "server"), MARKUP)
    tool |= {"examples": [MARKUP], "inputSchema": {"type": "object", "properties": {MARKUP: {}}}}
    api.put("/v1/tools", json={"tools": [tool]}).raise_for_status()
    page.goto(f"{api.url}/#search?q=bold")
    expect(page.locator(".hits .about p")).to_have_text(MARKUP)
    page.locator(".hits .name").click()
    expect(page.locator(".examples")).to_have_text(MARKUP)
    expect(page.locator("details .findings")).to_contain_text("onerror")
    assert (page.locator("main img, main b").count(), page.title()) == (0, "toolscout")


def test_signing_in_to_a_large_catalog(page, tmp_path):
    tools = write_json(tmp_path / "tools.json", [{"name": f"tool_{n}"} for n in range(2001)])
    with serving("--tools", tools, "--ranking", "lexical", env=TOKENS) as api:
        page.goto(f"{api.url}/#tools")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#shown")).to_have_text("51–100 of 2,001 tools.")
        expect(page.locator("details").first).to_contain_text("missing-description")
        expect(page.locator("#lint-status")).to_contain_text("confusable-tools")
        assert TOKEN not in page.url
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
