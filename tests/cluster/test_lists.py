import io

import numpy as np
import polars as pl
import pytest
from PIL import Image

from outfitter import Recommender
from support import eventually, predictions, run


def details(server, path, **options):
    return [item["attributes"] for item in server.get(path, details=True, **options)["items"]]


def test_the_endpoint_export_and_python_agree(server, built, tmp_path):
    eventually(lambda: server.get("/readyz")["status"] == "ready", 30)
    run("export", "personal", "--without-consent", "--home", server.home, "--out", tmp_path / "personal.csv")
    run("export", "complements", "--home", server.home, "--out", tmp_path / "tops.csv")
    personal, tops = predictions(tmp_path / "personal.csv"), predictions(tmp_path / "tops.csv")
    recommender = Recommender.open(server.home)
    assert set(tops) == set(recommender.catalogues.get().articles.filter(slot="bottom")["article_id"])
    assert set(tops) >= set(built.articles.filter(slot="bottom")["article_id"])
    for customer in built.buyers[:40]:
        assert server.ids(f"/v1/customers/{customer}/recommendations") == personal[customer]
    for bottom in built.bottoms:
        assert server.ids(f"/v1/articles/{bottom}/complements") == tops[bottom]
    similar = recommender.similar(built.tops[0])
    assert server.ids(f"/v1/articles/{built.tops[0]}/similar") == [item.article_id for item in similar.items]


def test_unknown_customers_get_best_sellers_and_unknown_articles_a_404(server):
    items = server.get("/v1/customers/no/body/recommendations")["items"]
    assert [item["sources"] for item in items] == [["best-seller"]] * 12
    reply = server.http.get('/v1/articles/1" or "1/complements')
    assert (reply.status_code, reply.headers["content-type"]) == (404, "application/problem+json")
    assert reply.json()["detail"] == """There is no article '1" or "1' in the catalogue"""


def test_reasons_name_what_the_customer_really_did(embedded, built):
    embedded.record("reasons", built.bottoms[0], timestamp="2026-09-19T10:00:00+02:00")
    kind = built.articles.filter(article_id=built.bottoms[0])["product_type_name"][0].lower()
    reasons = {
        item["sources"][0]: item["reason"]
        for item in embedded.get("/v1/customers/reasons/recommendations", k=300)["items"]
    }
    assert reasons["repurchase"] == "bought on 19 September"
    assert reasons["colourway"] == f"another colour of the {kind} bought on 19 September"
    assert reasons["craft"] == f"goes with the {kind} bought on 19 September"


@pytest.mark.parametrize(
    "path", ["customers/{buyer}/recommendations", "articles/{bottom}/complements", "articles/{top}/similar"]
)
def test_a_filtered_list_holds_all_that_qualify(embedded, built, path):
    path = "/v1/" + path.format(buyer="c000", bottom=built.bottoms[0], top=built.tops[0])
    filters = ["slot:top", "audience:women", "colour:red|navy|pink", "-pattern:striped", "price:15.."]
    qualifying = built.articles.filter(
        pl.col("colour").is_in(["red", "navy", "pink"]),
        pl.col("pattern") != "striped",
        pl.col("price").cast(float) >= 15,
        pl.col("article_id") != built.tops[0],
        slot="top",
        audience="women",
    )["article_id"]
    assert len(qualifying) > 3
    assert sorted(embedded.ids(path, filter=filters, exclude=[built.tops[0], "unlisted"], k=500)) == sorted(qualifying)
    assert len(embedded.ids(path, filter=filters, k=3)) == 3


def test_boosts_and_leaving_out_purchases(embedded, built):
    path = f"/v1/customers/{built.buyers[1]}/recommendations"
    bought = {article for article, _ in embedded.history(built.buyers[1])}
    assert bought & set(embedded.ids(path))
    assert not bought & set(embedded.ids(path, exclude_purchased=True, k=200))

    def bags(**options):
        return [article["slot"] for article in details(embedded, path, **options)].count("bag")

    assert bags(boost="slot:bag^1000") > bags() + 5


def test_the_same_request_gives_the_same_reply_until_the_seed_changes(embedded, built):
    path = f"/v1/articles/{built.bottoms[1]}/complements"
    assert embedded.get(path)["items"] == embedded.get(path)["items"] != embedded.get(path, seed=1)["items"]
    assert embedded.get(path)["request_id"] != embedded.get(path)["request_id"]


def test_naming_a_customer_lifts_their_own_choice(embedded, built):
    path = f"/v1/articles/{built.bottoms[0]}/complements"
    favourite = embedded.ids(path, k=20)[-1]
    embedded.record("named", favourite)
    assert embedded.ids(path, k=20, customer_id="named").index(favourite) < 19


def test_any_slot_to_any_slot_and_whole_outfits(embedded, built):
    assert {a["slot"] for a in details(embedded, f"/v1/articles/{built.tops[0]}/complements", slot="shoes")} == {
        "shoes"
    }
    looks = embedded.get(f"/v1/articles/{built.bottoms[0]}/outfit", details=True)["outfits"]
    pieces = [[item["attributes"] for item in look["items"]] for look in looks]
    assert [[piece["slot"] for piece in look[:3]] for look in pieces] == [["bottom", "top", "shoes"]] * 3
    assert {piece["audience"] for look in pieces for piece in look} == {"women"}
    assert len({look[1]["article_id"] for look in pieces}) > 1
    basket = {"article_ids": [piece["article_id"] for piece in looks[0]["items"][:2]], "details": True}
    completing = embedded.ask("POST", "/v1/baskets/complements", json=basket)["items"]
    assert {item["attributes"]["slot"] for item in completing} == {"shoes", "outerwear", "bag"}


def test_batches_histories_and_ranking(embedded, built):
    customers = [{"customer_id": built.buyers[2]}, {"history": [{"article_id": built.tops[1]}]}]
    known, anonymous = embedded.ask("POST", "/v1/recommendations", json={"customers": customers, "k": 5})["results"]
    listed = embedded.ids(f"/v1/customers/{built.buyers[2]}/recommendations", k=5)
    assert [item["article_id"] for item in known["items"]] == listed
    assert built.tops[1] in [item["article_id"] for item in anonymous["items"]]
    ranked = embedded.ask("POST", "/v1/rank", json=customers[0] | {"article_ids": ["unlisted", *listed[::-1]]})
    assert [item["article_id"] for item in ranked["items"]] == listed


def test_a_product_shot_finds_itself_and_its_complements(embedded, built):
    files = {"photo": built.picture(built.bottoms[0])}
    similar = embedded.ask("POST", "/v1/photos/similar", files=files, params={"audience": "women"})
    assert similar["garment"] == {"slot": "bottom", "audience": "women", "box": [0, 0, 168, 224]}
    assert built.bottoms[0] in [item["article_id"] for item in similar["items"][:3]]
    tops = embedded.ask("POST", "/v1/photos/complements", files=files, params={"details": True})["items"]
    assert {item["attributes"]["slot"] for item in tops} == {"top"}


def test_an_audience_holds_only_customers_who_consent(embedded, built):
    customers = pl.read_csv(built.shop / "customers.csv")
    found = embedded.get(f"/v1/articles/{built.tops[0]}/audience", k=30)["customers"]
    names = {prospect["customer_id"] for prospect in found}
    assert len(names) == 30
    assert names <= set(customers.filter("consent")["customer_id"])
    assert (np.diff([prospect["score"] for prospect in found]) <= 0).all()
    assert names <= set(built.sales["customer_id"])
    womens = built.sales.join(built.articles.filter(audience="women"), "article_id", "semi")["customer_id"]
    assert len(names & set(womens)) >= 27


def test_pictures_are_served_small(embedded, built):
    url = embedded.get(f"/v1/articles/{built.tops[0]}/similar", details=True)["items"][0]["picture_url"]
    assert Image.open(io.BytesIO(embedded.http.get(url).content)).size == (168, 224)
