"""What a customer will buy next: retrieve, rank, and keep the best."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, spans
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.history import Customers
from outfitter_models.market.state import Market
from outfitter_models.personal.retrieval import Request
from outfitter_models.personal.signals import Candidates, candidates_for
from outfitter_models.personal.sources import DEFAULT_QUOTAS
from outfitter_models.ranking.ranker import Ranker
from outfitter_models.ranking.selection import ANY_KINDS, select

BATCH = 32
PREFERENCE_WEIGHT = 0.7
NONE_GIVEN = np.zeros(0, np.int32)


class Lists(NamedTuple):
    """Each is (customers, k), best first and padded with article -1. See `Candidates` for the last two."""

    article: Array
    score: Array
    sources: Array
    cause: Array

    @classmethod
    def empty(cls, customers: int, k: int) -> "Lists":
        shape = (customers, k)
        return cls(
            np.full(shape, -1, np.int32),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int64),
            np.zeros(shape, np.int32),
        )


class Personal(NamedTuple):
    catalogue: Catalogue
    market: Market
    ranker: Ranker
    quotas: Array = DEFAULT_QUOTAS

    def candidates(self, customers: Customers, k: int, allowed: Array, given: Array = NONE_GIVEN) -> Candidates:
        return candidates_for(customers, self.catalogue, self.market, Request(k, allowed, given, self.quotas))

    def recommend(
        self, customers: Customers, k: int, allowed: Array, keep: int | None = None, kinds: Array = ANY_KINDS
    ) -> Lists:
        """Lists of `k` if so many are allowed. With `keep`, up to that many of the candidates that `k` draws.

        With the articles' `kinds`, no one type fills a list.
        """
        lists = Lists.empty(customers.histories.customers, keep or k)

        def fill(span: slice) -> None:
            found = self.candidates(customers.part(span), k, allowed)
            scores = self.ranker.score(found.features, found.offsets[-1])
            _keep_best(found, scores, self.catalogue, kinds, Lists(*(values[span] for values in lists)))

        batches = list(spans(len(lists.article), BATCH))
        if len(batches) == 1:
            fill(batches[0])
        else:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(fill, batches))
        return lists

    def scores(self, customers: Customers, articles: Array) -> Array:
        """Shape (customers, articles)."""
        count = customers.histories.customers
        if not len(articles):
            return np.zeros((count, 0), np.float32)
        found = self.candidates(customers, 0, np.ones(self.catalogue.size, bool), articles.astype(np.int32))
        return self.ranker.score(found.features).reshape(count, len(articles))

    def preference(self, customer: Customers, articles: Array) -> Array:
        """What to add to other log-odds to suit one customer: how much more they like each article than a stranger."""
        offsets = customer.histories.offsets
        histories = customer.histories._replace(offsets=np.append(offsets, offsets[-1]))
        both = Customers(
            histories, np.vstack([customer.traits, 0 * customer.traits]), np.append(customer.segment, np.int32(0))
        )
        own, stranger = self.scores(both, articles)
        return np.asarray(PREFERENCE_WEIGHT * (own - stranger))


@compiled
def _keep_best(found: Candidates, scores: Array, catalogue: Catalogue, kinds: Array, lists: Lists) -> None:
    for customer in range(len(lists.article)):
        start, end, k = found.offsets[customer], found.offsets[customer + 1], lists.article.shape[1]
        chosen, gains = select(
            found.article[start:end], scores[start:end], k, 0.0, catalogue.look, catalogue.product, kinds
        )
        for rank, i in enumerate(start + chosen):
            lists.article[customer, rank], lists.score[customer, rank] = found.article[i], gains[rank]
            lists.sources[customer, rank], lists.cause[customer, rank] = found.sources[i], found.cause[i]
