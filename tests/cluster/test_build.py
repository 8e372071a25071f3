import json
import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from browsers import chromium
from outfitter import Recommender
from outfitter.encoding.embeddings import embed
from outfitter.errors import OutfitterError
from outfitter.evaluation import Plan, evaluate
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.lifecycle.build import build, refill
from outfitter.releases.release import Release
from outfitter.releases.shortlists import Question
from outfitter.runtime.workers import InProcess
from outfitter.sample.drawing import draw
from outfitter.shop import day_of, read_shop
from outfitter.stores.feast.snapshots import midnight
from outfitter.stores.feast.store import OnlineStore
from outfitter.stores.packing import Unpacker
from outfitter.training.data import TrainingData
from outfitter_models.market.sales import SALES_FEATURES
from support import predictions, run, write_shop


class Watching(InProcess):
    """Notes how many inputs each encoding job was left to do."""

    def __init__(self):
        self.jobs = []

    def run(self, work):
        self.jobs.append([len(task.cache.missing(task.inputs)) for task in work.args[0]])
        return super().run(work)


@pytest.fixture(scope="module")
def data(built):
    shop = read_shop(built.shop)
    return TrainingData.of(shop, embed(shop, InProcess()))


def test_a_bad_picture_costs_only_that_picture(built):
    assert f"Skipped the picture {built.broken}: not a picture in a known format." in built.report["notes"]
    content = Release.load(Home(built.home), built.report["name"]).state.catalogue.content
    assert np.flatnonzero(~content[:, :128].any(axis=1)).tolist() == [0]
    assert built.report["personal_model"] == "ranker"


def test_only_new_content_is_encoded_and_identical_files_once(built, tmp_path):
    shutil.copytree(built.shop, tmp_path, dirs_exist_ok=True)
    embed(read_shop(tmp_path), workers := Watching())
    assert workers.jobs == []
    for article in built.tops[:3]:
        draw("Coat", "pink", "dotted", 7).save(tmp_path / "images" / f"{article}.jpg")
    embed(read_shop(tmp_path), workers)
    assert workers.jobs == [[1]]


def test_features_at_serving_equal_those_at_training(built, data):
    recommender = Recommender.open(built.home)
    live, rows = recommender.catalogues.get(), np.arange(data.shop.customers.height)
    profiles, _ = recommender.profiles.read(live.view, data.shop.customers["customer_id"].to_list())
    serving = live.view.personal.candidates(profiles.customers(live.view), 12, live.available)

    model, now = live.release.model, data.shop.now
    personal = model.personal(data.state(now, model))
    training = personal.candidates(data.everyone.before(now, rows), 12, live.available)
    count = training.offsets[-1]
    np.testing.assert_array_equal(serving.offsets, training.offsets)
    np.testing.assert_array_equal(serving.article[:count], training.article[:count])
    np.testing.assert_allclose(serving.features[:, :count], training.features[:, :count], atol=1e-4)


def test_feast_joins_what_the_ranker_learned_from_at_a_cutoff(built, data):
    feast, day, shop = OnlineStore(Home(built.home)).feast, data.shop.now - 14, data.shop

    def joined(ids, features):
        rows = ids.to_frame().with_columns(event_timestamp=pl.lit(midnight(day) + timedelta(days=3))).to_pandas()
        return feast.get_historical_features(rows, features).to_df().set_index(ids.name).loc[ids.to_list()]

    found = joined(shop.articles["article_id"], [f"article_sales:{name}" for name in SALES_FEATURES])
    np.testing.assert_allclose(found[list(SALES_FEATURES)], data.market(day, None).features, atol=1e-4)

    buyers = shop.sales.filter(pl.col("day") == day, kind=0)["customer"].unique().to_numpy()
    packed = joined(shop.customers["customer_id"][buyers], ["customer_history:history"])["history"].to_list()
    histories = Unpacker(shop.articles["article_id"]).histories(packed)
    assert histories.entries.tolist() == data.everyone.histories.before(day, buyers).entries.tolist()
    assert histories.entries["day"].max() < day


def test_feasts_own_commands_work_on_the_home(built):
    home = built.copy()
    before = Recommender.open(home).history(built.buyers[0]).items
    run("feast", "--home", home, "materialize-incremental", "2027-01-01T00:00:00")
    assert "customer_history" in run("feast", "--home", home, "plan").stdout
    assert Recommender.open(home).history(built.buyers[0]).items == before


def test_prepared_complements_are_those_that_a_search_finds_as_articles_are_added(built):
    recommender, asked = Recommender.open(built.copy()), [*built.bottoms[:5], *built.tops[:5]]

    def still_prepared():
        view = recommender.catalogues.get().view
        for article in asked:
            question = Question(view.release.name, False, article)
            if prepared := view.prepared.answer(question, view.row(article)):
                searched = recommender.services.search.shortlist(question)
                assert sorted(prepared.rows) == sorted(searched.rows)
                np.testing.assert_allclose(prepared.scores, searched.scores, atol=0.05)
                yield article

    assert list(still_prepared()) == asked
    for slot, audience, left in (("top", "men", asked), ("top", "women", built.tops[:5]), ("bottom", "unisex", [])):
        recommender.writer.add(f"{slot}-{audience}", {"slot": slot, "audience": audience})
        assert list(still_prepared()) == left


def test_a_shop_without_sales_gives_complements(built, tmp_path):
    shop = shutil.copytree(
        built.shop, tmp_path / "shop", ignore=shutil.ignore_patterns("trans*", "events*", "customers*")
    )
    manifest = build(shop, Home(tmp_path / "home"), workers=InProcess())
    assert "There are no sales, so there are no personal recommendations." in manifest.notes
    items = Recommender.open(tmp_path / "home").complements(built.bottoms[0], details=True).items
    assert [(item.attributes["slot"], item.attributes["audience"]) for item in items] == [("top", "women")] * 12


def test_a_shop_with_only_transactions_gives_recommendations(built, tmp_path):
    sales = built.sales.select("t_dat", "customer_id", "article_id")
    shop, home = write_shop(tmp_path / "shop", transactions=sales.write_csv()), tmp_path / "home"
    done = run("build", shop, "--home", home, "--until", "2026-09-14", "--json")
    assert "CRAFT on" not in done.stderr
    assert (json.loads(done.stdout)["predicts_from"], json.loads(done.stdout)["personal_model"]) == (
        "2026-09-14",
        "ranker",
    )
    recommender = Recommender.open(home)
    assert len(recommender.recommendations(built.buyers[0]).items) == 12
    assert recommender.complements(sales["article_id"].mode().min()).items[0].sources == ["also-bought"]

    with pytest.raises(OutfitterError, match="Use another --home"):
        build(shop, Home(home), until=day_of(read_shop(shop).now - 8))
    write_shop(shop, transactions=sales.tail(1000).write_csv())
    with pytest.raises(OutfitterError, match="down from"):
        build(shop, Home(home))
    assert len(Home(home).release_names()) == 1


def test_rebuilds_keep_live_changes_and_count_events_once(tmp_path):
    sales = "t_dat,customer_id,article_id\n2026-03-01,ann,a\n2026-03-02,bob,b\n2026-03-02,cy,c\n"
    articles = "article_id,price\na,1\nb,2\nc,3\n"
    shop, home = write_shop(tmp_path / "shop", transactions=sales, articles=articles), Home(tmp_path / "home")
    first = build(shop, home)
    assert "too little data to train a ranker" in " ".join(first.notes)
    recommender = Recommender(home)
    times = {"a": "2026-03-03T09:00:00", "b": None, "c": "9999-01-01"}
    recommender.writer.record(
        [{"event_id": name, "customer_id": "bob", "article_id": name, "timestamp": times[name]} for name in times]
    )
    recommender.writer.edit({"a": {"available": False}, "b": {"price": 20}, "c": {"price": 30}})
    recommender.writer.erase("cy")

    write_shop(shop, transactions=sales + "2026-03-03,bob,a\n", articles=articles.replace("b,2", "b,5"))
    second = build(shop, home)
    assert str(second.now) == "2026-03-04"
    history = [(item.article_id, item.score, item.reason) for item in recommender.history("bob").items]
    assert history == [*((name, 1, "bought on 3 March") for name in "acb"), ("b", 1, "bought on 2 March")]
    reply = recommender.recommendations("cy", details=True)
    assert reply.release == second.name
    assert {item.article_id: item.attributes["price"] for item in reply.items} == {"b": 5, "c": 30}
    assert [item.sources for item in reply.items] == [["best-seller"]] * 2
    assert reply.items[0].article_id == "b", "the event has made it the best seller"
    tables = [pl.read_parquet(path) for path in home.root.glob("shop-*/**/*.parquet")]
    assert {name for table in tables if "customer_id" in table.columns for name in table["customer_id"]} == {
        "ann",
        "bob",
    }

    assert promotion.rollback(home) == first.name == recommender.recommendations("ann").release
    with pytest.raises(OutfitterError, match="not servable"):
        recommender.recommendations("ann", release=second.name)
    promotion.set_servable(home, second.name, True)
    assert recommender.recommendations("ann", release=second.name).release == second.name
    with home.exclusively("build"), pytest.raises(OutfitterError, match="Another `outfitter build`"):
        build(shop, home)


def test_a_restore_does_not_bring_back_an_erased_customer(built):
    home, customer = built.copy(), built.buyers[0]
    Recommender.open(home).writer.record([{"event_id": "1", "customer_id": customer, "article_id": built.tops[0]}])
    restored = shutil.copytree(home, home.with_name("backup"), symlinks=True)
    Recommender.open(home).writer.erase(customer)
    shutil.copytree(home / "erased", restored / "erased")
    assert refill(Home(restored)) == 399
    recommender = Recommender.open(restored)
    assert recommender.history(customer).items == []
    assert recommender.history(built.buyers[1]).items
    assert not recommender.profiles.store.read(["customer_history:history"], [customer])[0][0].bytes_val
    assert recommender.writer.events.count() == 0


@pytest.mark.parametrize(
    "method", ["repurchase", "most-bought", "als", "svd", "tfidf", "picture", "picture-text", "clusters"]
)
def test_every_method_exports_for_the_customers_named(built, tmp_path, method):
    from outfitter.recommend.exports.lists import export_personal

    (asked := tmp_path / "asked.csv").write_text(f"customer_id\nnobody\n{built.buyers[0]}\n")
    export_personal(Home(built.home), out := tmp_path / "out.csv", 7, method, asked)
    stranger, buyer = predictions(out).values()
    assert len(set(stranger)) == len(set(buyer)) == 7
    assert stranger != buyer


def test_the_evaluation_reports_every_method_in_one_file(built, tmp_path):
    results, report = evaluate(built.shop, Plan(folds=2, fits=1), Home(built.home), tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["folds"] == results["folds"]
    assert [fold["from"] for fold in results["folds"]] == ["2026-09-07", "2026-09-14"]
    assert len(results["personal"]["methods"]) == 11
    assert results["personal"]["against"]["map"][0]["ratio"] > 1
    outfits = results["outfits"]["methods"]
    assert outfits["outfitter"]["auc"] > 0.8 > 0.65 > outfits["random"]["auc"] > outfits["incompatible"]["auc"]
    assert outfits["outfitter"]["fill_in_the_blank"] > 0.6
    page = report.read_text()
    assert "This shop is synthetic" in page
    assert page.count('src="') == page.count('src="data:image/') > 100
    assert "A build would serve the learned ranker." in page
    with chromium() as browser:
        phone = browser.new_page(viewport={"width": 390, "height": 800})
        phone.goto(report.as_uri())
        assert phone.locator(".finding").first.inner_text().startswith("Better. Predicting next purchases: ")
        phone.get_by_text("Each method's tops").click()
        assert phone.locator(".query .cards img").first.bounding_box()["width"] > 100
        assert phone.evaluate("document.documentElement.scrollWidth") == 390
