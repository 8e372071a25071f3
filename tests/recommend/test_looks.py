"""Outfits, baskets and sets, in a shop whose best sellers suit little. Its words need no text encoder."""

import io

import numpy as np
import polars as pl
import pytest

from local_server import LocalServer
from outfitter import Recommender
from outfitter.errors import NotFoundError
from outfitter.home import Home
from outfitter.labelling.themes import themes_of
from outfitter.lifecycle.build import build
from outfitter.shop import read_shop
from outfitter_models.complements.harmony import Harmony
from outfitter_models.data.themes import THEMES
from support import write_shop

ARTICLES = """article_id,category,material,colour,price
skirt,Women > Skirts,wool,grey,40
trousers,Women > Trousers,wool,navy,50
gym-shorts,Women > Gym > Running shorts,wicking,black,20
sweater,Women > Sweaters,wool,red,60
cheap-sweater,Women > Sweaters,acrylic,green,15
gym-tank,Women > Gym > Tanks,wicking,pink,15
dress,Women > Dresses,wool,grey,80
blazer,Women > Tailoring > Blazers,wool,black,90
boots,Women > Boots,shearling,brown,70
heels,Women > Heeled sandals,satin,black,55
runners,Women > Gym > Running shoes,mesh,white,45
slippers,Women > Slippers,felt,grey,10
scarf,Women > Scarves,wool,grey,20
boys-tee,Kids > Boys > Tees,cotton,blue,8
boys-jeans,Kids > Boys > Jeans,denim,blue,12
girls-skirt,Kids > Girls > Skirts,cotton,pink,9
girls-bag,Kids > Girls > Bags,cotton,pink,7
bikini-top,Women > Swimwear > Tops,nylon,red,20
other-bikini-top,Women > Swimwear > Tops,nylon,red,20
red-briefs,Women > Swimwear > Bottoms,nylon,red,15
green-briefs,Women > Swimwear > Bottoms,nylon,green,15
"""
PRICES = dict(pl.read_csv(io.StringIO(ARTICLES)).select("article_id", "price").rows())
POPULAR = ("blazer", "slippers", "heels", "girls-bag", "girls-skirt", "green-briefs")
SALES = "t_dat,customer_id,article_id\n2026-03-01,ann,cheap-sweater\n" + "".join(
    f"2026-03-02,{name}-{number},{name}\n" for name in POPULAR for number in range(20)
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    build(write_shop(folder / "shop", articles=ARTICLES, transactions=SALES), home := Home(folder / "home"))
    return Recommender(home)


def looks(shop, article, **options):
    return [[item.article_id for item in look.items[1:]] for look in shop.outfits(article, **options).outfits]


def ids(reply):
    return [item.article_id for item in reply.items]


def test_best_sellers_stay_out_of_looks_that_they_do_not_suit(shop):
    assert looks(shop, "gym-shorts")[0] == ["gym-tank", "runners"]
    assert not {"blazer", "heels"} & {piece for look in looks(shop, "gym-shorts", k=10) for piece in look}
    assert not any("slippers" in look for name in ("skirt", "blazer", "dress") for look in looks(shop, name, k=10))
    assert looks(shop, "boys-tee", k=10) == [["boys-jeans"]]


def test_looks_for_shoes_are_built_on_separates_and_on_a_dress(shop):
    found = looks(shop, "boots")
    assert {"dress" in look for look in found} == {True, False}
    assert all(("dress" in look) != bool({"skirt", "trousers"} & set(look)) for look in found)
    assert len({tuple(look) for look in found}) == 3


def test_a_look_keeps_to_the_slots_wanted_and_follows_boosts(shop):
    assert looks(shop, "skirt", slot=["shoes", "top"])[0] == ["sweater", "boots"]
    assert looks(shop, "skirt", slot="top", boost=["colour:green^1000"])[0] == ["cheap-sweater"]
    assert looks(shop, "skirt", slot="bottom") == []


@pytest.mark.parametrize("budget", [55, 100, 125, 170, 1000])
def test_a_look_costs_at_most_its_budget(shop, budget):
    found = looks(shop, "skirt", budget=budget)
    assert found
    for look in found:
        assert sum(PRICES[name] for name in ("skirt", *look)) <= budget
        assert look[0].endswith("sweater")


def test_a_budget_that_buys_no_top_gives_no_look(shop):
    assert looks(shop, "skirt", budget=54.99) == []


def test_a_look_may_use_what_the_customer_owns_for_nothing(shop):
    (look,) = shop.outfits("skirt", customer_id="ann", budget=40).outfits
    assert [(item.article_id, item.sources, item.reason) for item in look.items[1:]] == [
        ("cheap-sweater", ["outfit", "owned"], "already owned: bought on 1 March")
    ]
    assert "cheap-sweater" not in str(looks(shop, "skirt", customer_id="ann", exclude_purchased=True))


def test_a_basket_gets_the_slots_that_it_lacks_in_turns(shop):
    reply = shop.basket(["unknown", "skirt", "sweater"], details=True)
    slots = [item.attributes["slot"] for item in reply.items]
    assert (slots[:3], set(slots)) == (["shoes", "outerwear", "accessory"], {"shoes", "outerwear", "accessory"})
    assert ids(reply)[0] == "boots"
    assert reply.items[0].reason == "matches the bottom and top, going by product details"
    assert [item.score for item in reply.items] == sorted((item.score for item in reply.items), reverse=True)
    assert ids(shop.basket(["gym-shorts", "gym-tank"], slot="shoes")) == ["runners"]
    with pytest.raises(NotFoundError):
        shop.basket(["unknown"])


def test_a_basket_for_two_people_is_read_as_its_larger_outfit(shop):
    assert ids(shop.basket(["skirt", "sweater", "boys-tee"])) == ids(shop.basket(["skirt", "sweater"]))
    assert ids(shop.basket(["skirt", "boys-tee"])) == ["boys-jeans"]


def test_baskets_and_several_slots_over_http(shop):
    with LocalServer(shop.home.root) as server:
        found = server.ask("POST", "/v1/baskets/complements", json={"article_ids": ["skirt", "sweater"], "k": 2})
        assert [item["article_id"] for item in found["items"]] == ids(shop.basket(["skirt", "sweater"], k=2))
        assert server.ids("/v1/articles/skirt/complements", slot=["top", "shoes"], k=2) == [
            ids(shop.complements("skirt", slot=slot))[0] for slot in ("top", "shoes")
        ]
        for count, status in ((0, 422), (100, 200), (101, 422)):
            body = {"article_ids": ["skirt"] * count}
            assert server.http.post("/v1/baskets/complements", json=body).status_code == status


def test_what_is_not_worn_together_is_not_said_to_go_together(shop):
    for slot in ("bottom", "dress"):
        items = shop.complements("skirt", slot=slot).items
        assert {source for item in items for source in item.sources} == {"best-seller"}


def test_a_bikini_top_leads_with_its_own_bottom(shop):
    found = ids(shop.complements("bikini-top"))
    assert found[:2] == ["red-briefs", "green-briefs"]
    assert "other-bikini-top" not in found


def test_themes_and_sets_are_read_from_words(tmp_path):
    articles = """article_id,prod_name,slot,audience,colour
    1,Arlo suit jacket,outerwear,men,navy
    2,Arlo suit trousers,bottom,men,navy
    3,Arlo suit trousers,bottom,men,grey
    4,Running T-shirt,top,men,navy
    5,Baby blue boyfriend shirt,top,women,
    6,Baby boys' romper suit,dress,children,
    """
    themes = themes_of(read_shop(write_shop(tmp_path, articles=articles)).articles)
    clear = [[name for name, level in zip(THEMES, levels, strict=True) if level > 0.6] for levels in themes.levels]
    assert clear == [["formal"], ["formal"], ["formal"], ["sport", "casual"], [], ["boys", "babies"]]
    harmony = Harmony(themes, np.array([0]), np.arange(1, 6))
    assert harmony.is_set.tolist() == [[True, False, False, False, False]]
    assert harmony.clashes.tolist() == [[False, False, True, False, False]]
