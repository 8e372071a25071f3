import sqlite3
from datetime import UTC, date, datetime, timedelta

import pytest

from outfitter import Recommender
from outfitter.recommend.exports.lists import export_personal
from small_shop import SALES, event, history, offered, rebuild
from support import predictions


def test_browsing_cannot_push_out_purchases_or_returns(small):
    shop = Recommender(small)
    shop.writer.record([event("ann", "b", 1, timestamp="2026-03-01"), event("ann", "b", 2, type="return")])
    for article in "cd":
        days = [date(2026, 3, 4) + timedelta(number) for number in range(270)]
        for kind in ("view", "add-to-cart"):
            views = [event("ann", article, f"{kind}{day}", type=kind, timestamp=day) for day in days]
            shop.writer.record(views)
    assert set(offered(shop, "ann", exclude_purchased=True)) == {"c", "d"}
    assert "b" not in offered(shop, "ann")


def test_each_kind_keeps_its_latest_thousand_entries(small):
    shop, days = Recommender(small), [date(2020, 1, 1) + timedelta(number) for number in range(1001)]
    shop.writer.record([event("dee", "a", day, type="view", timestamp=day) for day in days])
    shop.writer.record([event("dee", "b", timestamp="2019-01-01")])
    reasons = [item.reason for item in shop.history("dee").items]
    assert (len(reasons), reasons[-2:]) == (1001, ["viewed on 2 January", "bought on 1 January"])


def test_an_undated_purchase_counts_once_whichever_day_the_export_gives_it(small):
    shop = Recommender(small)
    shop.writer.record([event("bob", "b"), event("bob", "a", quantity=2), event("ann", "d"), event("cy", "d")])
    assert ("b", 1, "bought on 3 March") in history(shop, "bob"), "what was bought before is no match"
    later = "2026-03-05,bob,b\n2026-03-04,bob,a\n2026-03-05,ann,d\n2026-03-06,cy,d\n"
    shop.writer.record([event("ann", "d", 1, timestamp="2026-03-05")])
    rebuild(small, transactions=SALES + later)
    assert history(shop, "cy") == [("c", 1, "bought on 2 March"), ("d", 1, "bought on 6 March")]
    days = {name: [(article, reason[10]) for article, _, reason in history(shop, name)] for name in ("ann", "bob")}
    assert days["bob"] == [("a", "3"), ("a", "4"), ("b", "2"), ("b", "5")], "one of the two is still to come"
    assert days["ann"] == [("a", "1"), ("d", "3"), ("d", "5")], "the dated event has the file's row"


def test_an_undated_purchase_may_be_from_the_day_that_an_export_cut_short(small):
    today = datetime.now(UTC).date()
    sales = f"t_dat,customer_id,article_id\n{today - timedelta(1)},ann,a\n{today - timedelta(1)},bob,b\n{today},cy,c\n"
    rebuild(small, transactions=sales)
    shop = Recommender(small)
    shop.writer.record([event("ann", "d")])
    rebuild(small, transactions=f"{sales}{today},ann,d\n")
    assert [(article, count) for article, count, _ in history(shop, "ann")] == [("a", 1), ("d", 1)]


def test_a_build_drops_events_that_the_files_have_long_held_and_still_knows_their_ids(small):
    shop = Recommender(small)
    events = [event("ann", article, timestamp="2026-03-01") for article in "ab"]
    shop.writer.record(events)
    before = history(shop, "ann")
    rebuild(small, transactions=SALES + "2026-03-20,cy,c\n2026-04-10,cy,c\n")
    assert (shop.writer.events.count(), history(shop, "ann")) == (1, before)
    assert shop.writer.record(events).duplicates == 2


def test_the_journal_needs_no_recent_sqlite(small, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(path, *arguments, **options):
        database = connect(path, *arguments, **options)
        database.set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", traced)
    shop = Recommender(small)
    shop.writer.record([event("ann", "b")])
    shop.writer.edit({"a": {"price": 7}})
    shop.writer.erase("ann")
    assert any("ON CONFLICT" in statement for statement in statements)
    # An upsert with no target, and RETURNING, came with 3.35; JSON is optional before 3.38.
    assert [s for s in statements if any(new in s for new in ("ON CONFLICT DO", "RETURNING", "json_"))] == []


@pytest.mark.parametrize("consents", ["ann,true\nbob,false\n", "ann,true\nbob,\n"])
def test_an_export_holds_only_those_who_consent_unless_others_are_asked_for(small, tmp_path, consents):
    Recommender(small).writer.record([event("dee", "a")])

    def listed(customers=None, **options):
        export_personal(small, tmp_path / "out.csv", 2, "outfitter", customers, **options)
        return set(predictions(tmp_path / "out.csv"))

    assert listed() == {"ann", "bob", "cy", "dee"}, "this shop does not record consent"
    rebuild(small, customers=f"customer_id,consent\n{consents}")
    assert listed() == {"ann"}
    assert listed(without_consent=True) == {"ann", "bob", "cy", "dee"}
    (tmp_path / "asked.csv").write_text("customer_id\nbob\n")
    assert listed(tmp_path / "asked.csv") == {"bob"}
