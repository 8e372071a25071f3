"""Whole looks around one article, whose pieces suit each other as well as it."""

import numpy as np

from outfitter_models.arrays import Array, best
from outfitter_models.complements.matching import Matching
from outfitter_models.complements.model import Complements
from outfitter_models.data.catalogue import AUDIENCES_MIX, SLOTS_MIX
from outfitter_models.data.queries import Queries, queries_for
from outfitter_models.data.slots import SLOT_RULES

OPTIONS = 16
MAX_COMBINATIONS = 100_000
REUSE_COST = 6.0
MAX_LOOKS = 10
_PLACES = {slot: rule.place_in_outfit for slot, rule in enumerate(SLOT_RULES) if rule.place_in_outfit is not None}


def slots_around(slot: int, stocked: set[int]) -> list[int]:
    """The slots that complete a look, in their order: each that is stocked and can be worn with those before it."""
    worn = [slot]
    for other in sorted(stocked & set(_PLACES), key=_PLACES.__getitem__):
        if SLOTS_MIX[other, worn].all():
            worn.append(other)
    return worn[1:]


def compose(model: Complements | Matching, query: Queries, allowed: Array, count: int) -> list[tuple[list[int], float]]:
    """Up to `count` different looks, each as its other pieces and the mean score of every two pieces in it."""
    catalogue = model.catalogue
    suitable = allowed & AUDIENCES_MIX[query.audience][catalogue.audience]
    slots = slots_around(query.slot, set(np.unique(catalogue.slot[suitable]).tolist()))
    # Every combination is scored, so with more slots each has fewer options.
    each = max(count for count in range(1, OPTIONS + 1) if count ** len(slots) <= MAX_COMBINATIONS)
    options, appeal = [], []
    for slot in slots:
        found = model.shortlists(query, slot, allowed)
        # One colourway of each product, or the options would be one garment many times.
        first = np.sort(np.unique(catalogue.product[found.article[0]], return_index=True)[1])
        kept = first[found.article[0, first] >= 0][:each]
        if len(kept):
            options.append(found.article[0, kept])
            appeal.append(found.score[0, kept])
    if not options:
        return []

    total = np.zeros([len(articles) for articles in options], np.float32)
    for axis, articles in enumerate(options):
        total += _along(appeal[axis], total.ndim, axis)
        for other in range(axis + 1, total.ndim):
            total += _along(_mutual(model, articles, options[other]), total.ndim, axis, other) / 2

    looks, wanted = [], total.copy()
    for _ in range(count):
        for choice in zip(*np.unravel_index(best(wanted.ravel(), 1), total.shape), strict=True):
            pairs = total.ndim + total.ndim * (total.ndim - 1) / 4
            looks.append(([int(options[axis][i]) for axis, i in enumerate(choice)], float(total[choice]) / pairs))
            wanted[choice] = -np.inf
            for axis, i in enumerate(choice):
                np.moveaxis(wanted, axis, 0)[i] -= REUSE_COST
    return looks


def _mutual(model: Complements | Matching, firsts: Array, seconds: Array) -> Array:
    """How well each of `firsts` goes with each of `seconds`; minus infinity where their audiences do not mix."""
    catalogue, scores = model.catalogue, np.zeros((len(firsts), len(seconds)), np.float32)
    for positions, queries in queries_for(catalogue, firsts):
        mixing = np.flatnonzero(AUDIENCES_MIX[queries.audience][catalogue.audience[seconds]])
        scores[positions] = -np.inf
        if len(mixing):
            candidates = np.tile(seconds[mixing], (len(positions), 1))
            scores[np.ix_(positions, mixing)] = model.compatibility(
                queries, int(catalogue.slot[seconds[0]]), candidates
            )
    return scores


def _along(values: Array, dimensions: int, *axes: int) -> Array:
    return np.expand_dims(values, [axis for axis in range(dimensions) if axis not in axes])
