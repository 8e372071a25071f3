import time
from itertools import count

import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError
from outfitter.recommend import shelves
from outfitter.recommend.exports.lists import export_personal
from outfitter.recommend.writer import VISITOR_LIFE
from outfitter.stores.feast import online
from small_shop import files_holding, rebuild
from support import predictions

NUMBERS = count()


@pytest.fixture
def shop(small):
    return Recommender(small)


def send(shop, articles, type="view", **who):
    shop.writer.record([{"event_id": str(next(NUMBERS)), "article_id": name, "type": type} | who for name in articles])


def ids(reply):
    return "".join(item.article_id for item in reply.items)


def viewed(shop, **who):
    """What the list says that they have viewed."""
    return "".join(item.article_id for item in shop.recommendations(**who).items if item.reason.startswith("viewed on"))


@pytest.mark.parametrize("visit", ["abcd", "dcba", "bdab"])
def test_a_list_follows_the_order_of_a_visit_however_it_is_sent(shop, visit):
    send(shop, visit, visitor_id="at once")
    for article in visit:
        send(shop, article, visitor_id="one by one")
    given = {"history": [{"article_id": article, "type": "view"} for article in visit]}
    replies = shop.batch([{"visitor_id": "at once"}, {"visitor_id": "one by one"}, given])
    assert {ids(reply)[:3] for reply in replies} == {visit[::-1][:3]}


def test_timestamps_overrule_the_order_of_sending(shop):
    send(shop, "a", visitor_id="v", timestamp="2026-03-04T10:00:09Z")
    send(shop, "d", visitor_id="v", timestamp="2026-03-04T11:00:08+01:00")
    assert viewed(shop, visitor_id="v") == "ad"


def test_a_visitor_is_not_the_customer_of_the_same_name(shop, small, tmp_path):
    send(shop, "d", visitor_id="ann")
    send(shop, "d", visitor_id="nobody")
    assert (viewed(shop, visitor_id="ann"), viewed(shop, customer_id="ann")) == ("d", "")
    assert viewed(shop, customer_id="\0ann") == ""
    assert viewed(shop, customer_id="bob", visitor_id="ann") == "d"
    rebuild(small)
    export_personal(small, tmp_path / "out.csv", 2, "outfitter", None)
    assert set(predictions(tmp_path / "out.csv")) == {"ann", "bob", "cy"}
    assert viewed(shop, visitor_id="ann") == "d"


def test_logging_in_gives_the_customer_the_visit_and_a_second_customer_nothing(shop):
    send(shop, "dc", visitor_id="tablet")
    send(shop, "b", visitor_id="tablet", customer_id="dee")
    assert (viewed(shop, customer_id="dee"), viewed(shop, visitor_id="tablet")) == ("bcd", "")
    send(shop, "c", visitor_id="tablet")
    send(shop, "a", visitor_id="tablet", customer_id="eve")
    assert (viewed(shop, customer_id="eve", visitor_id="tablet"), viewed(shop, customer_id="dee")) == ("a", "bcd")
    send(shop, "d", visitor_id="tablet")
    send(shop, "b", visitor_id="tablet", customer_id="eve")
    assert viewed(shop, customer_id="eve") == "bda"


def test_erasing_a_customer_erases_their_visitor(shop, small):
    send(shop, "d", visitor_id="her-phone")
    send(shop, "b", visitor_id="her-phone", customer_id="dee")
    send(shop, "c", visitor_id="her-phone")
    send(shop, "c", visitor_id="another")
    shop.writer.erase("dee")
    assert (viewed(shop, visitor_id="her-phone"), viewed(shop, visitor_id="another")) == ("", "c")
    assert files_holding(small.root, "her-phone") == []


def test_a_visitor_expires_and_a_refill_keeps_the_others(shop, small, monkeypatch):
    send(shop, "d", visitor_id="old")
    now, life = time.time(), VISITOR_LIFE.total_seconds()
    for later, expected in ((life - 60, "d"), (life + 60, "")):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        send(Recommender(small), "c", visitor_id="new")
        assert viewed(shop, visitor_id="old") == expected
    online.load(small, force=True)
    assert (viewed(shop, visitor_id="old"), viewed(shop, visitor_id="new")) == ("", "c")


def test_an_event_needs_someone(shop):
    with pytest.raises(OutfitterError, match="a customer_id, a visitor_id or both"):
        send(shop, "a")


def test_trending_counts_people_and_a_bot_takes_up_no_more_room_than_a_shopper(shop, monkeypatch):
    monkeypatch.setattr(shelves, "TRENDS_KEPT_S", 0)
    for _ in range(3):
        send(shop, "a" * 1000, visitor_id="bot")
    assert shop.writer.events.count() == 1000
    for name in "xyz":
        send(shop, "d", "purchase", visitor_id=name)
    first = shop.trending().items[0]
    assert (first.article_id, first.reason) == ("d", "drawing more people than usual")
    assert ids(shop.trending(filter=["colour:red"])) == "ab"


def test_best_sellers_and_new_arrivals(small):
    articles = "article_id,launched,colour\na,2026-01-01,red\nb,2026-02-20,red\nc,2026-02-01,blue\nd,2099-01-01,blue\n"
    sales = "t_dat,customer_id,article_id\n" + "".join(f"2026-03-02,p{i},{name}\n" for i, name in enumerate("cccaab"))
    rebuild(small, articles, sales)
    shop = Recommender(small)
    assert (ids(shop.best_sellers()), ids(shop.new_arrivals())) == ("cabd", "bca")
    assert ids(shop.best_sellers(filter=["colour:red"], k=1)) == "a"
    assert ids(shop.best_sellers(customer_id="p0", exclude_purchased=True)) == "abd"
    assert ids(shop.new_arrivals(boost=["colour:blue^100"])) == "cba"
