import numpy as np
import pytest
from polars.testing import assert_frame_equal

from outfitter import Recommender
from outfitter.catalogue.cache import CatalogueCache
from outfitter.errors import OutfitterError
from outfitter.lifecycle import promotion
from small_shop import ARTICLES, offered, rebuild


def test_stock_prices_and_new_articles_hold_whichever_release_answers(small):
    shop, first = Recommender(small), small.live()
    shop.writer.edit({"a": {"available": False}, "d": {"price": 40}})
    for name in ("listed-later", "never-listed"):
        shop.writer.add(name, {"price": 9})
    # The file follows the edit of a, sells b out by itself, drops c, and brings two articles.
    articles = "article_id,price,available\na,1,false\nb,2,false\nd,4,true\ne,5,true\nlisted-later,8,true\n"
    rebuild(small, articles, force=True)
    rebuild(small, articles)
    expected = {"d": 40, "e": 5, "listed-later": 8, "never-listed": 9}
    assert offered(shop) == expected
    promotion.promote(small, first)
    assert shop.recommendations("ann").release == first
    assert offered(shop) == offered(Recommender(small)) == expected
    assert offered(shop, filter=["colour:blue"]) == {"d": 40}, "a column that the file has lost stays the release's"

    shop.writer.edit({"c": {"available": True}, "e": {"price": 50}})
    assert offered(shop) == expected | {"c": 3, "e": 50}
    promotion.rollback(small)
    assert offered(shop) == expected | {"e": 50}


def test_an_edit_that_the_file_overtook_does_not_come_back(small):
    shop = Recommender(small)
    shop.writer.edit({"b": {"price": 20}})
    shop.writer.add("new", {"available": False})
    rebuild(small, ARTICLES.replace("b,2", "b,5") + "new,7,true,red\n")
    assert offered(shop) == {"a": 1, "b": 5, "c": 3, "d": 4}
    rebuild(small)
    assert offered(shop) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_following_edits_one_by_one_ends_where_a_new_process_starts(small, monkeypatch):
    monkeypatch.setattr("outfitter.stores.journal.edit_file.COMPACT_AFTER", 5)
    shop, seldom, random = Recommender(small), CatalogueCache(small), np.random.default_rng(0)
    for step in range(150):
        if step % 15 == 0:
            shop.writer.add(f"new-{random.integers(4)}", [{}, {"price": step, "slot": "top"}][step % 2])
        change = [
            {"available": bool(random.integers(2))},
            {"price": [None, 1, 2, 19.99][random.integers(4)]},
            {"attributes": {"colour": [None, "red", "blue"][random.integers(3)], "fit": "slim"}},
            {"prod_name": [None, "shirt"][random.integers(2)]},
        ][random.integers(4)]
        shop.writer.edit({str(random.choice(shop.catalogues.get().view.ids)): change})
        shop.catalogues.get().matcher.passing(["colour:red", "price:..2"])
        if step % 70 == 0:
            seldom.get()
    fresh = CatalogueCache(small).get()
    assert len(small.edits.read_bytes().splitlines()) < 100
    for followed in (shop.catalogues.get(), seldom.get()):
        assert_frame_equal(followed.articles, fresh.articles, check_column_order=False)
        assert (followed.labels, followed.available.tolist()) == (fresh.labels, fresh.available.tolist())
        np.testing.assert_equal(*(s.matcher.passing(["colour:red", "price:..2"]) for s in (followed, fresh)))
        np.testing.assert_equal(followed.view.market, fresh.view.market)


def test_an_edit_leaves_the_models_and_other_columns_as_they_are(small):
    shop = Recommender(small)
    shop.writer.add("new", {"price": 5})
    before = shop.catalogues.get()
    red, size = before.matcher.mask("colour:red"), small.edits.stat().st_size
    shop.writer.edit({"new": {"price": 6}, "a": {"price": 1, "available": True}})
    after = shop.catalogues.get()
    assert (after.view is before.view, after.matcher.mask("colour:red") is red) == (True, True)
    assert small.edits.read_bytes()[size:] == b'000000000002\t[["new","price",6.0,null]]\n'
    assert before.articles["price"][-1] == 5


def test_half_a_change_left_by_a_crash_is_no_change(small):
    shop = Recommender(small)
    with small.edits.open("ab") as file:
        file.write(b'000000000001\t[["a","available",false,true],["b","avail')
    assert len(offered(shop)) == 4
    shop.writer.edit({"c": {"available": False}})
    assert set(offered(shop)) == set(offered(Recommender(small))) == {"a", "b", "d"}


def test_articles_can_be_added_up_to_the_limit(small, monkeypatch):
    monkeypatch.setattr("outfitter.recommend.writer.MAX_ADDED", 2)
    writer = Recommender(small).writer
    assert [writer.add(name, {}) for name in ("x", "y", "y")] == [True, True, False]
    with pytest.raises(OutfitterError, match="2 articles have been added"):
        writer.add("z", {})
