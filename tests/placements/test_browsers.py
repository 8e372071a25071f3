import io
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import jwt
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect

from browsers import chromium
from local_server import LocalServer
from outfitter_serve.web import browsers
from small_shop import copy_of
from support import eventually

PUBLIC, ADMIN, SECRET = "public-key-0123456789", "admin-key-0123456789", "s" * 32
SET_CONSENT = """new Promise((done) => {
    addEventListener("outfitter-shown", () => done());
    document.querySelector("outfitter-list").setAttribute("consent", "");
})"""
SHOWN = {
    "kind": "similar",
    "k": 4,
    "public": True,
    "attributes": ["brand", "price"],
    "details": True,
    "boost": ["unit_cost:7.77^2"],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The shop's own pages, on another origin."""
    folder = tmp_path_factory.mktemp("site")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.folder, server.origin = folder, f"http://localhost:{server.server_port}"
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def server(boutique_home, site, tmp_path_factory):
    home = copy_of(boutique_home, tmp_path_factory.mktemp("browsers"))
    settings = {"PUBLIC_KEYS": PUBLIC, "ADMIN_KEYS": ADMIN, "ORIGINS": site.origin, "TOKEN_SECRET": SECRET}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(f"OUTFITTER_{name}", value)
        patch.setattr(browsers, "EACH_SHOPPER", (0.01, 100))
        with LocalServer(home.root) as server:
            server.http.headers["Authorization"] = f"Bearer {ADMIN}"
            server.ask("PUT", "/v1/placements/shown", json=SHOWN, headers={"From": "merchandising"})
            server.ask("PUT", "/v1/placements/mine", json={"kind": "recommendations", "k": 100, "public": True})
            server.ask("PUT", "/v1/placements/secret", json={"kind": "best-sellers"})
            yield server


@pytest.fixture
def browser(server, site, request):
    headers = {"Authorization": f"Bearer {PUBLIC}", "Origin": site.origin, "X-Forwarded-For": request.node.name}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
        yield client


def token(customer, life=600, secret=SECRET, algorithm="HS256"):
    return {"X-Customer-Token": jwt.encode({"sub": customer, "exp": int(time.time()) + life}, secret, algorithm)}


def post(client, headers=None, **event):
    body = {"events": [{"event_id": str(time.time_ns()), "article_id": "a1", "type": "view"} | event]}
    return client.post("/v1/events", json=body, headers=headers).status_code


def test_a_public_key_opens_nothing_else(server, browser):
    paths = server.get("/openapi.json")["paths"]
    opened = {
        (method, path)
        for path, methods in paths.items()
        for method in methods
        if browser.request(method, path.replace("{name}", "shown").replace("{", "").replace("}", "")).status_code != 403
    }
    assert opened == {
        ("get", "/v1/placements/{name}/items"),
        ("post", "/v1/events"),
        ("get", "/healthz"),
        ("get", "/readyz"),
    }
    assert {browser.get(f"/v1/placements/{name}/items").status_code for name in ("secret", "lost")} == {404}
    assert browser.get("/v1/placements/mine/items?filter=unit_cost:7..8").status_code == 422
    for origin in ("http://other.example", "null"):
        assert browser.get("/v1/placements/mine/items", headers={"Origin": origin}).status_code == 403


def test_a_public_reply_has_only_the_listed_attributes(browser, site):
    reply = browser.get("/v1/placements/shown/items?article_id=a1")
    assert reply.headers["access-control-allow-origin"] == site.origin
    assert {name for item in reply.json()["items"] for name in item["attributes"]} == {"brand", "price"}
    assert "unit_cost" not in reply.text and "7.77" not in reply.text


def test_a_customer_needs_their_own_short_lived_token(browser):
    def bought(headers=None, **query):
        reply = browser.get("/v1/placements/mine/items", params=query, headers=headers)
        return reply.status_code if reply.is_error else "bought on" in reply.text

    assert bought(token("c1")) is bought(token("c1"), customer_id="c1") is True
    wrong = [
        None,
        token("c2"),
        token("c1", -5),
        token("c1", 86_400),
        token("c1", secret="x" * 32),
        token("c1", 600, None, "none"),
    ]
    assert {bought(headers, customer_id="c1") for headers in wrong} == {403}
    assert post(browser, token("c1"), customer_id="c1", visitor_id="linked") == 204
    assert bought(visitor_id="linked") is False


def test_a_public_key_writes_only_its_own_shoppers_browsing(server, browser):
    assert [
        post(browser, visitor_id="w", type=kind) for kind in ("view", "click", "add-to-cart", "purchase", "return")
    ] == [204] * 3 + [403] * 2
    assert post(browser, customer_id="c2") == post(browser, token("c3"), customer_id="c2") == 403
    assert post(browser, visitor_id="w", event_id="order-7") == 204
    assert server.record("c2", "a1", "order-7")["accepted"] == 1


def test_a_public_key_is_held_to_a_rate_for_each_shopper(browser):
    statuses = [browser.get("/v1/placements/secret/items").status_code for _ in range(102)]
    assert statuses == [404] * 100 + [429] * 2
    assert browser.get("/v1/placements/mine/items", headers={"X-Forwarded-For": "another"}).is_success


def test_a_placement_says_who_changed_it(server):
    (version,) = server.get("/v1/placements/shown/versions")
    assert version["by"].startswith("merchandising (key ") and ADMIN not in version["by"]
    assert server.get("/v1/placements/shown") == version["definition"] == SHOWN
    assert server.http.put("/v1/placements/wrong", json=SHOWN | {"same": ["maker"]}).status_code == 422


def test_a_page_on_another_origin_shows_a_list_whose_click_and_order_reach_the_results(server, site, tmp_path):
    Image.new("RGB", (30, 40), "red").save(tmp_path / "red.jpg")
    # Building a shop with pictures would need Ray and an encoder.
    articles = server.replica.recommender.catalogues.get().articles
    articles.replace_column(articles.get_column_index("image"), pl.Series("image", [str(tmp_path / "red.jpg")] * 120))
    server.ask(
        "PATCH",
        "/v1/articles",
        json={"articles": [{"article_id": f"a{n}", "attributes": {"brand": "<b>Acme</b>"}} for n in range(120)]},
    )
    server.ask(
        "PUT", "/v1/experiments/test", json={"placement": "shown", "arms": {"a": {"share": 0.5}, "b": {"share": 0.5}}}
    )
    (site.folder / "index.html").write_text(
        f'''<script src="{server.url}/outfitter.js"></script>
        <outfitter-list placement="shown" key="{PUBLIC}" article-id="a1" link="#{{id}}"></outfitter-list>'''
    )
    with chromium() as chrome:
        page = chrome.new_page()
        page.goto(site.origin)
        expect(page.get_by_text("<b>Acme</b>")).to_have_count(4)
        expect(page.locator("img").first).to_have_js_property("naturalWidth", 30)
        assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
        page.evaluate(SET_CONSENT)
        with page.expect_response("**/v1/events*"):
            page.get_by_role("link").first.click()
        visitor, article = page.evaluate("[localStorage.getItem('outfitter-visitor'), location.hash.slice(1)]")
    server.record("buyer", article, visitor_id=visitor, order_id="1", price=25)

    def totals():
        arms = server.get("/v1/experiments/test/results")["arms"].values()
        return [sum(arm[name] for arm in arms) for name in ("shoppers", "clicks", "orders", "revenue")]

    eventually(lambda: totals() == [1, 1, 1, 25], 30)
    assert {name for name, _ in server.history("buyer")} == {"a1", article}
    assert (
        pl.read_parquet(io.BytesIO(server.http.get("/v1/placements/shown/days?format=parquet").content))[
            "revenue"
        ].sum()
        == 25
    )
    assert 'outfitter_placement_sum{figure="revenue",placement="shown"} 25' in server.http.get("/metrics").text
    assert httpx.get(f"{server.url}/v1/pictures/{'0' * 20}/a1.jpg", trust_env=False).status_code == 404
