import csv

import pytest
from polars.testing import assert_frame_equal

from outfitter import Recommender
from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.decisions import export_articles
from outfitter.releases.release import Release
from small_shop import rebuild

ARTICLES = "article_id,slot,category\na,,Skirts\nb,,Shirts\nc,top,Shirts\nd,,Boots\n"


@pytest.fixture
def shop(small):
    rebuild(small, ARTICLES)
    return Recommender(small)


def tops(shop):
    listed = {item.article_id for item in shop.complements("a").items}
    assert listed == {item.article_id for item in shop.recommendations("new", filter=["slot:top"]).items}
    return listed


def exported(shop, *columns):
    export_articles(shop.home, out := shop.home.root.with_name("articles.csv"))
    with out.open(newline="") as file:
        return {row["article_id"]: tuple(map(row.get, columns)) for row in csv.DictReader(file)}


def test_a_correction_holds_at_once_and_across_builds_until_the_file_states_something_new(shop):
    assert tops(shop) == {"b", "c"}
    shop.writer.edit({"b": {"slot": None}, "d": {"slot": "top"}, "c": {"slot": "top"}})
    assert tops(shop) == tops(Recommender(shop.home)) == {"c", "d"}
    for _ in range(2):
        rebuild(shop.home, ARTICLES)
    assert tops(shop) == {"c", "d"}
    assert Release.load(shop.home, shop.home.live()).articles["slot"].to_list() == ["bottom", None, "top", "top"]
    assert exported(shop, "slot", "slot_from", "slot_stated") == {
        "a": ("bottom", "category", ""),
        "b": ("", "correction", ""),
        "c": ("top", "correction", "top"),
        "d": ("top", "correction", ""),
    }
    rebuild(shop.home, ARTICLES.replace("d,,", "d,bag,"))
    rebuild(shop.home, ARTICLES)
    assert exported(shop, "slot", "slot_from")["d"] == ("shoes", "category")


def test_a_corrected_audience_leaves_lists_that_it_no_longer_suits(shop):
    shop.complements("a")
    shop.writer.edit({"b": {"audience": "children"}})
    assert shop.catalogues.is_behind(), "it is too slow for an event loop"
    assert [item.article_id for item in shop.complements("a").items] == ["c"]


def test_an_added_article_is_labelled_and_can_be_corrected_and_replaced(shop):
    shop.writer.add("new", {"attributes": {"category": "Women > Blouses"}})
    shop.writer.add("unworn", {"slot": None, "attributes": {"category": "Blouses"}})
    assert tops(shop) == {"b", "c", "new"}
    assert exported(shop, "slot_from", "audience", "audience_from")["new"] == ("category", "women", "category")
    shop.writer.edit({"new": {"slot": "bag"}})
    shop.writer.add("other", {})
    assert tops(shop) == {"b", "c"}
    shop.writer.add("new", {"slot": "top"})
    assert tops(shop) == {"b", "c", "new"}
    assert exported(shop, "slot_from", "audience")["new"] == ("shop", "")
    assert_frame_equal(
        shop.catalogues.get().articles, CatalogueCache(shop.home).get().articles, check_column_order=False
    )
