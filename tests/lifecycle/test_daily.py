"""One build after another, on a shop whose customers each keep buying a favourite."""

import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from outfitter import Recommender
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.lifecycle.build import build
from outfitter.releases.release import Release
from outfitter.stores import erasure
from outfitter.stores.feast.store import OnlineStore
from support import write_shop

START, DAYS = date(2026, 1, 5), 42


def sales(days):
    """Customer `n` buys article `n % 50` on most visits, and otherwise one of two that everyone likes."""
    random, rows = np.random.default_rng(0), []
    for day in range(days):
        for who in random.integers(400, size=60).tolist():
            rows.append((START + timedelta(day), f"c{who}", f"a{who % 50 if random.random() < 0.7 else day % 2}"))
    return pl.DataFrame(rows, ["t_dat", "customer_id", "article_id"], orient="row")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daily")
    build(write_shop(folder / "shop", transactions=sales(DAYS).write_csv()), Home(folder / "home"))
    return folder / "home"


@pytest.fixture
def home(first, tmp_path):
    return Home(shutil.copytree(first, tmp_path / "home", symlinks=True))


def rebuild(home, rows, **options):
    return build(write_shop(home.root.with_name("shop"), transactions=rows.write_csv()), home, **options)


def test_a_daily_build_keeps_the_model_and_writes_only_the_days_customers(home, monkeypatch):
    old, rows, written, write = Release.load(home, home.live()), sales(DAYS + 1), set(), OnlineStore.write

    def noting(store, view, table, *stamp):
        written.update(table["customer_id"] if view == "customer_history" else ())
        write(store, view, table, *stamp)

    monkeypatch.setattr(OnlineStore, "write", noting)
    erasure.record(home, erased := rows["customer_id"][-200])
    manifest = rebuild(home, rows)
    new = Release.load(home, home.live())
    assert (new.name, new.state.market.now) == (manifest.name, old.state.market.now + 1)
    assert (manifest.training, manifest.against_live.verdict) == (old.manifest.training, "inconclusive")
    np.testing.assert_equal(new.model.ranker, old.model.ranker)
    assert written - {""} == set(rows["customer_id"].tail(60)) - {erased}
    snapshots = pl.read_parquet(home.shop / "snapshots" / "customer_history")
    assert snapshots["event_timestamp"].n_unique() == 6
    assert erased not in snapshots["customer_id"]


def test_a_model_is_trained_anew_once_it_is_a_horizon_old_and_a_copy_leaves_its_original_alone(home, first):
    manifest = rebuild(home, sales(DAYS + 7).tail(60 * DAYS))
    assert manifest.training.now == manifest.now
    assert (manifest.against_live.buyers > 200, home.live()) == (True, manifest.name)
    assert Recommender.open(first).history("c7").items


@pytest.mark.parametrize("refit", [False, True])
def test_a_clearly_worse_build_changes_nothing_until_it_is_promoted(home, refit):
    recommender, rows, live = Recommender(home), sales(DAYS + 3), home.live()
    before = recommender.recommendations("c7").items, recommender.history("c7").items
    jumbled = pl.concat([rows.head(-180).with_columns(pl.col("customer_id").shuffle(0)), rows.tail(180)])
    manifest = rebuild(home, jumbled, refit=refit)
    assert manifest.against_live.verdict == "worse"
    assert manifest.against_live.interval[1] < 0
    assert "It is kept, but not put live" in manifest.notes[-1]
    assert (home.live(), home.release_names()) == (live, [live, manifest.name])
    assert (recommender.recommendations("c7").items, recommender.history("c7").items) == before

    promotion.promote(home, manifest.name)
    expected = jumbled.filter(customer_id="c7").unique()["article_id"]
    assert sorted(item.article_id for item in recommender.history("c7").items) == sorted(expected)
    assert not home.held_back.exists()


def test_an_export_that_was_held_back_is_no_yardstick_for_the_next(home):
    rows = sales(DAYS + 3)
    jumbled = [rows.head(-180).with_columns(pl.col("customer_id").shuffle(seed)) for seed in (0, 1)]
    assert rebuild(home, pl.concat([*jumbled, rows.tail(180)])).against_live.verdict == "worse"
    assert rebuild(home, sales(DAYS + 1)).name == home.live()
