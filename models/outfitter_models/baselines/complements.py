"""The ways to find complements that the default is measured against: CRAFT alone, and the baselines."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from outfitter_models.arrays import Array, Neighbours, top_scored
from outfitter_models.complements.model import SHORTLIST, Complements
from outfitter_models.complements.signals import closest_paired
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.queries import Queries
from outfitter_models.market.sales import LAST_WEEK, SALES_28D
from outfitter_models.market.state import Market

NEAREST_SOURCES = 200


class ComplementBaselines(NamedTuple):
    """Only `random`, `best-sellers` and `bought-together` work without `model`."""

    catalogue: Catalogue
    market: Market
    pairings: sparse.csr_array
    model: Complements | None

    def scores(self, method: str, queries: Queries, slot: int, rows: Array) -> Array:
        """Shape (queries, rows)."""
        catalogue, market, pairings, model = self
        if method == "random":
            return np.stack(
                [np.random.default_rng(int(article)).random(catalogue.size)[rows] for article in queries.article]
            )
        if method in ("best-sellers", "bought-together"):
            # Without sales, the best seller is the article in most outfits.
            sales = market.features[rows, LAST_WEEK] + 0.01 * market.features[rows, SALES_28D]
            popular = np.tile(sales if sales.any() else np.log1p(pairings.sum(axis=0)[rows]), (len(queries.article), 1))
            together = pairings[queries.article][:, rows].toarray() * (method == "bought-together")
            return np.where(together > 0, 20 + np.log1p(1e3 * together) + 1e-3 * popular, popular)
        assert model is not None
        if method == "nn-source":
            # The partners of the query itself, of the most similar garment, of the next, and so on.
            own = pairings[queries.article][:, rows].toarray() > 0
            return np.asarray(
                closest_paired(pairings, model.similar_sources(queries, slot, NEAREST_SOURCES))[:, rows] + own
            )
        networks, pool = model.networks, model.in_slot(slot, queries.audience)
        places = np.searchsorted(pool.rows, rows)
        conditions, targets = networks.conditions(queries.content, slot), pool.targets[places]
        if method == "craft":
            return np.asarray(networks.closeness(networks.samples(conditions), targets) - pool.log_density[places])
        return -networks.log_odds(conditions, np.broadcast_to(targets, (len(conditions), *targets.shape)))

    def ranked(self, method: str, queries: Queries, slot: int, allowed: Array, k: int) -> Neighbours:
        rows = np.flatnonzero(allowed & self.catalogue.suiting(queries.audience, slot))

        def score(span: slice) -> Array:
            return self.scores(method, queries.part(span), slot, rows)

        return top_scored(score, len(queries.article), rows, max(k, SHORTLIST))
