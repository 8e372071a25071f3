"""Running the sources for one customer, and holding each to its quota."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, compiled, switch
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.history import returned_articles
from outfitter_models.market.state import Market
from outfitter_models.personal.interests import Interests
from outfitter_models.personal.pool import Pool, Seed, place_of, proposal_dtype
from outfitter_models.personal.sources import LINK_TABLES, LISTED, SEEDED, SOURCES

# The sources' records, in the forms that compiled code can read.
_PROPOSAL = proposal_dtype(len(SOURCES))
_SEEDED, _LISTED = np.array(list(SEEDED)), np.array(list(LISTED))
_SEEDS = np.array([SEEDED[number].seeds if number in SEEDED else 0 for number in range(len(SOURCES))])
_FILLS = np.array([number in LISTED and LISTED[number].fills for number in range(len(SOURCES))])
_LINK_TABLE = np.array([LINK_TABLES.index(source.name) if source.name in LINK_TABLES else -1 for source in SOURCES])
_run_seeded = switch({number: source.code for number, source in SEEDED.items()})
_run_listed = switch({number: source.code for number, source in LISTED.items()})


class Request(NamedTuple):
    """Either at least `k` articles that are `allowed`, or, when there are any, exactly those `given`."""

    k: int
    allowed: Array
    given: Array
    quotas: Array


@compiled
def quotas_for(request: Request) -> Array:
    """The most candidates that each source may give."""
    quotas = request.quotas.copy()
    for source in range(len(quotas)):
        if quotas[source] and _FILLS[source]:
            quotas[source] = max(quotas[source], request.k)
    return quotas


@compiled
def new_pool(articles: int, allowed: Array) -> Pool:
    # Only the places that are used are ever touched, so the size costs nothing.
    pool = Pool(np.zeros(articles, np.int32), np.empty(articles + 1, _PROPOSAL), np.ones(1, np.int64), allowed)
    pool.proposals[0].score[:] = 0
    return pool


@compiled
def retrieve(
    pool: Pool, customer: Interests, catalogue: Catalogue, market: Market, quotas: Array, given: Array
) -> Array:
    """Refill the pool for one customer, and return the places of their candidates."""
    _start_from(pool, customer.history)
    _expand_seeds(pool, customer, catalogue, market, quotas)
    for source in _SEEDED:
        _choose_highest(pool, source, int(quotas[source]))
    if len(given):
        return np.array([place_of(pool, article) for article in given])
    for source in _LISTED:
        if quotas[source]:
            articles = _run_listed(source, (customer, quotas[source], pool.allowed, catalogue, market))
            _choose_first(pool, source, articles, int(quotas[source]))
    return np.flatnonzero(pool.proposals["chosen_by"][1 : pool.used[0]]) + 1


@compiled
def _start_from(pool: Pool, history: Array) -> None:
    """Forget the last customer, and bar what this one has returned."""
    for place in range(1, pool.used[0]):
        pool.place[pool.proposals[place].article] = 0
    pool.used[0] = 1
    for i in range(len(history) - 1, -1, -1):
        place_of(pool, history[i].article)
    for article in returned_articles(history):
        pool.proposals[pool.place[article]].barred = True


@compiled
def _expand_seeds(pool: Pool, customer: Interests, catalogue: Catalogue, market: Market, quotas: Array) -> None:
    history, weights, steps = customer.history, customer.weights, customer.steps
    for entry in range(len(history) - 1, -1, -1):
        for source in _SEEDED:
            if len(history) - entry <= _SEEDS[source] and weights[entry] and quotas[source]:
                seed = Seed(history[entry].article, weights[entry], entry, steps[entry], source, _LINK_TABLE[source])
                _run_seeded(source, (pool, seed, catalogue, market))


@compiled
def _choose_highest(pool: Pool, source: int, quota: int) -> None:
    scores = np.empty(pool.used[0], np.float32)
    for place in range(len(scores)):
        proposal = pool.proposals[place]
        scores[place] = -np.inf if proposal.score[source] <= 0 or proposal.barred else proposal.score[source]
    for place in best(scores, quota):
        pool.proposals[place].chosen_by |= 1 << source


@compiled
def _choose_first(pool: Pool, source: int, articles: Array, quota: int) -> None:
    """Take the first `quota` of `articles` that may be offered."""
    for article in articles:
        if quota == 0 or article < 0:
            break
        if pool.allowed[article]:
            proposal = pool.proposals[place_of(pool, article)]
            if not proposal.barred:
                proposal.chosen_by |= 1 << source
                quota -= 1
