"""A merchandiser's work in the console. Photos, which need an encoder, are in cluster/test_pages.py."""

import pytest
from playwright.sync_api import expect

from browsers import chromium
from local_server import LocalServer
from outfitter.home import Home
from outfitter.lifecycle.build import build
from small_shop import copy_of
from support import eventually

ADMIN = "admin-key-0123456789"
VIEWS = (
    "overview",
    "articles",
    "articles?id=a1",
    "customers?customer=c1",
    "placements?name=home",
    "experiments",
    "releases",
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def server(boutique_home, tmp_path):
    with LocalServer(copy_of(boutique_home, tmp_path).root) as server:
        yield server


def panel(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_key_is_checked_kept_and_given_up(boutique_home, tmp_path, monkeypatch, page):
    monkeypatch.setenv("OUTFITTER_ADMIN_KEYS", ADMIN)
    with LocalServer(copy_of(boutique_home, tmp_path).root) as server:
        page.goto(f"{server.url}/#customers")
        page.get_by_label("API key").fill("wrong")
        click(page, "Use key")
        expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
        page.get_by_label("API key").fill(f" {ADMIN}\u00a0 ")
        click(page, "Use key")
        page.reload()
        expect(page.locator(".ids a")).to_have_count(24)
        click(page, "Sign out")
        expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
    page.get_by_role("link", name="Releases").click()
    expect(panel(page, "Releases")).to_contain_text("The server is not answering")


def test_a_placement_is_previewed_saved_reverted_and_tested(server, page):
    page.goto(f"{server.url}/#placements")
    page.get_by_label("Name of a new placement").fill("home")
    click(page, "New placement")
    page.get_by_label("Length").fill("4")
    page.get_by_label("Pins").fill("2, a7")
    expect(panel(page, "Preview").locator(".card").nth(1)).to_contain_text("a7pin")
    page.get_by_label("At most").fill("maker: 1")
    expect(panel(page, "Preview")).to_contain_text("There is no attribute 'maker'")
    page.get_by_label("At most").fill("brand: 1")
    click(page, "Save")
    expect(panel(page, "Versions").locator("tr")).to_have_count(2)
    saved = {"kind": "recommendations", "k": 4, "pins": [{"article_id": "a7", "position": 2}], "at_most": {"brand": 1}}
    assert server.get("/v1/placements/home") == saved
    page.get_by_label("Length").fill("6")
    click(page, "Save")
    click(page, "Revert to this")
    expect(page.get_by_label("Length")).to_have_value("4")
    assert server.get("/v1/placement-days") == []

    page.get_by_role("link", name="Experiments").click()
    page.get_by_label("Name", exact=True).fill("spring")
    click(page, "Start")
    expect(page.locator(".verdict")).to_contain_text("too early")
    expect(page.locator(".dot")).to_have_count(6)
    assert {server.get("/v1/placements/home/items", visitor_id=n)["external"] for n in range(20)} == {True, False}
    click(page, "Stop")
    expect(page.get_by_text("It has stopped.")).to_be_visible()
    eventually(lambda: sum(day["lists"] for day in server.get("/v1/placement-days")) == 20, 30)
    page.get_by_role("link", name="Overview").click()
    expect(panel(page, "The last 28 days").locator("td").nth(1)).to_have_text("20")

    page.set_viewport_size({"width": 390, "height": 800})
    for view in VIEWS:
        page.goto(f"{server.url}/#{view}")
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, view


def test_an_article_is_corrected_on_its_own_page_and_the_customer_and_focus_stay(server, page):
    server.record("only-live", "a1", timestamp="2026-02-01")
    page.goto(f"{server.url}/#customers?q=nobody")
    expect(panel(page, "Customers")).to_contain_text("No customer")
    page.get_by_role("searchbox").fill("only")
    page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("link", name="only-live").click()
    expect(panel(page, "History")).to_contain_text("bought on 1 Feb 2026")
    panel(page, "History").get_by_role("link").click()
    page.get_by_label("Price").fill("12.5")
    page.get_by_label("M", exact=True).uncheck()
    page.get_by_label("Slot of this article").select_option("dress")
    click(page, "Save")
    expect(panel(page, "Article")).to_contain_text("From: correction")
    expect(page.get_by_role("button", name="Save")).to_be_focused()
    expect(page.get_by_text("Lists are for customer only-live")).to_be_visible()
    found = server.get("/v1/articles/a1/details")["item"]["attributes"]
    assert found.items() >= {"price": 12.5, "slot": "dress", "sizes": ["S"], "available": True}.items()
    page.get_by_label("Available").uncheck()
    click(page, "Save")
    expect(panel(page, "Article").locator(".mark")).to_have_text("Unavailable")


def test_search_finds_words_in_any_order_and_pages_them(server, page):
    def named(number, name, colour, description=None):
        return {
            "article_id": f"a{number}",
            "prod_name": name,
            "detail_desc": description,
            "attributes": {"colour": colour},
        }

    edits = [named(number, "Summer skirt", ("red", "blue")[number % 2], "Made of linen.") for number in range(100)]
    edits += [named(100, "Flared skirt", "black"), named(101, "Party dress", "red", "With a full skirt.")]
    server.ask("PATCH", "/v1/articles", json={"articles": edits})
    totals = {"red skirt": 51, "Skirt LINEN": 100, "skirts": 102, "dresses": 1, "red linen dress": 0, "(": 0, "a11": 11}
    assert {words: server.get("/v1/articles", q=words)["total"] for words in totals} == totals
    assert server.ids("/v1/articles", q="red skirt", offset=50) == ["a101"]
    assert server.ids("/v1/articles", q="a1", k=1) == ["a1"]
    assert server.get("/v1/articles", q="skirt", filter=["colour:blue"], slot="top")["total"] == 17
    assert {name[-1] for name in server.ids("/v1/articles", offset=108)} == {"9"}, "the unavailable come last"
    page.goto(f"{server.url}/#articles?q=red+skirt")
    page.get_by_role("link", name="Next").click()
    expect(panel(page, "Articles")).to_contain_text("49 to 51 of 51")


def test_a_release_is_promoted_and_rolled_back(boutique_home, server, page):
    old, new = (
        server.get("/readyz")["release"],
        build(boutique_home.root.with_name("shop"), Home(server.home), promote=False).name,
    )
    page.goto(f"{server.url}/#releases")
    for button, live in (("Promote", new), ("Roll back", old)):
        click(page, button)
        expect(page.get_by_role("heading", name=f"{live} · live")).to_be_visible()
        assert server.get("/readyz")["release"] == live
