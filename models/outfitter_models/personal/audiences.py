"""Who will buy an article: shortlist customers by what they chose before, then ask the personal model."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from outfitter_models.arrays import Array, best
from outfitter_models.data.history import PURCHASE, Customers, Histories, returned_articles
from outfitter_models.personal.interests import entry_weights
from outfitter_models.personal.model import Personal

SHORTLIST, SIMILAR_ARTICLES, ALTERNATIVES = 200, 500, 50
OWN_BUYER_WEIGHT, ACTIVITY_WEIGHT = 20, 1e-4


class Buyers(NamedTuple):
    """The matrices are (customers, articles), and say how often and how lately."""

    bought: sparse.csc_array
    browsed: sparse.csc_array
    activity: Array

    @classmethod
    def of(cls, batches: Iterable[Histories], personal: Personal) -> "Buyers":
        parts = [_choices(histories, personal) for histories in chain([Histories.joined([])], batches)]
        bought, browsed = (sparse.vstack(kind).tocsc() for kind in zip(*parts, strict=True))
        return cls(bought, browsed, bought.sum(axis=1) + browsed.sum(axis=1))

    def shortlist(self, personal: Personal, article: int, k: int, exclude_purchased: bool = False) -> Array:
        """Candidates for an audience of `k`: those who chose the article or one like it, and then the most active."""
        catalogue, links = personal.catalogue, personal.market.links
        similarity = np.maximum(catalogue.look @ catalogue.look[article], 0) ** 4
        similarity += (links == article).any(axis=(0, 2)) | (catalogue.product == catalogue.product[article])
        similarity[article] += OWN_BUYER_WEIGHT
        similar = best(similarity, SIMILAR_ARTICLES)
        interest = (self.bought[:, similar] + self.browsed[:, similar]) @ similarity[
            similar
        ] + ACTIVITY_WEIGHT * self.activity
        if exclude_purchased:
            interest[self.bought[:, article].nonzero()] = -np.inf
        return best(interest, SHORTLIST + 2 * k)


def demand(personal: Personal, customers: Customers, article: int, exclude_purchased: bool = False) -> Array:
    """How much each customer buys, times the article's share of it. Minus infinity for those not to be told of it."""
    own = personal.scores(customers, np.array([article]))[:, 0]
    alternatives = personal.recommend(customers, 1, np.arange(personal.catalogue.size) != article, keep=ALTERNATIVES)
    total = logsumexp(np.column_stack([own, np.where(alternatives.article >= 0, alternatives.score, -np.inf)]), axis=1)
    bought, browsed = _choices(customers.histories, personal)
    expected = np.exp(own - total) * (bought + browsed).sum(axis=1)
    if exclude_purchased:
        expected[bought[:, article].nonzero()] = -np.inf
    returned = [article in returned_articles(customers.histories.of_customer(i)) for i in range(len(own))]
    return np.where(returned, -np.inf, expected)


def _choices(histories: Histories, personal: Personal) -> list[sparse.csr_array]:
    """What was bought, and what was browsed."""
    weights, owners = entry_weights(histories.entries, personal.market.now), histories.owners()
    articles, bought = histories.entries["article"], histories.entries["kind"] == PURCHASE
    shape = histories.customers, personal.catalogue.size
    return [sparse.csr_array((weights[kept], (owners[kept], articles[kept])), shape) for kept in (bought, ~bought)]
