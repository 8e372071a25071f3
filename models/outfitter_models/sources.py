"""Candidate sources: a few hundred articles that one customer might buy next."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, compiled
from outfitter_models.catalogue import LINKS, Catalogue
from outfitter_models.history import PURCHASE, RETURN, returned_articles
from outfitter_models.market import LOOK_ALIKE, SEGMENT_BEST, Market
from outfitter_models.sales import SALES_7D, SALES_28D

# How many candidates each source gives. The four after the first two are the market's link kinds, in order.
QUOTAS = {
    "repurchase": 80,
    "colourway": 40,
    "also-bought": 25,
    "related": 15,
    "craft": 8,
    "look-alike": 12,
    "taste": 40,
    "segment": 15,
    "best-seller": 50,
}
SOURCES = tuple(QUOTAS)
SOURCE_COUNT = len(SOURCES)
REPURCHASE, COLOURWAY, FIRST_LINK, TASTE, SEGMENT, BEST_SELLER = map(
    SOURCES.index, ("repurchase", "colourway", "also-bought", "taste", "segment", "best-seller")
)
DEFAULT_QUOTAS = np.array(list(QUOTAS.values()))

SEEDS = 30
COLOURWAYS = 12
BROWSING_WEIGHT = 0.5
TASTE_WEIGHT = 6.0


class Request(NamedTuple):
    """Either at least `k` articles that are `allowed`, or, when there are any, exactly those `given`."""

    k: int
    allowed: Array
    given: Array
    quotas: Array


class Pool(NamedTuple):
    """Every article that a source has met for the current customer. Place 0 stands for all others."""

    place: Array  # By article.
    article: Array
    score: Array  # (sources, places)
    cause: Array  # (sources, places): the first history entry that led to the article, or -1.
    chosen_by: Array  # One bit for each source.
    barred: Array
    used: Array  # How many places are, as its one element.


@compiled
def new_pool(articles: int, longest_history: int, request: Request) -> Pool:
    size = (
        longest_history + SEEDS * (4 * LINKS + COLOURWAYS) + request.quotas.sum() + request.k + len(request.given) + 1
    )
    pool = Pool(
        np.zeros(articles, np.int32),
        np.empty(size, np.int32),
        np.empty((SOURCE_COUNT, size), np.float32),
        np.empty((SOURCE_COUNT, size), np.int32),
        np.empty(size, np.int16),
        np.empty(size, np.bool_),
        np.ones(1, np.int64),
    )
    pool.score[:, 0] = 0
    return pool


@compiled
def entry_weights(history: Array, now: int) -> Array:
    """How much each entry says about what the customer wants now. Entries from after `now` count as today's."""
    weights = np.zeros(len(history), np.float32)
    for i, entry in enumerate(history):
        if entry.kind != RETURN:
            weights[i] = (1 if entry.kind == PURCHASE else BROWSING_WEIGHT) / (1 + max(now - entry.day, 0) / 7)
    return weights


@compiled
def taste_of(history: Array, weights: Array, look: Array) -> Array:
    """The customer's average look. It is shorter the more their purchases differ."""
    taste, total = np.zeros(look.shape[1], np.float32), np.float32(1e-6)
    for i in range(max(len(history) - 4 * SEEDS, 0), len(history)):
        weight = np.sqrt(weights[i])
        total += weight
        for axis in range(len(taste)):
            taste[axis] += weight * look[history[i].article, axis]
    return np.asarray(taste / total)


@compiled
def retrieve(
    pool: Pool, history: Array, weights: Array, taste: Array, segment: int, catalogue: Catalogue, market: Market,
    request: Request,
) -> Array:  # fmt: skip
    """Refill the pool for one customer, and return the places of their candidates."""
    pool.place[pool.article[1 : pool.used[0]]] = 0
    pool.used[0] = 1
    _meet_history(pool, history, weights, request.allowed)
    _follow_links(pool, history, weights, catalogue.product, market, request.allowed)
    for source in range(TASTE):
        scores = pool.score[source, : pool.used[0]].copy()
        for place in range(len(scores)):
            if scores[place] <= 0 or pool.barred[place]:
                scores[place] = -np.inf
        for place in best(scores, request.quotas[source]):
            pool.chosen_by[place] |= 1 << source
    if len(request.given):
        return np.array([_place(pool, article, request.allowed) for article in request.given])

    if taste.any():
        appeal = np.empty(len(market.selling), np.float32)
        for i, article in enumerate(market.selling):
            closeness = np.float32(0)
            for axis in range(len(taste)):
                closeness += market.selling_look[i, axis] * taste[axis]
            appeal[i] = TASTE_WEIGHT * closeness + market.features[article, SALES_7D]
            if not request.allowed[article]:
                appeal[i] = -np.inf
        _choose(
            pool, TASTE, market.selling[best(appeal, request.quotas[TASTE])], request.quotas[TASTE], request.allowed
        )
    if 0 < segment < len(market.segment_best):
        _choose(pool, SEGMENT, market.segment_best[segment, :SEGMENT_BEST], request.quotas[SEGMENT], request.allowed)
    _choose(pool, BEST_SELLER, market.by_sales, max(request.quotas[BEST_SELLER], request.k), request.allowed)
    return np.flatnonzero(pool.chosen_by[1 : pool.used[0]]) + 1


@compiled
def _meet_history(pool: Pool, history: Array, weights: Array, allowed: Array) -> None:
    for i in range(len(history) - 1, -1, -1):
        _credit(pool, REPURCHASE, _place(pool, history[i].article, allowed), weights[i], i)
    for article in returned_articles(history):
        pool.barred[pool.place[article]] = True


@compiled
def _follow_links(pool: Pool, history: Array, weights: Array, product: Array, market: Market, allowed: Array) -> None:
    for i in range(len(history) - 1, max(len(history) - SEEDS, 0) - 1, -1):
        seed = history[i].article
        if weights[i] == 0:
            continue
        start, end = market.colourway_offsets[product[seed]], market.colourway_offsets[product[seed] + 1]
        for article in market.colourways[start : min(end, start + COLOURWAYS)]:
            if article != seed:
                appeal = 0.5 + market.features[article, SALES_28D]
                _credit(pool, COLOURWAY, _place(pool, article, allowed), weights[i] * appeal, i)
        for kind in range(len(market.links)):
            for rank in range(LINKS):
                article, strength = market.links[kind, seed, rank], market.link_scores[kind, seed, rank]
                if article < 0:
                    break
                if kind == LOOK_ALIKE:
                    strength = strength**3 * (0.2 + market.freshness[article])
                _credit(pool, FIRST_LINK + kind, _place(pool, article, allowed), weights[i] * strength, i)


@compiled
def _choose(pool: Pool, source: int, articles: Array, quota: int, allowed: Array) -> None:
    """Take the first `quota` of `articles` that may be offered."""
    for article in articles:
        if quota == 0 or article < 0:
            break
        if allowed[article]:
            place = _place(pool, article, allowed)
            if not pool.barred[place]:
                pool.chosen_by[place] |= 1 << source
                quota -= 1


@compiled
def _place(pool: Pool, article: int, allowed: Array) -> int:
    place: int = pool.place[article]
    if place == 0:
        place = pool.place[article] = pool.used[0]
        pool.used[0] += 1
        pool.article[place], pool.chosen_by[place], pool.barred[place] = article, 0, not allowed[article]
        for source in range(SOURCE_COUNT):
            pool.score[source, place], pool.cause[source, place] = 0, -1
    return place


@compiled
def _credit(pool: Pool, source: int, place: int, score: float, entry: int) -> None:
    pool.score[source, place] += score
    if pool.cause[source, place] < 0:
        pool.cause[source, place] = entry
