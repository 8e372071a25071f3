"""What a shop's own Feast features do: to the ranker, to filters, and from each kind of source."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from feature_repos import day, define, write_source
from outfitter import Recommender
from outfitter.lifecycle.build import build
from outfitter.runtime.ports import free_port
from outfitter.shop import day_number
from outfitter.stores.feast import online
from outfitter.stores.feast.feature_repo import feature_store
from outfitter.stores.feast.own_features import OwnFeatures, number_of
from outfitter.stores.feast.store import OnlineStore
from outfitter_models.market.sales import SALES_FEATURES
from support import lacking

COSTS = [("a0", day(0), 9.0, "acme"), ("a1", day(0), 2.0, "zeta"), ("a2", day(0), 4.0, None), ("a0", day(30), 1.0, "x")]
MARGINS = """
PRICE = 10.0
costs = view('costs', article, cost=Float64, supplier=String)

@on_demand_feature_view(sources=[costs], schema=[Field(name='margin', dtype=Float64)], mode='python')
def margins(inputs):
    return {'margin': [None if cost is None else PRICE - cost for cost in inputs['cost']]}
"""
CUSTOMERS = """
loyalty = view('loyalty', customer, tier=String, points=Int64, active=Bool)

@on_demand_feature_view(sources=[loyalty[['points']]], schema=[Field(name='doubled', dtype=Int64)], mode='python')
def derived(inputs):
    return {'doubled': [2 * (points or 0) for points in inputs['points']]}
"""


def ids(home, **options):
    return [item.article_id for item in Recommender(home).recommendations("nobody", **options).items]


def test_article_features_can_be_filtered_and_boosted_on(home, ten_customers):
    write_source(home, "costs", "article_id cost supplier", COSTS)
    define(home, MARGINS)
    build(ten_customers.shop, home)
    assert sorted(ids(home, filter=["margin:5.."])) == ["a1", "a2"]
    assert ids(home, filter=["supplier:acme"]) == ["a0"]
    assert ids(home)[0] != "a2" == ids(home, boost=["margin:5..7^1000"])[0]


def test_the_ranker_reads_what_its_service_lists(home, ten_customers):
    write_source(home, "costs", "article_id cost supplier", COSTS)
    listed = "customer_history, customer_recent, article_sales[['sales_last_week', 'sales_180d', 'viewers', 'price']]"
    define(home, MARGINS, "costs[['supplier']], margins", ours=listed)
    read = set(build(ten_customers.shop, home).summary.features)
    assert read & set(SALES_FEATURES) == {"sales_last_week", "sales_180d", "viewers", "price"}
    assert {name for name in read if ":" in name} == {"costs:supplier", "margins:margin"}
    features = Recommender(home).catalogues.get().view.market.features[:, len(SALES_FEATURES) :]
    assert features.tolist() == [[number_of("acme"), 1], [number_of("zeta"), 8], [0, 6], [0, 0]]


def test_requests_read_what_training_read_and_what_feast_returns(home, ten_customers, empty_store):
    rows = [("c1", day(0), "gold", 7, True), ("c2", day(0), "silver", None, False), ("c1", day(30), "none", 0, False)]
    write_source(home, "loyalty", "customer_id tier points active", rows)
    define(home, CUSTOMERS, "loyalty, derived")
    build(ten_customers.shop, home)
    recommender, store, asked = Recommender(home), OnlineStore(home), ["c1", "c2", "c3", "nobody"]
    recommender.writer.record([{"event_id": "1", "customer_id": "c2", "article_id": "a0"}])
    served, whole = recommender.profiles.read(recommender.catalogues.get().view, asked)
    trained = OwnFeatures(store.feast).at(pl.Series("customer_id", asked), day_number(day(10).date()))
    assert whole and sorted(served.own[0]) == [1, 7, 14, number_of("gold")]
    np.testing.assert_array_equal(served.own, trained)

    names = ["customer_history:history", "customer_recent:recent", "loyalty:tier", "loyalty:points"]
    feast = store.feast.get_online_features(names, {"customer_id": asked}).to_dict()
    for name, values in zip(names, store.read(names, asked), strict=True):
        found = [(kind := value.WhichOneof("val")) and getattr(value, kind) for value in values]
        assert found == feast[name.partition(":")[2]]


def test_an_erasure_reaches_views_with_a_second_key(home, empty_store):
    write_source(home, "stars", "customer_id article_id stars", [("c1", day(0), "c2", 4), ("c2", day(0), "c2", 5)])
    define(home, "stars = FeatureView(name='stars', entities=[customer, article], source=file('stars'))")
    online.load(home)
    (feast := feature_store(home)).materialize(day(0), day(1))
    Recommender(home).writer.erase("c2")
    found = feast.get_online_features(["stars:stars"], {"customer_id": ["c1", "c2"], "article_id": ["c2", "c2"]})
    assert found.to_dict()["stars"] == [4, None]


@contextmanager
def postgres():
    """Yields its port. PostgreSQL refuses to run as root."""
    if not (programs := max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)):
        lacking("postgresql")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())

        def call(program, *arguments):
            subprocess.run([programs / program, "-D", folder, *arguments], user=user, cwd=folder, check=True)

        call("initdb", "--no-sync", "--auth=trust", "--username=shop", "--encoding=UTF8")
        call("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield port
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def use_offline_store(home, **store):
    path = home.feature_repo / "feature_store.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"offline_store": store}))


def test_a_duckdb_source(home, ten_customers):
    write_source(home, "costs", "article_id cost supplier", COSTS)
    use_offline_store(home, type="duckdb")
    define(home, MARGINS, "costs")
    build(ten_customers.shop, home)
    assert sorted(ids(home, filter=["margin:5.."])) == ["a1", "a2"]


def test_a_postgresql_source(home, ten_customers):
    psycopg = pytest.importorskip("psycopg")
    source = """
from feast.infra.offline_stores.contrib.postgres_offline_store.postgres_source import PostgreSQLSource

def file(name):
    return PostgreSQLSource(name=name, table=name, timestamp_field="event_timestamp")
"""
    with postgres() as port:
        with psycopg.connect(host="127.0.0.1", port=port, user="shop", dbname="postgres") as database:
            database.execute(
                "CREATE TABLE costs (article_id text, event_timestamp timestamptz, cost float, supplier text)"
            )
            database.cursor().executemany("INSERT INTO costs VALUES (%s, %s, %s, %s)", COSTS)
        address = {"host": "127.0.0.1", "port": port, "database": "postgres", "sslmode": "disable"}
        use_offline_store(home, type="postgres", user="shop", password="unused", **address)
        define(home, source + MARGINS, "costs")
        build(ten_customers.shop, home)
    assert sorted(ids(home, filter=["margin:5.."])) == ["a1", "a2"]
