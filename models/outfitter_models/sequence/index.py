"""The articles that the sequence model may propose, laid out so that one request can scan them all."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, compiled
from outfitter_models.sequence.model import SCALE, WIDTH, Sequence

# The articles that hold this share of people's attention, up to a limit. Others are found through links.
ATTENTION_COVERED, FEWEST, MOST = 0.97, 2000, 30_000
POPULARITY_WEIGHT = 0.3
# Unit vectors are stored as bytes, in steps of one over this.
LEVELS = 127


class ScanIndex(NamedTuple):
    articles: Array
    vectors: Array
    prior: Array

    @classmethod
    def of(cls, sequence: Sequence, people: Array, is_new: Array) -> "ScanIndex":
        order = np.argsort(-people, kind="stable")
        count = np.clip(np.searchsorted(people[order].cumsum(), ATTENTION_COVERED * people.sum()), FEWEST, MOST)
        articles = np.union1d(order[:count], np.flatnonzero(is_new)[:FEWEST])
        return cls._over(sequence, articles, POPULARITY_WEIGHT * np.log1p(people[articles]))

    @classmethod
    def none(cls) -> "ScanIndex":
        return cls._over(Sequence.none(0), np.zeros(0, np.int32), np.zeros(0))

    @classmethod
    def _over(cls, sequence: Sequence, articles: Array, prior: Array) -> "ScanIndex":
        vectors = sequence.vectors[articles]
        known = vectors.any(axis=1)
        levels = np.round(LEVELS * vectors[known]).astype(np.int8)
        return cls(articles[known].astype(np.int32), levels, prior[known].astype(np.float32))

    def extended(self, sequence: Sequence, articles: Array) -> "ScanIndex":
        added = self._over(sequence, articles, np.zeros(len(articles)))
        return ScanIndex(*map(np.concatenate, zip(self, added, strict=True)))


@compiled
def likeliest(index: ScanIndex, intent: Array, allowed: Array, k: int) -> Array:
    query, vectors = np.round(LEVELS * intent).astype(np.int16), index.vectors
    scores, scale = np.empty(len(vectors), np.float32), np.float32(SCALE / LEVELS**2)
    for row in range(len(vectors)):
        total = np.int32(0)
        # A fixed count, and sums that stay 32-bit, let the compiler unroll this into a few instructions.
        for axis in range(WIDTH):
            total = np.int32(total + np.int32(vectors[row, axis] * query[axis]))
        scores[row] = scale * total + index.prior[row] if allowed[index.articles[row]] else -np.inf
    found: Array = index.articles[best(scores, k)]
    return found
