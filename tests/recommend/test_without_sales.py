"""A shop with no sales, outfits or slots. Its words are in attributes, so that it needs no text encoder."""

import pytest

from outfitter import Recommender
from outfitter.home import Home
from outfitter.lifecycle.build import build
from support import write_shop

ARTICLES = """article_id,product_code,category,material,colour
wool-skirt,1,Women > Skirts,wool winter,grey
gym-shorts,2,Women > Gym > Running shorts,wicking,black
sweater-red,3,Women > Sweaters,wool winter,red
sweater-blue,3,Women > Sweaters,wool winter,blue
sweater-green,3,Women > Sweaters,wool winter,green
cardigan,4,Women > Cardigans,cashmere,cream
gym-tank,5,Women > Gym > Tanks,wicking,pink
his-sweater,6,Men > Sweaters,wool winter,grey
boots,7,Women > Boots,shearling winter,brown
runners,8,Women > Gym > Running shoes,mesh,white
scarf,9,Women > Scarves,wool winter,grey
bikini,10,Women > Swimwear > Tops,nylon,red
mat,11,Gear > Yoga mats,foam,blue
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    manifest = build(write_shop(folder / "shop", articles=ARTICLES), home := Home(folder / "home"))
    assert any("rest on product details alone" in note for note in manifest.notes)
    return Recommender(home)


def test_complements_share_season_and_use_and_say_so(shop):
    warm, sporty = (shop.complements(name).items for name in ("wool-skirt", "gym-shorts"))
    assert [item.article_id.partition("-")[0] for item in warm[:2]] == ["sweater", "cardigan"]
    assert "his-sweater" not in {item.article_id for item in warm}
    assert warm[0].reason == "for the same season as the bottom, going by product details"
    assert (sporty[0].article_id, sporty[0].sources) == ("gym-tank", ["related", "same-season", "same-use"])


def test_a_top_in_a_shop_with_no_bottoms_leads_with_what_is_worn_with_it(tmp_path):
    articles = "article_id,category\ntee,T-shirts\nother-tee,T-shirts\ngift,Gift cards\nbelt,Belts\n"
    build(write_shop(tmp_path / "shop", articles=articles), home := Home(tmp_path / "home"))
    first, *rest = Recommender(home).complements("tee").items
    assert (first.article_id, [item.sources for item in rest]) == ("belt", [["best-seller"]] * 2)


def test_outfits_leave_out_swimwear_what_is_not_worn_and_what_does_not_suit(shop):
    def first_look(name):
        return [item.article_id.partition("-")[0] for item in shop.outfits(name).outfits[0].items[1:]]

    assert first_look("wool-skirt") == ["sweater", "boots", "scarf"]
    assert first_look("gym-tank")[:2] == ["gym", "runners"]
    assert first_look("bikini") == ["runners"]
    assert shop.outfits("mat").outfits == []
    assert shop.outfits("boots").outfits[0].items[1].reason == "matches the shoes, going by product details"
