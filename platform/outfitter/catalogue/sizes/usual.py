"""What it does to a list that an article is sold out in the customer's usual sizes."""

from collections.abc import Iterable

import numpy as np

from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.sizes.chart import Fit
from outfitter_models.arrays import Array
from outfitter_models.data.history import Customers
from outfitter_models.ranking.selection import ALL_CANDIDATES, COLOURWAY_COST, LOOK_COST, MAX_KIND_COST, select

# How far below the lowest score they start, so that diversity does not lift them again.
MARGIN = LOOK_COST + COLOURWAY_COST + MAX_KIND_COST


def sunk(live: LiveCatalogue, rows: Array, scores: Array, fit: Fit | None) -> Array:
    """The scores, with the articles that the customer cannot have behind all others. Rankers differ in their scales."""
    if fit is None or not (sold_out := live.stock.is_sold_out(rows, fit)).any():
        return scores
    return np.where(sold_out, scores - (np.ptp(scores) + MARGIN), scores)


def where_possible(live: LiveCatalogue, allowed: Array, fit: Fit | None) -> Array:
    """For outfits: those `allowed` that the customer can have, or all of a slot in which there are none."""
    if fit is None:
        return allowed
    slots, suiting = live.view.catalogue.slot, allowed & ~live.stock.is_sold_out(live.stock.every_row, fit)
    return np.where(np.isin(slots, np.unique(slots[suiting])), suiting, allowed)


def recommend(live: LiveCatalogue, customers: Customers, fits: Iterable[Fit | None], k: int, allowed: Array) -> Array:
    """Many customers' lists at once, as (customers, k) padded with -1."""
    catalogue, found = live.view.catalogue, live.view.personal.recommend(customers, k, allowed, k + ALL_CANDIDATES)
    for articles, scores, fit in zip(found.article, found.score, fits, strict=True):
        rows = articles[articles >= 0]
        sinking = sunk(live, rows, scores[: len(rows)], fit).astype(np.float32)
        chosen, _ = select(rows, sinking, k, 0.0, catalogue.look, catalogue.product, live.view.themes.kind)
        articles[: len(chosen)] = rows[chosen]
    return found.article[:, :k]
