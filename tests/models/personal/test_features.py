"""The ranker's features on a shop small enough to work them out by hand."""

import numpy as np
import pytest
from numpy import arcsinh, log, log1p, sqrt

from array_shops import catalogue_of, customers_of, entry, personal_of, untrained_sequence
from outfitter_models.data.history import CART, RETURN, VIEW
from outfitter_models.market.sales import SALES_FEATURES
from outfitter_models.personal.signals import feature_names
from outfitter_models.sequence.model import SCALE

# The first two are colours of one product. Nobody has bought the last.
RED, BLUE, SKIRT, UNSOLD = range(4)
CATALOGUE = catalogue_of([0, 0, 2, 3], [1, 2, 1, 2], [[1, 0], [0.6, 0.8], [0, 1], [0.8, 0.6]], price=50)
REGULAR = [entry(RED, 15, price=20), entry(RED, 8, price=10, quantity=2, channel=1), entry(BLUE, 8, price=10)]
NEWCOMER = [entry(SKIRT, 1, price=40, channel=1), entry(SKIRT, 1, RETURN)]
TOO_LATE = [entry(UNSOLD, 0, price=5)]


@pytest.fixture(scope="module")
def personal():
    return personal_of(CATALOGUE, customers_of(REGULAR, NEWCOMER, TOO_LATE, segments=[1, 2, 0]))


def shares(half_life, by_basket=False):
    """Each article's sales in 10,000. They were 15, 8, 8 and 1 days ago; the return is part of the last basket."""
    weights = 0.5 ** (np.array([14, 7, 7, 0]) / half_life) / ([1, 2, 2, 2] if by_basket else 1)
    return 1e4 * np.array([weights[0] + weights[1], weights[2], weights[3], 0]) / weights.sum()


def shrunk(sums, counts, prior):
    """RED's mean. Each argument has RED's total, its product's and the shop's."""
    in_product = (sums[1] + prior * sums[2] / counts[2]) / (counts[1] + prior)
    return (sums[0] + prior * in_product) / (counts[0] + prior)


WEEKLY, MONTHLY, LASTING = shares(7), shares(28), shares(180)
PRICE_OF_RED = (log(20) / 4 + log(10) / 2) / (3 / 4)
# After RED's first sale its buyer came back for it and for BLUE, so half of that visit counts as each.
SALES = {
    "sales_today": {SKIRT: log1p(shares(0.5)[SKIRT])},
    "sales_2d": {RED: log1p(shares(2)[RED])},
    "sales_7d": {RED: log1p(1e4 * 3 / 9), BLUE: log1p(1e4 * 2 / 9), SKIRT: log1p(1e4 * 4 / 9), UNSOLD: 0},
    "sales_28d": {BLUE: log1p(MONTHLY[BLUE])},
    "sales_180d": {RED: log1p(LASTING[RED])},
    "sales_last_week": {RED: 0, SKIRT: log1p(1e4), UNSOLD: 0},
    "baskets_today": {BLUE: log1p(shares(0.5, True)[BLUE])},
    "baskets_2d": {RED: log1p(shares(2, True)[RED])},
    "baskets_7d": {RED: log1p(4000), BLUE: log1p(2000), SKIRT: log1p(4000)},
    "baskets_28d": {RED: log1p(shares(28, True)[RED])},
    "first_baskets_2d": {RED: log1p(1e4 / 65), BLUE: 0},
    "product_sales_2d": {BLUE: log1p(shares(2)[:2].sum())},
    "product_sales_28d": {RED: log1p(MONTHLY[:2].sum())},
    "share_of_product": {RED: 0.6, BLUE: 0.4, SKIRT: 1, UNSOLD: 0},
    "look_alike_sales": {RED: log1p(WEEKLY[SKIRT] / 2), UNSOLD: log1p(1e4 / 3)},
    "trend": {SKIRT: log((shares(2)[SKIRT] + 1) / (MONTHLY[SKIRT] + 1)), UNSOLD: 0},
    "in_season": {UNSOLD: log((2 / 9 + 1e-3) / (LASTING[BLUE] / 1e4 + 1e-3))},
    "days_on_sale": {RED: log(16), BLUE: log(9), UNSOLD: 0},
    "days_unsold": {RED: log(9), SKIRT: log(2), UNSOLD: log(2001)},
    "product_days_on_sale": {BLUE: log(16)},
    "product_days_unsold": {BLUE: log(9)},
    "colourways": {RED: log(3), SKIRT: log(2), UNSOLD: 0},
    "price": {RED: PRICE_OF_RED, SKIRT: log(40), UNSOLD: log(50)},
    "discount": {RED: PRICE_OF_RED - shrunk([log(200), log(2000), log(80_000)], [2, 3, 4], 1e-3), UNSOLD: 0},
    "channel": {RED: shrunk([1, 1, 2], [2, 3, 4], 2), UNSOLD: 0.5},
    "buyer_segment": {RED: shrunk([2, 3, 5], [2, 3, 4], 2), UNSOLD: 1.25},
    "repeat_rate": {RED: shrunk([1, 1, 1], [2, 3, 4], 10)},
    "return_rate": {RED: shrunk([0, 0, 1], [2, 3, 4], 10), UNSOLD: 0.25},
    "usual_quantity": {RED: shrunk([log(2)] * 3, [2, 3, 4], 5)},
    "reorder_rate": {RED: log(0.5001)},
    "recolour_rate": {RED: log(0.5001)},
    "kind_reorder_rate": {RED: 0, BLUE: 0},
    "kind_recolour_rate": {RED: 0, BLUE: 0},
    "id_newness": {RED: MONTHLY[RED] / 1e4, SKIRT: 1, UNSOLD: 1},
    "colourway_newness": {BLUE: arcsinh(LASTING[RED] / LASTING[:2].sum()), SKIRT: 0, UNSOLD: 0},
    "colourway_neighbour_sales": {RED: log1p(MONTHLY[BLUE] / 2), BLUE: log1p(MONTHLY[RED]), SKIRT: 0},
}


@pytest.mark.parametrize("name", SALES)
def test_sales_features(personal, name):
    found = personal.market.features[list(SALES[name]), SALES_FEATURES.index(name)]
    assert found == pytest.approx(list(SALES[name].values()), abs=1e-4)


def sales_feature(name, catalogue, *histories):
    return personal_of(catalogue, customers_of(*histories)).market.features[:, SALES_FEATURES.index(name)]


def test_reordering_and_taking_another_colour_are_told_apart():
    histories = [entry(RED, 9), entry(BLUE, 2)], *[[entry(SKIRT, 9), entry(SKIRT, 2)]] * 3
    catalogue = CATALOGUE._replace(attributes=np.int32([[1], [1], [2], [2]]))
    rate = {name: sales_feature(name, catalogue, *histories) for name in SALES if name.endswith("_rate")}
    assert rate["reorder_rate"][RED] == pytest.approx(log(shrunk([0, 0, 3], [1, 1, 4], 20) + 1e-4))
    assert rate["recolour_rate"][RED] == pytest.approx(log(shrunk([1, 1, 1], [1, 1, 4], 20) + 1e-4))
    assert rate["kind_reorder_rate"][UNSOLD] == pytest.approx(log((1 + 5 / 3) / (3 / 4 + 5 / 3)))
    assert rate["kind_recolour_rate"][BLUE] == pytest.approx(log((1 + 5) / (1 / 4 + 5)))


def test_a_sale_is_shared_among_the_150_ids_on_either_side():
    catalogue = catalogue_of(range(602), [1] * 602, np.zeros((602, 2)))
    found = sales_feature("id_neighbour_sales", catalogue, [entry(300, 1)])
    assert found[[149, 150, 450, 451]] == pytest.approx(log([0.01, 2.01, 2.01, 0.01]))


# The regular's purchases weigh 7/22, 7/15 and 7/15, and a view of yesterday half of 7/8.
OLD, RECENT, VIEWED = 7 / 22, 7 / 15, 7 / 16
LIKING = sqrt([OLD, RECENT, RECENT, VIEWED]) / sqrt([OLD, RECENT, RECENT, VIEWED]).sum()
TASTE = LIKING @ CATALOGUE.look[[RED, RED, BLUE, SKIRT]]
CUSTOMER = {
    "bought_recency": {RED: 1 / 3, SKIRT: 0},
    "bought_visit": {RED: 1 / 2, UNSOLD: 0},
    "times_bought": {RED: log(3), BLUE: log(2), SKIRT: 0},
    "share_of_visits": {RED: 2 / 4, BLUE: 1 / 3},
    "overdue": {RED: log1p(8 / 7), BLUE: 0},
    "quantity_bought": {RED: log(3), BLUE: log(2)},
    "price_since_bought": {RED: PRICE_OF_RED - log(10), BLUE: 0},
    "channel_bought": {RED: 2, BLUE: 1, SKIRT: 0},
    "basket_size": {RED: log(3)},
    "browsed_recency": {SKIRT: 1 / sqrt(2), RED: 0},
    "product_recency": {BLUE: 1 / 3, SKIRT: 1 / sqrt(2), UNSOLD: 0},
    "product_visit": {BLUE: 1 / 2, SKIRT: 1},
    "product_times": {RED: log(2), BLUE: log(3)},
    "taste": {RED: TASTE[0], SKIRT: TASTE[1]},
    "closest_look": {RED: 0.6, UNSOLD: 0.96},
    "closest_recent_look": {UNSOLD: 0.96**3 * RECENT},
    "shared_attributes": {RED: sqrt(VIEWED), BLUE: 0, UNSOLD: sqrt(RECENT)},
    "audience_share": {UNSOLD: 1},
    "affinity": {UNSOLD: log(3 / 7 + 4 / 7 * LIKING[2] / (LASTING[BLUE] / 1e4 + 0.003))},
    "price_gap": {UNSOLD: log(50) - log(2000) / 3},
    "channel_gap": {UNSOLD: 1 / 2 - 1 / 3},
    "segment_gap": {UNSOLD: 0.25},
    "segment_lift": {RED: log((3 / 4 + 1) / (3 / 4 * 5 / 9 + 1)), SKIRT: log(1 / (5 / 9 + 1))},
    "purchases": {UNSOLD: log(4)},
    "visits": {UNSOLD: log(3)},
    "days_away": {UNSOLD: log(9)},
    "repeat_share": {UNSOLD: 1 / 8},
    "colourway_share": {UNSOLD: 1 / 8},
    "usual_channel": {UNSOLD: 1 / 3},
    "bargain_share": {UNSOLD: 1 / 6},
    "repurchase_score": {RED: sqrt(OLD + RECENT), SKIRT: sqrt(VIEWED), UNSOLD: 0},
    "colourway_score": {RED: sqrt(RECENT * (0.5 + log1p(MONTHLY[RED]))), SKIRT: 0},
    "craft_score": {BLUE: sqrt(OLD + RECENT), UNSOLD: sqrt(VIEWED), RED: 0},
    "look-alike_score": {SKIRT: sqrt(RECENT * 0.8**3 * 1.2)},
    "likes_level": {UNSOLD: sqrt(LIKING[2]), SKIRT: sqrt(1 - LIKING[2])},
    "price": {UNSOLD: log(50)},
    "customer.price": {UNSOLD: 10},
}


def features_for(personal, history):
    found = personal.candidates(customers_of(history, segments=[1]), 0, np.ones(4, bool), np.arange(4, dtype=np.int32))
    return dict(zip(feature_names(["level"], [], ["price"], []), found.features, strict=True))


@pytest.mark.parametrize("name", CUSTOMER)
def test_customer_features(personal, name):
    found = features_for(personal, [*REGULAR, entry(SKIRT, 1, VIEW)])[name][list(CUSTOMER[name])]
    assert found == pytest.approx(list(CUSTOMER[name].values()), abs=1e-4)


def browsed(days_ago, *steps):
    return [entry(article, days_ago, kind, time=10_000 + 60 * turn) for turn, (article, kind) in enumerate(steps)]


def test_each_person_counts_once_in_an_articles_views():
    keen, other = browsed(1, *[(RED, VIEW)] * 5, (RED, CART), (BLUE, VIEW)), browsed(3, (RED, VIEW))
    expected = {
        "people_2d": [log1p(1.5), log(2)],
        "viewers": [log(3), log(2)],
        "days_seen": [log(4), log(2)],
        "view_again_rate": [(1 + 10 / 3) / 12, 10 / 3 / 11],
        "cart_rate": [(1 + 10 / 3) / 12, 10 / 3 / 11],
        "exit_rate": [(1 + 20 / 3) / 12, (1 + 20 / 3) / 11],
    }
    for name, values in expected.items():
        assert sales_feature(name, CATALOGUE, keen, other)[[RED, BLUE]] == pytest.approx(values), name


def test_features_of_a_visit():
    personal = personal_of(CATALOGUE, customers_of(REGULAR), untrained_sequence(CATALOGUE))
    visit = browsed(0, (RED, VIEW), (SKIRT, CART), (BLUE, VIEW), (RED, VIEW))
    found, mean = features_for(personal, visit), CATALOGUE.look[[RED, SKIRT, BLUE, RED]].mean(axis=0)
    expected = {
        "visit_recency": [1, 1 / sqrt(2), 1 / sqrt(3), 0],
        "visit_last": [1, 0, 0, 0],
        "visit_share": [1 / 2, 1 / 4, 1 / 4, 0],
        "visit_carted": [0, 0, 1, 0],
        "visit_repeats": [1 / 4] * 4,
        "sequence_score": SCALE * CATALOGUE.look @ mean / np.linalg.norm(mean),
        "sequence_last": [1, 0.6, 0, 0.8],
        "sequence_closest": [1, 1, 1, 0.96],
    }
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, abs=1e-4), name
    assert not features_for(personal, browsed(1, (RED, VIEW)))["visit_recency"].any()


def test_every_feature_has_its_own_name_and_a_value_for_a_stranger(personal):
    features = features_for(personal, [])
    assert len(features) == len(feature_names(["level"], [], ["price"], []))
    assert np.isfinite(list(features.values())).all()
