import time
from collections import Counter
from itertools import count

import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError
from outfitter.recommend.exports.personal_data import held_about
from outfitter.stores.erasure import key_of
from outfitter.stores.journal.interface import visitor_key
from outfitter.stores.journal.outcomes import WINDOW_S

NUMBERS = count()
TEST = {
    "placement": "home",
    "arms": {"ours": {"share": 0.7, "placement": "short"}, "theirs": {"share": 0.3, "external": True}},
}


@pytest.fixture
def shop(boutique):
    editor = boutique.writer.editor
    editor.save_placement("home", {"kind": "best-sellers"})
    editor.save_placement("short", {"kind": "best-sellers", "k": 3})
    editor.save_experiment("test", TEST)
    return boutique


def send(shop, type, article, **fields):
    event = {"event_id": str(next(NUMBERS)), "type": type, "article_id": article} | fields
    shop.writer.record([event, event])


def visitor_in(shop, arm, other_than=""):
    """Found without showing anyone a list."""
    _, run, experiment = shop.placements.saved.refreshed().running["home"]
    names = (f"v{number}" for number in count())
    return next(
        name for name in names if name != other_than and experiment.arm_for(key_of(visitor_key(name)), run) == arm
    )


def figures(shop, arm):
    found = shop.results("test").arms[arm]
    return found.shoppers, found.lists, found.clicks, found.carts, found.orders, found.revenue


def day(shop):
    (found,) = shop.services.measures.days("home")
    return tuple(found[name] for name in ("shoppers", "lists", "clicks", "carts", "orders", "revenue"))


def test_an_arm_is_the_same_in_every_process_and_after_logging_in(shop):
    replies = {f"v{number}": shop.placement("home", visitor_id=f"v{number}") for number in range(300)}
    assert Counter(reply.arm for reply in replies.values())["ours"] == pytest.approx(210, abs=25)
    assert {(reply.arm, reply.external, len(reply.items)) for reply in replies.values()} == {
        ("ours", False, 3),
        ("theirs", True, 0),
    }
    other = Recommender(shop.home)
    for number, (visitor, reply) in enumerate(list(replies.items())[:20]):
        assert other.placement("home", visitor_id=visitor, customer_id=f"c{number}").arm == reply.arm
        send(shop, "view", "a1", visitor_id=visitor, customer_id=f"c{number}")
        assert other.placement("home", customer_id=f"c{number}").arm == reply.arm
    results = shop.results("test")
    assert (sum(arm.shoppers for arm in results.arms.values()), results.control, results.split_as_designed) == (
        300,
        "theirs",
        True,
    )
    assert (shop.placement("home").arm, len(shop.placement("home").items)) == (None, 12)


def test_clicks_orders_and_returns_are_tied_to_the_list_and_count_once(shop):
    visitor = visitor_in(shop, "ours")
    send(shop, "purchase", "a2", customer_id="ann", price=500, timestamp="2026-03-01")
    reply = shop.placement("home", visitor_id=visitor)
    tile = reply.items[0].article_id
    for _ in range(2):
        send(shop, "click", tile, visitor_id=visitor, request_id=reply.request_id)
    send(shop, "click", "a9", visitor_id=visitor, request_id=reply.request_id)
    send(shop, "add-to-cart", f"{tile}-S", visitor_id=visitor, customer_id="ann")
    send(shop, "purchase", f"{tile}-S", customer_id="ann", order_id="1", quantity=2, price=30)
    send(shop, "purchase", "a9", customer_id="ann", order_id="1", price=5)
    assert (figures(shop, "ours"), day(shop)) == ((1, 1, 1, 1, 1, 65), (1, 1, 1, 1, 1, 60))
    send(shop, "return", tile, customer_id="ann", order_id="another")
    send(shop, "return", tile, customer_id="ann")
    assert (figures(shop, "ours")[-1], day(shop)[-1]) == (35, 30)
    send(shop, "return", tile, customer_id="ann", order_id="1", quantity=5)
    assert (figures(shop, "ours")[-1], day(shop)[-1], figures(shop, "theirs")) == (5, 0, (0,) * 6)


def test_an_external_arm_is_measured_alike_and_a_price_defaults_to_the_catalogues(shop):
    visitor = visitor_in(shop, "theirs")
    reply = shop.placement("home", visitor_id=visitor, customer_id="bob")
    send(shop, "click", "a5", visitor_id=visitor, request_id=reply.request_id)
    send(shop, "purchase", "a5", customer_id="bob")
    assert figures(shop, "theirs") == (
        1,
        1,
        1,
        0,
        1,
        shop.catalogues.get().articles.filter(article_id="a5")["price"].item(),
    )


def test_nothing_counts_after_the_window_or_a_stop_and_the_sums_outlive_the_lists(shop, monkeypatch):
    visitor, now = visitor_in(shop, "ours"), time.time()
    monkeypatch.setattr(time, "time", lambda: now - WINDOW_S + 100)
    shop.placement("home", visitor_id=visitor)
    monkeypatch.setattr(time, "time", lambda: now - WINDOW_S - 100)
    shop.placement("home", visitor_id=(late := visitor_in(shop, "ours", visitor)))
    monkeypatch.undo()
    for name in (visitor, late):
        send(shop, "purchase", "a1", visitor_id=name, price=10)
    shop.writer.editor.save_experiment("test", TEST | {"stopped": True})
    assert figures(shop, "ours")[-1] == 10
    send(shop, "purchase", "a1", visitor_id=visitor, price=10)
    monkeypatch.setattr(time, "time", lambda: now + 100 * 86_400)
    assert figures(shop, "ours") == (2, 2, 0, 0, 1, 10)
    assert shop.writer.events.file.rows("SELECT count(*) FROM shown") == [(0,)]
    assert shop.placement("home", visitor_id=visitor).arm is None


def test_what_would_spoil_an_experiment_is_refused(shop):
    editor = shop.writer.editor
    with pytest.raises(OutfitterError, match="spoil its results"):
        editor.save_experiment("test", TEST | {"goal": "conversion"})
    with pytest.raises(OutfitterError, match="already running on home"):
        editor.save_experiment("second", TEST)
    with pytest.raises(OutfitterError, match="Stop it first"):
        editor.delete_placement("short")
    with pytest.raises(OutfitterError, match="add up to 1"):
        editor.save_experiment("second", {"placement": "short", "arms": {"a": {"share": 0.5}, "b": {"share": 0.4}}})
    shop.placement("home", visitor_id=visitor_in(shop, "ours"))
    editor.delete_experiment("test")
    editor.save_experiment("test", TEST)
    assert figures(shop, "ours") == (0,) * 6


def test_all_that_is_held_about_a_customer_can_be_had_and_erased(shop):
    visitor = visitor_in(shop, "ours")
    reply = shop.placement("home", visitor_id=visitor)
    send(shop, "click", reply.items[0].article_id, visitor_id=visitor, customer_id="c1")
    shop.placement("home", visitor_id="no events", customer_id="c1")
    assert figures(shop, "ours")[2] == 1
    send(shop, "purchase", "a1", customer_id="c1")
    held = held_about(shop.home, "c1")
    sizes = {
        name: len(held[name]) for name in ("history", "events", "visitor_ids", "lists_shown", "experiments", "counted")
    }
    assert sizes == {"history": 7, "events": 2, "visitor_ids": 1, "lists_shown": 2, "experiments": 2, "counted": 2}
    shop.writer.erase("c1")
    tables = ("shown", "assigned", "credits", "actions", "entries")
    assert [shop.writer.events.file.rows(f"SELECT * FROM {table}") for table in tables] == [[]] * 5
    shop.placement("home", customer_id="c1")
    assert held_about(shop.home, "c1")["lists_shown"] == []
