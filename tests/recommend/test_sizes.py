"""Sizes from the shop's files to the replies. A variant is named `article:size`."""

import numpy as np
import pytest

from local_server import LocalServer
from outfitter import Recommender
from outfitter.catalogue.cache import CatalogueCache
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.lifecycle.build import build
from outfitter.recommend.exports.lists import export_complements, export_personal
from outfitter.runtime.workers import InProcess
from small_shop import copy_of, event, history, offered, rebuild
from support import predictions, write_shop

# Each article's slot and sizes. One in brackets is sold out.
RANGE = {
    "tee": ("top", "S M L"),
    "blouse": ("top", "Small (Medium) Large"),
    "vest": ("top", "XS S"),
    "knit": ("top", "S/M (L/XL)"),
    "gone": ("top", "(S) (M)"),
    "jeans": ("bottom", "30 (32) 34"),
    "chinos": ("bottom", "32 34"),
    "culottes": ("bottom", "4 6"),
    "boots": ("shoes", "38 (39) 40"),
    "loafers": ("shoes", "39 40"),
    "brogues": ("shoes", "44 45"),
    "tote": ("bag", "S L"),
    "clutch": ("bag", ""),
    "poncho": ("outerwear", "OneSize"),
}
ON_SALE = set(RANGE) - {"gone"}
ARTICLES = "article_id,slot\n" + "".join(f"{name},{slot}\n" for name, (slot, _) in RANGE.items())
STOCK = {
    f"{name}:{size.strip('()')}": 0 if "(" in size else 5
    for name, (_, sizes) in RANGE.items()
    for size in sizes.split()
}
# The blouse sells best. Ann tried the tee in two sizes, and kept M.
SALES = "t_dat,customer_id,article_id,status\n2026-03-01,ann,tee:M,\n2026-03-01,ann,tee:L,returned\n" + "".join(
    f"2026-03-02,c{number},{name},\n" for number, name in enumerate(["blouse"] * 4 + ["boots"] * 3 + ["jeans", "tee"])
)


def variants_csv(stock):
    rows = (f"{name},{name.replace(':', ',')},{count}\n" for name, count in stock.items())
    return "variant_id,article_id,size,stock\n" + "".join(rows)


def restocked(home, changes=None, sales=SALES):
    rebuild(home, ARTICLES, sales, variants=variants_csv(STOCK | (changes or {})))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    restocked(home := Home(tmp_path_factory.mktemp("sized") / "home"))
    return home


@pytest.fixture
def shop(built, tmp_path):
    return Recommender(copy_of(built, tmp_path))


def ids(reply):
    return [item.article_id for item in reply.items]


def sunk(shop, customer, **options):
    """The articles that `rank` puts far behind all others."""
    items = shop.rank({"customer_id": customer}, [name for name in RANGE if name != "tee"], **options).items
    return {item.article_id for item in items if item.score < -10}


@pytest.mark.parametrize(
    ("sizes", "dropped"),
    [
        ([], ""),
        ([""], ""),
        (["M"], "blouse vest"),
        (["medium"], "blouse vest"),
        (["M", "39"], "blouse vest boots brogues"),
        (["m", "L"], "vest"),
        (["32"], "jeans"),
        (["3XL"], "tee blouse vest knit"),
        (["47"], "boots loafers brogues"),
        (["One Size"], ""),
    ],
)
def test_size_drops_only_what_is_sized_that_way_and_cannot_be_had(built, sizes, dropped):
    assert set(offered(Recommender(built), size=sizes)) == ON_SALE - set(dropped.split())


def test_a_word_that_is_no_size_is_refused(built):
    with pytest.raises(OutfitterError, match="'Meduim' is not a size that this shop has"):
        offered(Recommender(built), size=["Meduim"])


def test_size_does_nothing_in_a_shop_without_variants(small):
    shop = Recommender(small)
    assert shop.recommendations("ann", size=["M", "huge"], details=True).items == (
        shop.recommendations("ann", details=True).items
    )


def test_every_list_takes_sizes_and_variants(shop):
    with LocalServer(shop.home.root) as server:
        assert set(server.ids("/v1/articles/jeans:30/complements", size="M")) == {"tee", "knit"}
        assert set(server.ids("/v1/articles/boots:39/similar", size=["M", "39"])) == {"loafers"}
        assert (
            server.get("/v1/articles/tee:S/audience")["customers"]
            == server.get("/v1/articles/tee/audience")["customers"]
        )
        assert "blouse" not in server.ids("/v1/customers/x/recommendations", exclude="blouse:Small")
        ranking = {"article_ids": ["tee:S", "tee:M", "tee", "vest:S", "clutch"], "size": ["M"], "details": True}
        items = server.ask("POST", "/v1/rank", json=ranking)["items"]
        assert [(item["article_id"], item["attributes"].get("sizes")) for item in items] == [
            ("tee", ["S", "M", "L"]),
            ("clutch", None),
        ]
        batch = {"customers": [{"history": [{"article_id": "loafers:39"}]}], "size": ["M"], "k": 50}
        listed = [
            item["article_id"] for item in server.ask("POST", "/v1/recommendations", json=batch)["results"][0]["items"]
        ]
        assert (listed[0], listed[-2:], "vest" in listed) == ("loafers", ["boots", "brogues"], False)


def test_an_unknown_sku_does_not_fail_an_update(shop):
    rows = [("gone:M", {"stock": 0}), ("gone:M", {"available": True, "stock": 0, "price": 9}), ("lost", {"stock": 1})]
    rows += [("gone:S", {"available": True}), ("gone:S", {"stock": 0, "price": 12}), ("clutch", {"stock": 0})]
    with LocalServer(shop.home.root) as server:
        reply = server.ask(
            "PATCH", "/v1/articles", json={"articles": [{"article_id": name} | row for name, row in rows]}
        )
        assert reply == {"articles": 3, "unknown": ["lost"]}
        assert server.ask("PATCH", "/v1/articles/tee:M", json={"available": False}) == {"articles": 1}
        assert server.http.patch("/v1/articles/lost", json={"available": False}).status_code == 404
        assert server.http.put("/v1/articles/tee:M", json={}).status_code == 422
    assert offered(shop, size=["M"]).items() >= {"gone": 9}.items()
    assert {"clutch", "tee"}.isdisjoint(offered(shop, size=["M"]))
    assert shop.rank({}, ["gone"], details=True).items[0].attributes["sizes"] == ["M"]
    with pytest.raises(NotFoundError):
        shop.writer.edit({"lost": {"stock": 1}})


def test_an_article_is_available_while_any_variant_is_unless_it_was_withdrawn(shop):
    shop.writer.edit({"vest:XS": {"stock": 0}})
    assert "vest" in offered(shop, filter=["available:true"])
    shop.writer.edit({"vest:S": {"stock": 0}, "tee": {"available": False}, "gone": {"available": True}})
    assert set(offered(shop)) == ON_SALE - {"vest", "tee"}
    shop.writer.add("new", {})
    shop.writer.edit({"vest:S": {"stock": 1}, "tee:M": {"stock": 9}})
    assert set(offered(shop, filter=["available:true"])) == ON_SALE - {"tee"} | {"new"}


def test_stock_edits_stand_under_any_release_until_the_file_changes_that_stock(shop):
    first = shop.home.live()
    shop.writer.edit({"tee:M": {"stock": 0}, "blouse:Medium": {"stock": 2}, "knit:S/M": {"stock": 0}})
    restocked(shop.home, {"knit:S/M": 20, "vest:M": 1})
    tops = {"size": ["M"], "filter": ["slot:top"]}
    assert set(offered(shop, **tops)) == {"blouse", "knit", "vest"}
    promotion.promote(shop.home, first)
    assert set(offered(shop, **tops)) == set(offered(Recommender(shop.home), **tops)) == {"blouse", "knit", "vest"}
    restocked(shop.home)
    assert set(offered(shop, **tops)) == {"blouse", "knit"}, "an edit that the file overtook does not come back"


def test_following_stock_updates_gives_what_a_fresh_start_would(shop):
    random, sizes = np.random.default_rng(0), ["M", "S", "39", "32"]
    for _ in range(25):
        names = random.choice([*STOCK, *RANGE], 3).tolist()
        shop.writer.edit({name: {"available": bool(random.integers(2))} for name in names})
        followed, fresh = shop.catalogues.get(), CatalogueCache(shop.home).get()
        assert followed.articles.equals(fresh.articles)
        for size in sizes:
            kept, expected = (live.stock.in_sizes(live.available, [size]) for live in (followed, fresh))
            assert kept.tolist() == expected.tolist()


def test_what_is_sold_out_in_the_usual_size_sinks(shop, tmp_path):
    assert ids(shop.recommendations("stranger"))[0] == "blouse"
    assert sunk(shop, "ann") == {"blouse", "vest"}
    assert ids(shop.recommendations("ann", k=50))[-2:] == ["blouse", "vest"]
    assert "blouse" not in ids(shop.recommendations("ann", k=3))
    assert ids(shop.complements("jeans", customer_id="ann"))[0] == "knit"
    assert sunk(shop, "ann", size=["L"]) == set(), "the size that is asked for decides"
    assert sunk(shop, "ann", size=["39"]) == {"blouse", "vest"}

    for options in ({}, {"sizes": ["L", "39"]}):
        export_personal(shop.home, out := tmp_path / "out.csv", 4, "outfitter", None, **options)
        assert predictions(out)["ann"] == ids(shop.recommendations("ann", k=4, size=options.get("sizes", [])))
    export_complements(shop.home, out, 9, "outfitter", "bottom", None, None, ["M"])
    assert set(predictions(out)["jeans"]) == {"tee", "knit"}


def test_usual_sizes_follow_events_and_go_with_an_erasure(shop):
    shop.writer.record([event("ann", "loafers:39"), event("bea", "boots:39", type="view"), event("bea", "tote:S")])
    assert (sunk(shop, "ann"), sunk(shop, "bea")) == ({"blouse", "vest", "boots", "brogues"}, set())
    # The first is in the files already, so the one return leaves nothing.
    shop.writer.record([event("ann", "tee:M", timestamp="2026-03-01"), event("ann", "tee:M", 1, type="return")])
    assert sunk(shop, "ann") == {"boots", "brogues"}
    shop.writer.erase("ann")
    assert sunk(shop, "ann") == set()
    restocked(shop.home)
    assert sunk(shop, "ann") == set()


def test_a_return_that_names_no_size_takes_back_any(shop):
    shop.writer.record([event("bea", "loafers:39"), event("bea", "loafers", type="return")])
    assert sunk(shop, "bea") == set()


def test_a_history_names_articles_and_counts_each_purchase_once(shop):
    shop.writer.record([event("ann", "tee", timestamp="2026-03-01"), event("ann", "tee:L", timestamp="2026-03-01")])
    assert history(shop, "ann") == [("tee", 1, "returned on 1 March"), ("tee", 2, "bought on 1 March")]


def test_an_events_size_outlives_files_that_hold_only_its_article(shop):
    shop.writer.record([event("bea", "loafers:39", timestamp="2026-03-02")])
    restocked(shop.home, sales=SALES + "2026-03-02,bea,loafers,\n2026-04-20,c1,tee,\n")
    assert history(shop, "bea") == [("loafers", 1, "bought on 2 March")]
    assert sunk(shop, "bea") == {"boots", "brogues"}


def test_outfits_keep_to_sizes(tmp_path):
    random, slots = np.random.default_rng(0), ("top", "bottom", "shoes")
    names = [f"{slot}{number}" for slot in slots for number in range(20)]
    stock = {f"{name}:{size}": 1 for name in names for size in (("39", "40") if "shoes" in name else "SM")}
    stock |= {name: 0 for name in stock if name.endswith((":M", ":39")) and name not in ("top7:M", "shoes3:39")}
    folder = write_shop(
        tmp_path / "shop",
        articles="article_id,slot,colour\n" + "".join(f"{n},{slots[i // 20]},c{i % 5}\n" for i, n in enumerate(names)),
        variants=variants_csv(stock),
        outfits="outfit_id,article_id\n"
        + "".join(f"{n},{s}{random.integers(20)}\n" for n in range(200) for s in slots),
        toml="[craft]\nsteps = 5",
    )
    build(folder, home := Home(tmp_path / "home"), workers=InProcess())
    shop = Recommender(home)
    shop.writer.record([event("ann", "top1:M"), event("ann", "shoes1:39")])
    for options in ({"size": ["M", "39"]}, {"customer_id": "ann", "exclude_purchased": True}):
        looks = shop.outfits("bottom2:S", **options).outfits
        assert [ids(look) for look in looks] == [["bottom2", "top7", "shoes3"]]
    shop.writer.edit({"shoes3:39": {"stock": 0}})
    assert ids(shop.outfits("bottom2", customer_id="ann").outfits[0])[2].startswith("shoes"), "rather than none"
