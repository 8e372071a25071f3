"""Candidates with the ranker's features. Training, evaluation, export and serving all come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, switch
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.history import Customers, steps_back, visit_start
from outfitter_models.market.sales import SALES_FEATURES
from outfitter_models.market.state import Market
from outfitter_models.personal import customer_features, visit_features  # noqa: F401 (they register features)
from outfitter_models.personal.features import CUSTOMER_FEATURES, FILLERS
from outfitter_models.personal.interests import Interests, entry_weights, taste_of
from outfitter_models.personal.pool import Pool
from outfitter_models.personal.retrieval import Request, new_pool, quotas_for, retrieve
from outfitter_models.personal.sources import SEEDED
from outfitter_models.sequence.model import intent_of

# A customer attribute may have any name, so this keeps it apart from the other features.
TRAIT_PREFIX = "customer."

_FIRST_SCORE = len(CUSTOMER_FEATURES)
_SEEDED, _BY_PRODUCT = np.array(list(SEEDED)), np.array([source.by_product for source in SEEDED.values()])
_FILLER_COUNT, _run_filler = len(FILLERS), switch(dict(enumerate(FILLERS)))


class Candidates(NamedTuple):
    """Customer `c` has the candidates from `offsets[c]` to `offsets[c + 1]`."""

    offsets: Array
    article: Array
    sources: Array  # One bit for each of SOURCES.
    cause: Array  # The history entry behind the first of those sources, or -1.
    features: Array  # (features, candidates)


def feature_names(
    attributes: Sequence[str], own_of_articles: Sequence[str], traits: Sequence[str], own_of_customers: Sequence[str]
) -> list[str]:
    """The rows of `Candidates.features`, for a shop with these attributes and features of its own."""
    return [
        *CUSTOMER_FEATURES,
        *(f"{source.name}_score" for source in SEEDED.values()),
        *(f"likes_{name}" for name in attributes),
        *(*SALES_FEATURES, *own_of_articles),
        *(*(TRAIT_PREFIX + name for name in traits), *own_of_customers),
    ]


@compiled
def candidates_for(customers: Customers, catalogue: Catalogue, market: Market, request: Request) -> Candidates:
    offsets, entries = customers.histories
    count, quotas = len(offsets) - 1, quotas_for(request)
    room = count * (len(request.given) or quotas.sum())
    at_article = _FIRST_SCORE + len(_SEEDED) + catalogue.attributes.shape[1]
    at_traits = at_article + market.features.shape[1]
    found = Candidates(
        np.zeros(count + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
        np.empty((at_traits + customers.traits.shape[1], room), np.float32),
    )
    pool = new_pool(len(catalogue.product), request.allowed)
    for customer in range(count):
        history = entries[offsets[customer] : offsets[customer + 1]]
        weights, steps = entry_weights(history, market.now), steps_back(history)
        taste, intent = taste_of(history, weights, catalogue.look), intent_of(history, steps, market.sequence)
        visit = visit_start(history, market.now)
        interests = Interests(history, weights, taste, customers.segment[customer], steps, visit, intent)
        places = retrieve(pool, interests, catalogue, market, quotas, request.given)
        start = found.offsets[customer]
        end = found.offsets[customer + 1] = start + len(places)
        _record_sources(found, start, pool, places)
        articles = found.article[start:end]

        rows = np.zeros((len(places), at_article), np.float32)
        for filler in range(_FILLER_COUNT):
            _run_filler(filler, (rows, articles, interests, catalogue, market))
        _source_scores(rows, articles, pool, catalogue.product, market)
        for column in range(at_article):
            for i in range(len(places)):
                found.features[column, start + i] = rows[i, column]
        for i, article in enumerate(articles):
            for column in range(market.features.shape[1]):
                found.features[at_article + column, start + i] = market.features[article, column]
        for column in range(customers.traits.shape[1]):
            found.features[at_traits + column, start:end] = customers.traits[customer, column]
    return found


@compiled
def _record_sources(found: Candidates, start: int, pool: Pool, places: Array) -> None:
    for i, place in enumerate(places):
        proposal = pool.proposals[place]
        found.article[start + i], found.sources[start + i] = proposal.article, proposal.chosen_by
        found.cause[start + i] = -1
        for source in range(len(proposal.cause) - 1, -1, -1):
            if proposal.chosen_by >> source & 1:
                found.cause[start + i] = proposal.cause[source]


@compiled
def _source_scores(rows: Array, articles: Array, pool: Pool, product: Array, market: Market) -> None:
    for row, article in enumerate(articles):
        lead = market.colourways[market.colourway_offsets[product[article]]]
        for i in range(len(_SEEDED)):
            score = pool.proposals[pool.place[lead if _BY_PRODUCT[i] else article]].score[_SEEDED[i]]
            rows[row, _FIRST_SCORE + i] = np.sqrt(max(score, 0))
