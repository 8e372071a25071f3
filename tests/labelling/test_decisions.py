import numpy as np
import polars as pl
import pytest

from outfitter.labelling.catalogue import label_by_words, labelled, slot_words
from outfitter.shop import read_shop
from support import write_shop


def shop_of(folder, *rows, toml=""):
    articles = pl.DataFrame(rows, infer_schema_length=None).with_row_index("article_id", 100)
    return read_shop(write_shop(folder, articles=articles.write_csv(), toml=toml))


def decided(shop, looks=None, corrections=None):
    """`looks` has a number for each article: those that share one have nearly the same picture."""
    vectors = {}
    if looks:
        vectors["picture"] = np.eye(8)[looks] + np.random.default_rng(0).normal(0, 0.05, (len(looks), 8))
    return labelled(shop, slot_words(shop), vectors, None, corrections or {})[1]


SHOES_AND_BRAS = [{"prod_name": "Boots"}] * 30 + [{"prod_name": "Lace bra"}] * 30
THEIR_LOOKS = [0] * 30 + [1] * 30


def test_what_the_shop_leaves_open_is_inferred_and_what_is_not_worn_gets_no_slot(tmp_path):
    shop = shop_of(
        tmp_path,
        {"prod_name": "Denim jacket", "slot": "top", "audience": "men"},
        {"prod_name": "Denim jacket", "category": "Women > Knitwear & Jackets"},
        {
            "prod_name": "Lolly top",
            "detail_desc": "Lined bikini top with ties.",
            "gender": "female",
            "age_group": "kids",
        },
        {"prod_name": "Yoga mat", "category": "Accessories"},
        {"prod_name": "Silk scarf", "slot": "none"},
        {"prod_name": "Aurora"},
    )
    assert decided(shop).select("slot", "slot_from", "audience").rows() == [
        ("top", "shop", "men"),
        ("outerwear", "category + title", "women"),
        ("swimwear", "description", "children"),
        ("none", "title", None),
        ("none", "shop", None),
        (None, None, None),
    ]
    assert label_by_words(shop).articles["slot"].to_list() == ["top", "outerwear", "swimwear", None, None, None]


def test_inference_can_be_switched_off(tmp_path):
    shop = shop_of(tmp_path, {"prod_name": "Men's boots"}, {"slot": "bag"}, toml="[labels]\ninfer = false")
    assert decided(shop).select("slot", "audience").rows() == [(None, None), ("bag", None)]


def test_articles_with_clear_words_teach_the_others_by_their_pictures(tmp_path):
    shop = shop_of(tmp_path, *SHOES_AND_BRAS, {"prod_name": "Aurora"}, {"prod_name": "Luna"})
    found = decided(shop, [*THEIR_LOOKS, 1, 0]).tail(2)
    assert found.select("slot", "slot_from").rows() == [
        ("underwear", "similar pictures"),
        ("shoes", "similar pictures"),
    ]


@pytest.mark.parametrize(
    ("article", "look", "slot"),
    [
        ({"detail_desc": "Soft bra in lace."}, 1, "underwear"),
        ({"detail_desc": "Soft bra in lace."}, 0, "shoes"),
        ({"detail_desc": "Soft bra in lace.", "prod_name": "Venice slippers"}, 1, "shoes"),
        ({"detail_desc": "Soft bra in lace.", "prod_name": "Venice bra"}, 0, "shoes"),
        ({"prod_name": "Venice"}, 1, "shoes"),
        ({"detail_desc": "Soft bra in lace.", "prod_name": "Venice bra", "slot": "top"}, 1, "top"),
    ],
)
def test_the_shop_is_overruled_only_by_two_signals_with_none_on_its_side(tmp_path, article, look, slot):
    shop = shop_of(tmp_path, *SHOES_AND_BRAS, {"slot": "shoes"} | article)
    assert decided(shop, [*THEIR_LOOKS, look])["slot"][-1] == slot


def test_nothing_overrules_a_correction(tmp_path):
    shop = shop_of(tmp_path, {"prod_name": "Bra", "detail_desc": "Bra in lace.", "slot": "shoes"})
    assert "100 (underwear, not shoes)" in label_by_words(shop).remarks[-1]
    found = decided(shop, corrections={"slot": {"100": "shoes"}})
    assert found.select("slot", "slot_from").row(0) == ("shoes", "correction")


def test_a_few_stated_audiences_are_not_taken_for_the_whole_shops(tmp_path):
    plain = [{"prod_name": "Tee"}, {"prod_name": "Dress shirt"}, {"prod_name": "Wrap dress"}]
    few = decided(shop_of(tmp_path, {"prod_name": "Men's tee"}, *plain))
    assert few["audience"].to_list() == ["men", None, None, "women"]
    most = decided(shop_of(tmp_path, *[{"prod_name": "Girls' tee"}] * 5, *plain))
    assert set(most["audience"]) == {"children"}
