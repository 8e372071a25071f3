"""The pieces of one slot that suit several others, by compatibility alone. Outfits and baskets are made of these."""

from typing import Protocol

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.harmony import Harmony
from outfitter_models.complements.signals import STALE_PENALTY
from outfitter_models.data.catalogue import UNISEX, Catalogue
from outfitter_models.data.themes import Themes
from outfitter_models.market.sales import SALES_7D
from outfitter_models.market.state import Market

# Sales only break ties.
SALES_WEIGHT = 0.15


class Stylist(Protocol):
    """A model of compatibility. Its scores are log-odds."""

    @property
    def catalogue(self) -> Catalogue: ...
    @property
    def market(self) -> Market: ...
    @property
    def themes(self) -> Themes: ...
    @property
    def suits_from(self) -> float:
        """The mean agreement and harmony with a look's pieces at which an optional one joins it."""

    def suited(self, pieces: Array, rows: Array, prior: Array, count: int, audience: int) -> tuple[Array, Array]:
        """The best `count` of `rows`, which are sorted and of one slot, with `prior` added to their scores."""

    def agreement(self, firsts: Array, seconds: Array) -> Array:
        """A quick score, (firsts, seconds), that is zero for two chosen at random. `seconds` are of one slot."""


def audience_of(catalogue: Catalogue, pieces: Array) -> int:
    """Of pieces whose audiences mix."""
    return int(next((audience for audience in catalogue.audience[pieces] if audience != UNISEX), UNISEX))


def suiting(
    model: Stylist, pieces: Array, slot: int, allowed: Array, count: int, bonus: Array | None = None
) -> tuple[Array, Array]:
    """Up to `count` articles and their scores, best first. None clashes with any of `pieces`."""
    market, audience = model.market, audience_of(model.catalogue, pieces)
    rows = np.flatnonzero(allowed & model.catalogue.suiting(audience, slot))
    harmony = Harmony(model.themes, pieces, rows)
    prior = harmony.scores.mean(axis=0) + (0 if bonus is None else bonus[rows])
    prior += SALES_WEIGHT * market.features[rows, SALES_7D] - STALE_PENALTY * (1 - market.freshness[rows])
    if not (wearable := ~harmony.clashes.any(axis=0)).any():
        return rows[:0], prior[:0]
    return model.suited(pieces, rows[wearable], prior[wearable], count, audience)
