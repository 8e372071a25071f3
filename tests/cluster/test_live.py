import base64
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest

from support import eventually


def on_every_replica(server, path, **options):
    """HAProxy spreads requests over the replicas."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda _: server.ids(path, **options), range(12)))


@pytest.mark.parametrize("kind", ["purchase", "view", "add-to-cart"])
def test_an_event_changes_the_next_reply_on_every_replica(server, built, kind):
    path = f"/v1/customers/new-{kind}/recommendations"
    before = server.ids(path)
    assert server.record(f"new-{kind}", built.bottoms[2], type=kind)["accepted"] == 1
    after, *others = on_every_replica(server, path)
    assert after != before
    assert others == [after] * 11


def test_a_returned_article_leaves_the_customers_lists(server, built):
    server.record("returner", top := server.ids(f"/v1/articles/{built.bottoms[0]}/complements")[0])
    assert top in server.ids("/v1/customers/returner/recommendations")
    server.record("returner", top, type="return")
    assert top not in server.ids("/v1/customers/returner/recommendations", k=500)
    assert top not in server.ids(f"/v1/articles/{built.bottoms[0]}/complements", customer_id="returner", k=500)


def test_a_repeated_event_counts_once(server, built):
    receipts = [server.record("repeater", built.tops[0], event_id="once") for _ in range(2)]
    assert [(receipt["accepted"], receipt["duplicates"]) for receipt in receipts] == [(1, 0), (0, 1)]
    assert server.history("repeater") == [(built.tops[0], 1)]


def test_concurrent_events_for_one_customer_are_all_kept(server, built):
    articles = built.articles["article_id"][:20].to_list()
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda article: server.record("busy", article), articles * 3))
    assert sorted(server.history("busy")) == [(article, 3) for article in articles]


def test_an_unavailable_article_leaves_every_list(server, built):
    complements = f"/v1/articles/{built.bottoms[0]}/complements"
    top = server.ids(complements)[0]
    paths = [
        complements,
        "/v1/customers/anyone/recommendations",
        f"/v1/articles/{next(t for t in built.tops if t != top)}/similar",
    ]
    assert all(top in server.ids(path, k=500) for path in paths)
    server.ask("PATCH", f"/v1/articles/{top}", json={"available": False})
    assert not any(top in listed for path in paths for listed in on_every_replica(server, path, k=500))
    assert top not in str(server.get(f"/v1/articles/{built.bottoms[0]}/outfit"))

    def update(available):
        articles = [{"article_id": name, "available": available(name)} for name in built.articles["article_id"]]
        return server.ask("PATCH", "/v1/articles", json={"articles": articles})

    assert update(lambda name: name == top) == {"articles": 300}
    assert [server.ids(path) for path in paths] == [[top]] * 3
    update(lambda _: True)


def test_an_added_article_appears_in_lists_with_no_rebuild(server, built):
    bottom = built.bottoms[0]
    twin = built.articles.filter(article_id=server.ids(f"/v1/articles/{bottom}/complements")[0]).row(0, named=True)
    article = {name: twin[name] for name in ("prod_name", "detail_desc", "slot", "audience")} | {
        "attributes": {name: twin[name] for name in ("colour", "pattern", "product_type_name")},
        "picture": base64.b64encode(built.picture(twin["article_id"])).decode(),
    }
    new = "../<b>new</b>"
    path = "/v1/articles/..%2F%3Cb%3Enew%3C%2Fb%3E"
    assert [server.http.put(path, json=article).status_code for _ in range(2)] == [201, 200]
    assert server.ids(f"/v1/articles/{twin['article_id']}/similar")[0] == new
    assert server.ids(f"{path}/similar")[0] == twin["article_id"]
    assert new in server.ids(f"/v1/articles/{bottom}/complements", k=20)
    assert len(server.ids(f"{path}/complements")) == 12
    server.record("twin-buyer", twin["article_id"])
    assert new in server.ids("/v1/customers/twin-buyer/recommendations", k=30)
    assert server.http.get(f"{path}/picture").headers["content-type"] == "image/jpeg"
    server.ask("PATCH", path, json={"available": False})
    assert new not in server.ids(f"/v1/articles/{twin['article_id']}/similar")


def test_an_audience_can_leave_out_those_who_bought_the_article_before_or_since_the_build(server, built):
    article = built.tops[1]

    def audience(**options):
        found = server.get(f"/v1/articles/{article}/audience", k=30, **options)["customers"]
        return [prospect["customer_id"] for prospect in found]

    owners = set(built.sales.filter(article_id=article)["customer_id"])
    assert owners & set(audience())
    latest = next(name for name in audience(exclude_purchased=True) if name not in built.buyers[:40])
    server.record(latest, article)
    assert len(set(audience(exclude_purchased=True)) - owners - {latest}) == 30


def test_an_erased_customer_is_out_of_replies_the_store_and_the_journal(server, built):
    audience = f"/v1/articles/{built.tops[0]}/audience"
    prospects = [found["customer_id"] for found in server.get(audience, k=100)["customers"]]
    customer = next(name for name in prospects if name not in built.buyers[:40])
    server.record(customer, built.tops[0])
    server.ask("DELETE", f"/v1/customers/{customer}")

    stranger = server.ids("/v1/customers/stranger/recommendations")
    assert on_every_replica(server, f"/v1/customers/{customer}/recommendations") == [stranger] * 12
    assert customer not in [found["customer_id"] for found in server.get(audience, k=100)["customers"]]
    assert server.get("/v1/customers", q=customer) == []
    assert server.record(customer, built.tops[0])["ignored"] == 1
    with closing(sqlite3.connect(server.home / "journal.sqlite")) as journal:
        assert f"'{customer}'" not in "".join(journal.iterdump())
    if hasattr(server, "redis"):
        assert [len(server.redis.client.keys(f"*{name}*")) for name in (customer, built.buyers[0])] == [0, 1]
    else:
        with closing(sqlite3.connect(server.home / "feature_repo" / "data" / "online.db")) as store:
            rows = "".join(store.iterdump()).lower()
        assert [name.encode().hex() + "'" in rows for name in (customer, built.buyers[0])] == [False, True]


def test_metrics_cover_every_replica_and_name_no_customer(production, built):
    on_every_replica(production, f"/v1/customers/{built.buyers[0]}/recommendations")

    def replicas():
        lines = production.http.get("/metrics").text.splitlines()
        return {
            line.split('"')[1]
            for line in lines
            if line.startswith("outfitter_requests_total") and "recommendations" in line
        }

    eventually(lambda: len(replicas()) == 2, 10)
    assert f"/{built.buyers[0]}/" not in production.http.get("/metrics").text


def test_a_request_and_what_it_showed_are_logged_under_its_id(production, built):
    batch = {"k": 3, "customers": [{"customer_id": built.buyers[0]}, {"customer_id": "very-private"}]}
    reply = production.http.post("/v1/recommendations", json=batch, headers={"X-Request-Id": "page-1"})
    refused = production.http.get("/v1/articles/unlisted/similar").headers["x-request-id"]
    logs, results = production.home / "logs", reply.json()["results"]
    assert [reply.headers["x-request-id"], *(result["request_id"] for result in results)] == ["page-1"] * 3

    def logged(pattern, read, request_id):
        return [row for path in logs.glob(pattern) for row in read(path).filter(request_id=request_id).to_dicts()]

    shown = eventually(lambda: logged("shown/*/*.parquet", pl.read_parquet, "page-1"), 10)
    assert [(row["list"], row["release"], row["article_ids"]) for row in shown] == [
        (number, result["release"], [item["article_id"] for item in result["items"]])
        for number, result in enumerate(results)
    ]
    (line,) = eventually(lambda: logged("requests/*/*.jsonl", pl.read_ndjson, refused), 10)
    assert (line["route"], line["status"]) == ("/v1/articles/{article_id:path}/similar", 404)
    for metric in ('lists_total{fallback="yes"', 'stage="features"', 'feature_age_seconds{view="customer_history"}'):
        eventually(lambda metric=metric: metric in production.http.get("/metrics").text, 10)
