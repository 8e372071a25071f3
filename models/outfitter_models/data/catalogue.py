"""The articles as the models see them: one row each."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, Neighbours, keys_of, top_scored
from outfitter_models.data.slots import SLOT_RULES, SLOTS

NO_SLOT = -1
TOP, BOTTOM, OUTERWEAR, DRESS, SHOES, BAG = map(SLOTS.index, ("top", "bottom", "outerwear", "dress", "shoes", "bag"))
SLOT_COUNT = len(SLOTS)
WOMEN, MEN, CHILDREN, UNISEX = range(4)
UNDATED = -(2**30)
LINKS = 24

# Unisex articles suit adults; a child's article suits only another.
AUDIENCES_MIX = np.array([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0], [1, 1, 0, 1]], bool)
# Two articles of one slot are not worn together, nor is one with those that it replaces.
_REPLACES = np.array([[other in (rule.name, *rule.replaces) for other in SLOTS] for rule in SLOT_RULES])
SLOTS_MIX = ~(_REPLACES | _REPLACES.T)
# NO_SLOT is -1, so it picks the last.
IN_OUTFITS = np.array([*(rule.place_in_outfit is not None for rule in SLOT_RULES), False])
OUTFIT_ORDER = sorted(np.flatnonzero(IN_OUTFITS).tolist(), key=lambda slot: SLOT_RULES[slot].place_in_outfit or 0)
LAYERED = tuple(rule.layered for rule in SLOT_RULES)
USUAL_PARTNERS = tuple(tuple(map(SLOTS.index, rule.partners)) for rule in SLOT_RULES)


class Catalogue(NamedTuple):
    product: Array  # Colourways share a number, below the count of articles.
    slot: Array
    audience: Array
    attributes: Array  # (articles, columns) of level numbers that are unique across columns; 0 is missing.
    price: Array  # Zero where unknown.
    launched: Array  # A day, or UNDATED.
    content: Array
    look: Array

    @property
    def size(self) -> int:
        return len(self.product)

    def suiting(self, audience: int, slot: int) -> Array:
        """A mask of the articles in `slot` that someone in `audience` would wear."""
        return np.asarray((self.slot == slot) & AUDIENCES_MIX[audience][self.audience])

    def look_alikes(self) -> Neighbours:
        """For each article, the closest other products of its slot and audience."""
        found = Neighbours.none(self.size, LINKS)
        kind = keys_of(self.slot, self.audience)
        described = self.look.any(axis=1)
        for value in np.unique(kind[described]):
            rows = np.flatnonzero((kind == value) & described)
            found.article[rows], found.score[rows] = _closest_products(self.look[rows], self.product[rows], rows)
        return found


def _closest_products(look: Array, product: Array, rows: Array) -> Neighbours:
    def similarity(span: slice) -> Array:
        scores = look[span] @ look.T
        scores[product[span, None] == product] = -np.inf
        return np.asarray(scores)

    return top_scored(similarity, len(rows), rows, LINKS)
