import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfitter.evaluation.personal import PersonalEvaluation
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.steps import StepEvaluation
from outfitter.sample.world import COLOUR_NAMES
from outfitter.shop import day_of, read_shop
from outfitter_models.data.history import PURCHASE, RETURN, next_steps
from outfitter_models.personal.sources import SOURCE_NAMES
from outfitter_models.ranking.selection import ANY_KINDS, select
from support import first_fold, shopper


def recommend(fitted, customers, k=12, allowed=None):
    allowed = np.ones(fitted.shop.articles.height, bool) if allowed is None else allowed
    return fitted.model.personal(fitted.state).recommend(customers, k, allowed)


def test_the_default_beats_every_baseline_on_the_planted_structure(fitted):
    evaluation = PersonalEvaluation(fitted.shop, Plan())
    evaluation.add(fitted.fold)
    results = evaluation.results()
    assert fitted.model.summary.personal_model == "ranker"
    baselines = {"best-sellers", "repurchase", "most-bought", "als", "svd", "tfidf"}
    assert set(results["methods"]) == {"outfitter", "outfitter, diversity 0", *baselines}
    assert results["against"]["map"][0]["interval"][0] > 0
    assert results["against"]["new to the customer"][0]["ratio"] > 1
    assert all(results["sources"][name]["recall"] > 0 for name in SOURCE_NAMES)


def test_the_next_step_of_a_visit_is_foreseen_better_than_by_neighbours(fitted):
    evaluation = StepEvaluation(fitted.shop, Plan())
    evaluation.add(fitted.fold)
    results = evaluation.results()
    assert fitted.model.summary.sequence == "used"
    assert set(results["next_step"]["methods"]) == {"outfitter", "item-knn", "nearest-visits", "best-sellers"}
    assert results["next_step"]["against"]["mrr"][0]["interval"][0] > 0
    assert results["last_purchase"]["methods"]["outfitter"]["hit_rate"] > 0


def test_a_step_of_a_visit_is_predicted_from_the_steps_before_it_alone(fitted):
    data, day = fitted.fold.past, fitted.fold.days.start - 7
    histories = data.everyone.histories
    moments = next_steps(histories, day, day + 7, 20)
    visits = data.visits(day, moments).histories
    assert len(moments) > 100
    assert (visits.entries["time"] < histories.entries["time"][moments][visits.owners()]).all()


def test_a_customer_with_no_history_gets_what_their_age_buys(fitted):
    colours = fitted.shop.articles["colour"].to_numpy()
    shares = np.array(
        [
            [
                np.mean(colours[recommend(fitted, shopper(fitted, age=str(21 + 7 * band))).article[0]] == name)
                for name in COLOUR_NAMES
            ]
            for band in range(8)
        ]
    )
    assert shares.diagonal().mean() > 1.5 * shares.mean()


def test_a_returned_article_is_not_offered_until_it_is_bought_again(fitted):
    article = fitted.state.market.by_sales[0]
    bought, returned = (article, 5, PURCHASE), (article, 3, RETURN)
    assert article in recommend(fitted, shopper(fitted, bought)).article
    assert article not in recommend(fitted, shopper(fitted, bought, returned), k=500).article
    assert article in recommend(fitted, shopper(fitted, bought, returned, (article, 1, PURCHASE))).article


def test_articles_that_never_sold_fade_unless_they_are_new(fitted):
    data = fitted.fold.past
    unviewed = data.later(replace(data.shop, sales=data.shop.sales.filter(pl.col("visitor") < 0)), data.embeddings)
    catalogue, market = data.catalogue, unviewed.market(data.shop.now, None)
    unsold = ~np.isin(
        np.arange(catalogue.size), fitted.fold.past.shop.sales.filter(kind=PURCHASE)["article"].to_numpy()
    )
    age = market.now - catalogue.launched
    new, old = np.flatnonzero(unsold & (age >= 0) & (age <= 7)), np.flatnonzero(unsold & (age > 70))
    assert len(new) and np.isin(new, market.selling).all() and (market.freshness[new] == 1).all()
    assert len(old) and not np.isin(old, market.selling).any() and (market.freshness[old] < 0.25).all()


@given(
    k=st.integers(1, 500), share=st.floats(0, 1), seed=st.integers(0, 299), diversity=st.sampled_from([0.0, 0.4, 1.0])
)
def test_lists_are_full_and_free_of_repeats_and_of_what_is_barred(fitted, k, share, seed, diversity):
    catalogue = fitted.state.catalogue
    allowed = np.random.default_rng(seed).random(catalogue.size) < share
    customer = fitted.fold.past.everyone.before(fitted.fold.days.start, np.array([seed]))
    customer = customer._replace(histories=customer.histories.purchases())
    found = recommend(fitted, customer, k, allowed)
    articles, scores = found.article[found.article >= 0], found.score[found.article >= 0]
    chosen, gains = select(articles, scores, k, diversity, catalogue.look, catalogue.product, ANY_KINDS)
    assert len(set(articles[chosen])) == len(chosen) == min(k, allowed.sum())
    assert allowed[articles].all()
    assert (np.diff(gains) <= 0).all()


def test_nothing_after_the_cutoff_changes_a_prediction(fitted, tmp_path):
    shutil.copytree(fitted.folder, tmp_path, dirs_exist_ok=True)
    sales = pl.read_csv(tmp_path / "transactions.csv", infer_schema=False)
    is_later = pl.col("t_dat") >= str(day_of(fitted.fold.days.start))
    later = sales.filter(is_later).with_columns(pl.col("article_id").shuffle(1), price=pl.lit("1"))
    strangers = later.with_columns(customer_id="z" + pl.col("customer_id"))
    pl.concat([sales.filter(~is_later), later.gather_every(2), strangers]).write_csv(tmp_path / "transactions.csv")
    views = pl.read_csv(tmp_path / "events.csv", infer_schema=False)
    is_later = pl.col("timestamp") >= str(day_of(fitted.fold.days.start))
    later = views.filter(is_later).with_columns(pl.col("article_id").shuffle(1))
    pl.concat([views.filter(~is_later), later]).write_csv(tmp_path / "events.csv")
    shop = read_shop(tmp_path)
    other = first_fold(shop)

    def predicted(fold):
        customers = fold.past.everyone.before(fold.days.start, np.arange(300))
        return fold.model.personal(fold.state).recommend(customers, 12, np.ones(450, bool))

    assert not other.bought.equals(fitted.fold.bought)
    np.testing.assert_equal(predicted(other), predicted(fitted.fold))
    np.testing.assert_equal(other.model.networks, fitted.model.networks)
    np.testing.assert_equal(other.model.sequence, fitted.model.sequence)
    np.testing.assert_equal(other.model.blend, fitted.model.blend)


def test_a_training_cutoff_sees_only_the_days_before_it(fitted):
    data, day = fitted.fold.past, fitted.fold.days.start - 14
    earlier = data.later(data.shop.before(day), data.embeddings)
    np.testing.assert_equal(data.market(day, None), earlier.market(day, None))


@pytest.mark.parametrize(("split", "validation", "first", "last"), [
    ("kaggle", False, "2020-09-16", "2020-09-22"),
    ("rel-hm", True, "2020-09-08", "2020-09-14"),
    ("rel-hm", False, "2020-09-15", "2020-09-21"),
    ("report", False, "2020-07-23", "2020-09-22"),
])  # fmt: skip
def test_published_splits(tmp_path, split, validation, first, last):
    (tmp_path / "transactions.csv").write_text("t_dat,customer_id,article_id\n2018-09-20,a,1\n2020-09-22,a,1\n")
    (days,) = Plan(split=split, validation=validation).periods(read_shop(tmp_path))
    assert (str(day_of(days[0])), str(day_of(days[-1]))) == (first, last)
