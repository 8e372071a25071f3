"""The articles that the sources have proposed for one customer."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled


class Pool(NamedTuple):
    """There is a place for every article, so no source can overfill it. Place 0 stands for all not yet proposed."""

    place: Array  # By article.
    proposals: Array  # By place, of `proposal_dtype`.
    used: Array  # How many places are, as its one element.
    allowed: Array  # By article.


class Seed(NamedTuple):
    """One history entry, as it is put to one source."""

    article: int
    weight: float
    entry: int
    steps_ago: int
    source: int
    link_table: int


def proposal_dtype(sources: int) -> np.dtype[np.void]:
    """`chosen_by` has a bit for each source. `cause` is the latest history entry that led to the article, or -1."""
    by_source = [("score", np.float32, (sources,)), ("cause", np.int32, (sources,))]
    return np.dtype([("chosen_by", np.int64), ("article", np.int32), ("barred", np.bool_), *by_source], align=True)


@compiled
def place_of(pool: Pool, article: int) -> int:
    """The article's place, which is made if it has none."""
    place: int = pool.place[article]
    if place == 0:
        place = pool.place[article] = pool.used[0]
        pool.used[0] += 1
        proposal = pool.proposals[place]
        proposal.article, proposal.chosen_by, proposal.barred = article, 0, not pool.allowed[article]
        for source in range(len(proposal.score)):
            proposal.score[source], proposal.cause[source] = 0, -1
    return place


@compiled
def propose(pool: Pool, seed: Seed, article: int, strength: float) -> None:
    """Add to the article's score from the seed's source."""
    proposal = pool.proposals[place_of(pool, article)]
    proposal.score[seed.source] += seed.weight * np.float64(strength)
    if proposal.cause[seed.source] < 0:
        proposal.cause[seed.source] = seed.entry
