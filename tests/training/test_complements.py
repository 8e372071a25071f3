from dataclasses import replace

import numpy as np
import pytest

from outfitter.evaluation.complements import ComplementEvaluation
from outfitter.evaluation.plan import Plan
from outfitter.sample.world import COLOUR_NAMES, partner_colour
from outfitter.training.methods import complement_lists
from outfitter_models.complements.training import fit_rating_head
from outfitter_models.data.catalogue import BOTTOM, TOP


@pytest.fixture(scope="module")
def bottoms(fitted):
    return np.flatnonzero(fitted.state.catalogue.slot == BOTTOM)


def tops_for(fitted, bottoms, method="outfitter", k=3, diversity=0, model=None, state=None):
    allowed = np.ones(fitted.shop.articles.height, bool)
    return complement_lists(model or fitted.model, state or fitted.state, bottoms, TOP, allowed, k, method, diversity)


@pytest.mark.parametrize(
    ("method", "low", "high"),
    [("outfitter", 0.6, 1), ("craft", 0.6, 1), ("nn-source", 0.3, 1), ("random", 0.05, 0.2), ("incompatible", 0, 0.05)],
)
def test_methods_find_the_planted_colour_rule_within_the_audience(fitted, bottoms, method, low, high):
    colour = np.array([COLOUR_NAMES.index(name) for name in fitted.shop.articles["colour"]])
    tops, catalogue = tops_for(fitted, bottoms, method), fitted.state.catalogue
    assert low <= np.mean(colour[tops] == partner_colour(colour[bottoms, None])) <= high
    assert (catalogue.slot[tops] == TOP).all()
    assert (catalogue.audience[tops] == catalogue.audience[bottoms, None]).all()


def test_diversity_keeps_colourways_from_crowding_the_list(fitted, bottoms):
    def products(diversity):
        lists = fitted.state.catalogue.product[tops_for(fitted, bottoms, k=6, diversity=diversity)]
        return np.mean([len(set(row)) for row in lists])

    assert products(0) < products(None) <= products(1) == 6


def test_an_article_that_stops_selling_sinks(fitted, bottoms):
    first = tops_for(fitted, bottoms, k=1)[:, 0]
    market = fitted.state.market
    stale = market._replace(freshness=np.where(np.isin(np.arange(450), first[:1]), 0, market.freshness))
    assert tops_for(fitted, bottoms[:1], k=1, state=fitted.state._replace(market=stale))[0, 0] != first[0]


def test_rated_pairs_pull_the_list_towards_what_was_liked(fitted, bottoms):
    random, catalogue = np.random.default_rng(0), fitted.state.catalogue
    liked = (fitted.shop.articles["colour"] == "red").to_numpy()
    asked, tops = random.choice(bottoms, 2000), random.choice(np.flatnonzero(catalogue.slot == TOP), 2000)
    head = fit_rating_head(fitted.model.craft, catalogue, asked, tops, liked[tops] * 1.0)
    before, after = (
        tops_for(fitted, bottoms, k=6, model=model) for model in (fitted.model, replace(fitted.model, rated=head))
    )
    assert liked[after].mean() > liked[before].mean() + 0.05


def test_later_baskets_favour_the_default_over_best_sellers(fitted):
    evaluation = ComplementEvaluation(Plan(methods=("best-sellers",)))
    evaluation.add_baskets(fitted.fold)
    ours, selling = (evaluation.results()["methods"][name] for name in ("outfitter", "best-sellers"))
    assert ours["recall@10"] > selling["recall@10"]
    assert ours["concentration"] < selling["concentration"] / 2
