"""Who will buy an article: shortlist customers by what they chose before, then ask the personal model."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from outfitter_models.arrays import Array, best
from outfitter_models.history import Customers, Histories, returned_articles
from outfitter_models.personal import Personal
from outfitter_models.sources import entry_weights

SHORTLIST, KINDRED, RIVALS = 200, 500, 50
OWN_BUYER_WEIGHT, ACTIVITY_WEIGHT = 20, 1e-4


class Buyers(NamedTuple):
    choices: sparse.csc_array  # (customers, articles): how often and how lately each chose each.
    activity: Array

    @classmethod
    def of(cls, batches: Iterable[Histories], personal: Personal) -> "Buyers":
        parts = [_choices(histories, personal) for histories in chain([Histories.joined([])], batches)]
        choices = sparse.vstack(parts).tocsc()
        return cls(choices, choices.sum(axis=1))

    def shortlist(self, personal: Personal, article: int, k: int) -> Array:
        """Candidates for an audience of `k`: those who chose the article or its kin, and then the most active."""
        catalogue, links = personal.catalogue, personal.market.links
        kinship = np.maximum(catalogue.look @ catalogue.look[article], 0) ** 4
        kinship += (links == article).any(axis=(0, 2)) | (catalogue.product == catalogue.product[article])
        kinship[article] += OWN_BUYER_WEIGHT
        kin = best(kinship, KINDRED)
        return best(self.choices[:, kin] @ kinship[kin] + ACTIVITY_WEIGHT * self.activity, SHORTLIST + 2 * k)


def demand(personal: Personal, customers: Customers, article: int) -> Array:
    """How much each customer buys, times the article's share of it. Minus infinity for those who returned it."""
    own = personal.scores(customers, np.array([article]))[:, 0]
    rivals = personal.recommend(customers, 1, np.arange(personal.catalogue.size) != article, keep=RIVALS)
    total = logsumexp(np.column_stack([own, np.where(rivals.article >= 0, rivals.score, -np.inf)]), axis=1)
    returned = [article in returned_articles(customers.histories.of_customer(i)) for i in range(len(own))]
    return np.where(returned, -np.inf, np.exp(own - total) * _choices(customers.histories, personal).sum(axis=1))


def _choices(histories: Histories, personal: Personal) -> sparse.csr_array:
    weights = entry_weights(histories.entries, personal.market.now)
    shape = histories.customers, personal.catalogue.size
    return sparse.csr_array((weights, (histories.owners(), histories.entries["article"])), shape)
