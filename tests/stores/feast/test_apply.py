import re
import subprocess

import pytest
from feast import Entity, FeatureService, FeatureView, Field, FileSource, ValueType
from feast.types import Int64

from feature_repos import day, define, write_source
from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.stores.feast.feature_repo import apply_repo, feast_cli, feature_store
from outfitter_features.definitions import article

COSTS = "costs = view('costs', article, cost=Float32)\n"
TIERS = "tiers = view('tiers', customer, tier=Int64)\n"
ON_DEMAND = """
@on_demand_feature_view(sources=[{}], schema=[Field(name='out', dtype=Float64)], mode='python')
def derived(inputs):
    return {{'out': {}}}
"""


@pytest.fixture
def repo(unbuilt):
    write_source(unbuilt, "costs", "article_id cost", [("a1", day(0), 2.0)])
    write_source(unbuilt, "tiers", "customer_id tier", [("c1", day(0), 1)])
    write_source(unbuilt, "numbered", "article_id cost", [(108775015, day(0), 2.0)])
    return unbuilt


def view_names(home):
    return {view.name for view in feature_store(home).list_all_feature_views()}


def test_apply_makes_a_home_and_its_repository(tmp_path):
    assert feast_cli(home := Home(tmp_path / "new"), ["apply"]) == 0
    assert view_names(home) == {"customer_history", "customer_recent", "article_sales"}


def test_a_build_applies_only_what_changed(repo, monkeypatch):
    started, registry, real = [], repo.feature_repo / "data" / "registry.db", subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda line, **options: started.append(line) or real(line, **options))
    apply_repo(repo)
    define(repo, COSTS, "costs")
    feature_store(repo).materialize(day(0), day(1))
    before = registry.read_bytes()
    apply_repo(repo)
    assert (started, registry.read_bytes()) == ([], before)

    (repo.feature_repo / "more.py").write_text("\nundefined\n")
    with pytest.raises(OutfitterError, match=r"more\.py, line 2: NameError"):
        apply_repo(repo)


def test_a_build_restores_a_registry_that_was_lost(repo):
    apply_repo(repo)
    (repo.feature_repo / "data" / "registry.db").unlink()
    apply_repo(repo)
    assert "customer_history" in view_names(repo)


def test_apply_deletes_its_own_objects_and_no_others(repo):
    define(repo, COSTS, "costs")
    source = FileSource(name="elsewhere", path="missing.parquet", timestamp_field="event_timestamp")
    theirs = FeatureView(name="theirs", entities=[article], schema=[Field(name="n", dtype=Int64)], source=source)
    store = Entity(name="store", value_type=ValueType.STRING)
    feature_store(repo).apply([theirs, store, FeatureService(name="fraud", features=[theirs])])
    assert sorted(define(repo, "")) == ["Deleted DataSource costs", "Deleted FeatureView costs"]
    feast = feature_store(repo)
    assert view_names(repo) == {"customer_history", "customer_recent", "article_sales", "theirs"}
    assert feast.get_entity("store") and feast.get_feature_service("fraud") and feast.get_data_source("elsewhere")


@pytest.mark.parametrize(
    ("code", "ranked", "reason"),
    [
        ("v = view('absent', article, cost=Float32)", "v", "source of absent cannot be read: FileNotFoundError"),
        ("v = view('absent', article, cost=Float32)", "", "source of absent cannot be read"),
        ("v = view('costs', article, price=Float32)", "v", "price"),
        ("v = view('numbered', article, cost=Float32)", "v", "article_id must be text"),
        ("v = view('costs', article, cost=Array(Float32))", "v", "costs:cost is Array(Float32)"),
        ("v = view('tiers', customer, options={'online': False}, tier=Int64)", "v", "online=False"),
        ("v = FeatureView(name='v', entities=[article, customer], source=file('costs'))", "v", "either the article"),
        (COSTS + TIERS + ON_DEMAND.format("costs, tiers", "inputs['cost']"), "derived", "not both"),
        (COSTS + ON_DEMAND.format("costs", "[2 * cost for cost in inputs['cost']]"), "derived", "with TypeError"),
        (
            "asked = RequestSource(name='asked', schema=[Field(name='n', dtype=Float64)])"
            + ON_DEMAND.format("asked", "inputs['n']"),
            "derived",
            "request source",
        ),
    ],
)
def test_apply_refuses_what_a_build_could_not_read(repo, code, ranked, reason):
    apply_repo(repo)
    before = view_names(repo)
    with pytest.raises(OutfitterError, match=re.escape(reason)):
        define(repo, code, ranked)
    assert view_names(repo) == before


@pytest.mark.parametrize("ours", ["article_sales, customer_history", "customer_recent, customer_history[['history']]"])
def test_the_ranker_cannot_do_without_histories(repo, ours):
    with pytest.raises(OutfitterError, match="must list customer_"):
        define(repo, "", ours=ours)


@pytest.mark.parametrize("arguments", [["teardown"], ["--log-level", "info", "delete", "customer_history"]])
def test_the_store_of_a_live_release_is_not_taken_apart(home, arguments):
    with pytest.raises(OutfitterError, match="is served from this feature store"):
        feast_cli(home, arguments)
