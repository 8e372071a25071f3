"""The ranker's features of a candidate and the order of a customer's last steps."""

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.history import CART, PURCHASE, RETURN, VIEW
from outfitter_models.market.state import Market
from outfitter_models.personal.features import feature, fills_features
from outfitter_models.personal.interests import Interests
from outfitter_models.sequence.model import SCALE, context_of, dot

VISIT_ENTRIES, COMPARED = 50, 8

VISIT_RECENCY = feature("visit_recency")
VISIT_LAST = feature("visit_last")
VISIT_FIRST = feature("visit_first")
VISIT_TIMES = feature("visit_times")
VISIT_SHARE = feature("visit_share")
VISIT_CARTED = feature("visit_carted")
VISIT_BOUGHT = feature("visit_bought")
VISIT_LENGTH = feature("visit_length")
VISIT_REPEATS = feature("visit_repeats")
VISIT_JUST_REPEATED = feature("visit_just_repeated")


@fills_features
def _visit(rows: Array, articles: Array, customer: Interests, catalogue: Catalogue, market: Market) -> None:
    """What the customer has done with each article in the present visit, and how the visit is going."""
    visit = customer.history[max(customer.visit, len(customer.history) - VISIT_ENTRIES) :]
    if not len(visit):
        return
    seen = visit["article"].copy()
    for row, article in enumerate(articles):
        times = 0
        for i in range(len(seen)):
            times += seen[i] == article
        for i in range(len(seen) if times else 0):
            if seen[i] == article and visit[i].kind != RETURN:
                rows[row, VISIT_RECENCY], rows[row, VISIT_LAST] = 1 / np.sqrt(len(seen) - i), i == len(seen) - 1
                rows[row, VISIT_TIMES], rows[row, VISIT_SHARE] = np.log1p(times), times / len(seen)
                rows[row, VISIT_FIRST] = seen[0] == article
                if visit[i].kind != VIEW:
                    rows[row, VISIT_CARTED], rows[row, VISIT_BOUGHT] = visit[i].kind == CART, visit[i].kind == PURCHASE
    rows[:, VISIT_LENGTH] = np.log1p(len(seen))
    rows[:, VISIT_REPEATS] = 1 - len(np.unique(seen)) / len(seen)
    rows[:, VISIT_JUST_REPEATED] = np.sum(seen == seen[-1]) > 1


# A build may leave the model out, and then these too.
SEQUENCE_FEATURES = ("sequence_score", "sequence_last", "sequence_closest", "sequence_mean")
SCORE, LIKE_LAST, CLOSEST, MEAN = map(feature, SEQUENCE_FEATURES)


@fills_features
def _sequence(rows: Array, articles: Array, customer: Interests, catalogue: Catalogue, market: Market) -> None:
    """The sequence model's score, and how near each article lies to the latest ones among the model's vectors."""
    if not customer.intent.any():
        return
    vectors = market.sequence.vectors
    latest = vectors[customer.history["article"][context_of(customer.history)[:COMPARED]]]
    for row, article in enumerate(articles):
        vector = vectors[article]
        rows[row, SCORE], rows[row, LIKE_LAST] = SCALE * dot(vector, customer.intent), dot(vector, latest[0])
        closest = total = np.float32(0)
        for i in range(len(latest)):
            likeness = dot(vector, latest[i])
            closest, total = max(closest, likeness), total + likeness
        rows[row, CLOSEST], rows[row, MEAN] = closest, total / len(latest)
