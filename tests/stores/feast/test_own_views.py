"""The online rows of a shop's own views, through loads, `materialize`, pushes and erasures."""

import asyncio
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from feast.data_source import PushMode

from feature_repos import day, define, write_source
from outfitter import Recommender, feature_store
from outfitter.stores import erasure
from outfitter.stores.feast import online, snapshots
from outfitter.stores.feast.store import OnlineStore
from support import run

PLAIN = "loyalty = view('loyalty', customer, tier=Int64)"
PUSHED = "loyalty = view('loyalty', customer, PushSource(name='tiers', batch_source=file('loyalty')), tier=Int64)"


def give(home, *rows):
    write_source(home, "loyalty", "customer_id tier", list(rows))


def load(home):
    online.load(home, force=True)


def stored(home, *ids, feature="loyalty:tier", key="customer_id"):
    return feature_store(home).get_online_features([feature], {key: list(ids)}).to_dict()[feature.partition(":")[2]]


def row(customer, stamp, tier):
    return pd.DataFrame({"customer_id": [customer], "event_timestamp": [stamp], "tier": [tier]})


def erase(home, customer):
    erasure.record(home, customer)
    OnlineStore(home).delete_customers([customer])


def test_the_materialize_command_spares_histories_and_erased_customers(home, empty_store):
    give(home, ("c1", day(0), 1), ("c2", day(0), 1), ("c1", day(20), 2), ("c2", day(20), 2))
    define(home, PLAIN, "loyalty")
    load(home)
    erase(home, "c2")
    # An older snapshot, from before c1 bought anything.
    latest = snapshots.present(home.shop, "customer_history").collect().to_pandas()
    older = latest.assign(history=b"", event_timestamp=pd.Timestamp(day(1)).as_unit("us"))
    older.to_parquet(home.shop / "snapshots" / "customer_history" / "2021-03-02-0000.parquet")
    history = stored(home, "c1", feature="customer_history:history")

    feast = feature_store(home)
    feast.materialize(day(0), day(5))
    feast.materialize(day(0), day(5), ["customer_history"])
    assert stored(home, "c1", "c2", feature="customer_history:history") == [*history, None]
    assert stored(home, "c1", "c2") == [1, None]

    run("feast", "--home", home.root, "materialize-incremental", day(30).isoformat())
    assert stored(home, "c1", "c2", feature="customer_history:history") == [*history, None]
    assert stored(home, "c1", "c2") == [2, None]
    assert [item.article_id for item in Recommender(home).history("c1").items] == ["a1"]


def test_a_load_keeps_what_was_materialized_and_a_refill_restores_it(home, empty_store):
    give(home, ("c1", day(0), 1), ("c1", day(20), 2), ("c1", day(40), 3), ("new", day(20), 5))
    write_source(home, "costs", "article_id cost", [("a1", day(20), 7.0)])
    define(home, f"{PLAIN}\ncosts = view('costs', article, cost=Float32)", "loyalty")
    load(home)
    assert stored(home, "c1", "new") == [1, None]
    feature_store(home).materialize(day(15), day(30))
    for prepare in (lambda: None, empty_store):
        prepare()
        load(home)
        assert stored(home, "c1", "new") == [2, 5]
        assert stored(home, "a1", feature="costs:cost", key="article_id") == [7]


@pytest.mark.parametrize("snapshot", [day(10), datetime.now(UTC) + timedelta(30)], ids=["past", "future"])
def test_a_pushed_value_stays_until_the_source_has_a_newer_one(home, empty_store, snapshot):
    for path in (home.shop / "snapshots").glob("*/2021-03-11-*"):
        path.rename(path.with_name(f"{snapshot.date()}-0000.parquet"))
    give(home, ("c1", day(0), 1), ("c2", day(0), 1), ("c3", day(0), 1))
    define(home, PUSHED, "loyalty")
    load(home)
    erase(home, "c3")
    feast, now = feature_store(home), datetime.now(UTC)
    feast.push("tiers", pd.concat([row("c1", now, 2), row("c2", day(5), 2), row("c3", now, 2), row("c4", now, 2)]))
    asyncio.run(feast.push_async("tiers", pd.concat([row("c3", now, 2), row("c6", now, 2)])))
    feast.push("tiers", row("c5", now, 2), to=PushMode.ONLINE_AND_OFFLINE)
    load(home)
    feast.materialize(day(0), day(1))
    assert stored(home, "c1", "c2", "c3", "c4", "c5", "c6") == [2, 2, None, 2, 2, 2]

    empty_store()
    load(home)
    assert stored(home, "c1", "c5") == [1, 2]
    feature_store(home).push("tiers", row("c2", day(5), 2))
    give(home, ("c2", day(6), 3))
    load(home)
    assert stored(home, "c2") == [3]


def test_a_load_follows_corrections_deletions_and_expiry(home, empty_store):
    give(home, ("c1", day(9), 1), ("c2", day(9), 1), ("c3", day(9), 1))
    define(home, "loyalty = view('loyalty', customer, options={'ttl': timedelta(5)}, tier=Int64)", "loyalty")
    load(home)
    # As format 1 has it, stamped with the release's day.
    feature_store(home).write_to_online_store("loyalty", row("c4", day(10), 1))
    give(home, ("c1", day(8), 2), ("c3", day(4), 1), ("c4", day(7), 2))
    load(home)
    assert stored(home, "c1", "c2", "c3", "c4") == [2, None, None, 2]


def test_a_view_that_feasts_engine_materializes_leaves_out_erased_customers(home, empty_store):
    rows = [("c1", day(0), "a1", 4), ("c2", day(0), "a1", 5)]
    write_source(home, "stars", "customer_id article_id stars", rows)
    define(home, "stars = FeatureView(name='stars', entities=[customer, article], source=file('stars'))")
    erase(home, "c2")
    (feast := feature_store(home)).materialize(day(0), day(1))
    found = feast.get_online_features(["stars:stars"], {"customer_id": ["c1", "c2"], "article_id": ["a1", "a1"]})
    assert found.to_dict()["stars"] == [4, None]
