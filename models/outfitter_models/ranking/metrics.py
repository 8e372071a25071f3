"""Measures of ranked lists. `lists` is (customers, k) of articles, best first, padded with -1."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, keys_of, parts_of, spans

RESAMPLES = 1000


class Truth(NamedTuple):
    """The distinct (list, article) pairs that count as hits, as sorted keys."""

    keys: Array

    @classmethod
    def of(cls, owners: Array, articles: Array) -> "Truth":
        return cls(np.unique(keys_of(owners, articles)))

    @property
    def owners(self) -> Array:
        return parts_of(self.keys)[0]

    @property
    def articles(self) -> Array:
        return parts_of(self.keys)[1]

    def holds(self, owners: Array, articles: Array) -> Array:
        keys = keys_of(owners, articles)
        return np.asarray((np.append(self.keys, -2)[np.searchsorted(self.keys, keys)] == keys) & (articles >= 0))

    def counts(self, lists: int) -> Array:
        return np.bincount(self.owners, minlength=lists)

    def hits(self, lists: Array) -> Array:
        return self.holds(np.arange(len(lists))[:, None], lists)


def average_precision(hits: Array, relevant: Array) -> Array:
    """AP@k for every k, as Kaggle defines it: the divisor is min(k, articles bought). Shape (lists, k)."""
    ranks = np.arange(1, hits.shape[1] + 1)
    return np.asarray(np.cumsum(hits * np.cumsum(hits, axis=1) / ranks, axis=1) / np.clip(relevant[:, None], 1, ranks))


def recall(hits: Array, relevant: Array) -> Array:
    return np.asarray(hits.sum(axis=1) / np.maximum(relevant, 1))


def ndcg(hits: Array, relevant: Array) -> Array:
    gains = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return np.asarray(hits @ gains / np.cumsum(gains)[np.clip(relevant, 1, len(gains)) - 1])


def coverage(lists: Array, articles: int) -> float:
    """The share of the catalogue that appears in any list."""
    return len(np.unique(lists[lists >= 0])) / max(articles, 1)


def concentration(lists: Array) -> float:
    """The share of the lists that hold the commonest article."""
    return float(np.bincount(lists[lists >= 0], minlength=1).max() / max(len(lists), 1))


def monotony(lists: Array, kinds: Array) -> Array:
    """Whether two thirds of each list are of one type."""
    kind = np.where(lists >= 0, kinds[lists], 0)
    alike = (kind[:, :, None] == kind[:, None]) & (kind[:, None] != 0)
    return np.asarray(3 * alike.sum(axis=2).max(axis=1, initial=0) >= 2 * lists.shape[1])


def novelty(lists: Array, sales: Array) -> Array:
    """Each list's mean surprise in bits: minus log2 of an article's share of past sales."""
    surprise = -np.log2((sales + 1) / (sales + 1).sum())
    return np.asarray((surprise[lists] * (lists >= 0)).sum(axis=1) / np.maximum((lists >= 0).sum(axis=1), 1))


def diversity(lists: Array, look: Array) -> Array:
    """One minus the mean cosine between the articles of each list."""
    values = np.zeros(len(lists))
    for span in spans(len(lists), 4096):
        listed = lists[span] >= 0
        vectors, count = look[lists[span]] * listed[:, :, None], listed.sum(axis=1)
        between = (vectors.sum(axis=1) ** 2).sum(axis=1) - (vectors**2).sum(axis=(1, 2))
        values[span] = np.where(count > 1, 1 - between / np.maximum(count * (count - 1), 1), 0)
    return values


def mean_interval(values: Array, weights: Array, groups: Array) -> tuple[float, float]:
    """A 95% bootstrap interval of the mean. Whole groups are resampled: one customer's weeks are not independent.

    Give it the differences between two methods for a paired interval.
    """
    _, group = np.unique(groups, return_inverse=True)
    sums, sizes = np.bincount(group, values * weights), np.bincount(group, weights)
    if not len(sums):
        return 0.0, 0.0
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    low, high = np.quantile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975])
    return float(low), float(high)


def of_one_hit(hits: Array) -> dict[str, Array]:
    """The measures for lists that have one right answer each."""
    reciprocal = hits @ (1 / np.arange(1, hits.shape[1] + 1))
    return {"hit_rate": hits.max(axis=1), "mrr": reciprocal, "ndcg": ndcg(hits, np.ones(len(hits), np.int64))}


def without(lists: Array, struck: Array) -> Array:
    """The other articles move up."""
    return np.take_along_axis(np.where(struck, -1, lists), np.argsort(struck, axis=1, kind="stable"), 1)
