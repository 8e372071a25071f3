"""docs/features.md, followed word for word."""

import json
import re
import shlex
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.lifecycle.build import build
from outfitter.lifecycle.status import status
from support import run, write_shop

PAGE = (Path(__file__).parents[2] / "docs" / "features.md").read_text()
START, WEEKS, ARTICLES = date(2026, 1, 5), 6, [f"a{number:02d}" for number in range(40)]


def stamp(days):
    return datetime.combine(START + timedelta(days), datetime.min.time(), UTC)


def test_a_planted_feature_raises_accuracy_and_later_values_have_no_effect(tmp_path, monkeypatch):
    # Each week two articles are advertised, and buyers take one of them. Past sales say nothing of which.
    random = np.random.default_rng(0)
    advertised = [random.choice(ARTICLES, 2, replace=False).tolist() for _ in range(WEEKS + 2)]
    sales = [
        (START + timedelta(day), f"c{random.integers(300)}", random.choice(advertised[day // 7] if i % 4 else ARTICLES))
        for day in range(7 * WEEKS)
        for i in range(20)
    ]
    sales = pl.DataFrame(
        [(day, who, str(what)) for day, who, what in sales], ["t_dat", "customer_id", "article_id"], orient="row"
    )
    monkeypatch.chdir(tmp_path)
    shop, home = write_shop(tmp_path / "shop", transactions=sales.write_csv()), Home(".outfitter")
    before = build(shop, home)

    repo = home.feature_repo
    plan = [(name, stamp(7 * week), float(name in names)) for week, names in enumerate(advertised) for name in ARTICLES]
    pl.DataFrame(plan, ["article_id", "event_timestamp", "ad_spend"], orient="row").write_parquet(
        repo / "data" / "campaigns.parquet"
    )
    view, service = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (repo / "campaigns.py").write_text(view)
    original = (repo / "features.py").read_text()
    (repo / "features.py").write_text(original.rstrip().rpartition("\n")[0] + "\n" + service)
    for line in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[0].splitlines():
        run(*shlex.split(line)[1:])

    views = {view["view"]: view["newest value"] for view in status(home)["views"]}
    assert (views["campaigns"], views["article_sales"]) == (stamp(49).isoformat(), stamp(42).isoformat())
    recommender = Recommender(home)
    after = recommender.catalogues.get().release.manifest
    assert after.summary.validation["ranker"] > 2 * max(before.summary.validation.values())
    assert {item.article_id for item in recommender.recommendations("c1", k=2).items} == set(advertised[WEEKS])
    assert set(advertised[WEEKS]) != set(advertised[WEEKS + 1])
    importance = json.loads((home.root / "evaluation" / "results.json").read_text())["importance"]
    assert max(importance, key=importance.get) == "campaigns:ad_spend"

    (repo / "features.py").write_text(original)
    (repo / "campaigns.py").unlink()
    assert "needs campaigns:ad_spend, which is missing" in run("feast", "apply", fails=True).stderr
    promotion.rollback(home)
    run("feast", "apply")
    with pytest.raises(OutfitterError, match="needs campaigns:ad_spend"):
        promotion.promote(home, after.name)


def test_a_customer_feature_is_read_live(tmp_path):
    # Everyone buys twice. The second time, gold customers take the same article and the others "plain".
    gold = np.random.default_rng(0).integers(2, size=840).tolist()
    sales = [(START, "new", ARTICLES[0]), *((START, f"c{i}", ARTICLES[i % 10]) for i in range(840))]
    sales += [(START + timedelta(7 + i // 24), f"c{i}", ARTICLES[i % 10] if gold[i] else "plain") for i in range(840)]
    sales = pl.DataFrame(sales, ["t_dat", "customer_id", "article_id"], orient="row")
    shop = write_shop(tmp_path / "shop", transactions=sales.write_csv())
    build(shop, home := Home(tmp_path / "home"))
    tiers = [*((f"c{i}", stamp(-1), gold[i]) for i in range(840)), ("new", stamp(0), 1), ("new", stamp(100), 0)]
    pl.DataFrame(tiers, ["customer_id", "event_timestamp", "tier"], orient="row").write_parquet(
        home.feature_repo / "data" / "tiers.parquet"
    )
    with (home.feature_repo / "features.py").open("a") as file:
        file.write(
            "from feast import FeatureView, FileSource\n"
            "source = FileSource(name='tiers', path='data/tiers.parquet', timestamp_field='event_timestamp')\n"
            "loyalty = FeatureView(name='loyalty', entities=[customer], source=source)\n"
            "ranker = FeatureService(name='ranker', features=[*OUTFITTER_VIEWS, loyalty])\n"
        )
    recommender = Recommender(home)
    build(shop, home)
    assert recommender.recommendations("new").items[0].article_id == ARTICLES[0]
    run("feast", "--home", home.root, "materialize", stamp(50).isoformat(), stamp(200).isoformat(), "-v", "loyalty")
    assert recommender.recommendations("new").items[0].article_id == "plain"
