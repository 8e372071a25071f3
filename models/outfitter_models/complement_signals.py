"""The features by which the blend judges a query and a candidate."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from outfitter_models.arrays import Array, Neighbours, unit
from outfitter_models.content import COLOUR, PARTS, PICTURE
from outfitter_models.queries import Queries
from outfitter_models.sales import PRICE, SALES_7D, SALES_FEATURES

if TYPE_CHECKING:
    from outfitter_models.complements import Complements

SIMILAR_SOURCES = 40
SALES = ("sales_today", "sales_2d", "sales_7d", "sales_28d", "product_sales_2d", "days_unsold", "in_season")
FEATURES = (
    *("match", "match_back", "craft", "discriminator", "picture", "colour", "text", "attributes"),
    *("paired", "products_paired", "similar_paired", "closest_paired", "similar_products_paired"),
    *("like_partners", "like_similar_partners", "shared_partners"),
    *("pairings", "product_pairings", "query_pairings", "slot", "query_slot", "price_gap", *SALES),
)
# The blend for shops with too few pairs to learn one. Its terms that need no network also pick the shortlist.
PRIOR = {
    **{"match": 3.0, "craft": 1.0, "picture": 1.5, "colour": 0.3, "attributes": 0.5},
    **{"paired": 1.0, "similar_paired": 1.0, "pairings": 0.4, "sales_7d": 0.6},
}
STALE_PENALTY = 3.0


class Signals:
    """Everything known about a batch of queries and the rack that they are matched against."""

    def __init__(self, model: "Complements", queries: Queries, slot: int, seed: int) -> None:
        self.model, self.queries, self.slot = model, queries, slot
        self.rack = model.rack(slot, queries.audience)
        self.wishes = model.stylist.wishes(queries.content, slot)
        self.conditions = model.stylist.conditions(queries.content, slot)
        self.samples = model.stylist.samples(self.conditions, seed)

        size = model.catalogue.size
        self.similar = model.similar_sources(queries, slot, SIMILAR_SOURCES)
        self.itself = _selection(queries.article[:, None], np.ones((len(queries.article), 1)), size)
        kernel = np.exp(6 * (self.similar.score - 1)) / np.sqrt(model.paired_with(slot)[self.similar.article] + 0.5)
        self.others = _selection(self.similar.article, kernel, size)
        self.paired, self.similar_paired = self.itself @ model.pairings, self.others @ model.pairings

    def promise(self) -> Array:
        """A cheap score for the whole rack, (queries, articles)."""
        rows, model, visual = self.rack.rows, self.model, self.queries.content[:, : COLOUR.stop].copy()
        visual[:, PICTURE] = PRIOR["picture"] * unit(visual[:, PICTURE])
        visual[:, COLOUR] *= PRIOR["colour"]
        promise = (PRIOR["match"] + PRIOR["craft"]) * self.wishes @ self.rack.style.T + visual @ self.rack.visual.T
        promise += PRIOR["pairings"] * model.popularity[0][rows] - STALE_PENALTY * (1 - model.market.freshness[rows])
        promise += PRIOR["sales_7d"] * model.market.features[rows, SALES_7D]
        for name, evidence in (("paired", self.paired), ("similar_paired", self.similar_paired)):
            found = evidence[:, rows].tocoo()
            promise[found.row, found.col] += PRIOR[name] * _strength(found.data)
        return np.asarray(promise)

    def features(self, places: Array) -> Array:
        model, queries, catalogue = self.model, self.queries, self.model.catalogue
        articles, targets = self.rack.rows[places], self.rack.targets[places]
        content, products = catalogue.content[articles], catalogue.product[articles]
        known = queries.article >= 0
        price = model.market.features[:, PRICE]

        def dot(candidates: Array, vectors: Array) -> Array:
            return np.asarray((candidates @ vectors[:, :, None])[:, :, 0])

        def like(partners: sparse.csr_array) -> Array:
            in_slot = partners.copy()
            in_slot.data *= catalogue.slot[in_slot.indices] == self.slot
            in_slot.eliminate_zeros()
            return dot(content, unit(in_slot @ catalogue.content))

        columns: tuple[Array | int, ...] = (
            dot(self.rack.style[places], self.wishes),
            dot(model.wishes_of(self.rack, queries.slot)[places], model.stylist.styles(queries.content)),
            model.stylist.closeness(self.samples, targets) - self.rack.crowding[places],
            model.stylist.judged(self.conditions, targets),
            *(dot(content[:, :, part], unit(queries.content[:, part])) for part in PARTS),
            _strength(_at(self.paired, articles)),
            _strength(_at(self.itself @ model.product_pairings, products)),
            _strength(_at(self.similar_paired, articles)),
            self._closest_paired(articles),
            _strength(_at(self.others @ model.product_pairings, products)),
            like(self.paired),
            like(self.similar_paired),
            _strength(self._shared_partners(articles)),
            model.popularity[0][articles],
            model.popularity[1][articles],
            np.where(known, model.popularity[0][queries.article], 0)[:, None],
            self.slot,
            queries.slot,
            np.abs(price[articles] - price[queries.article, None]) * known[:, None],
            *(model.market.features[articles, SALES_FEATURES.index(name)] for name in SALES),
        )
        return np.stack([np.broadcast_to(column, articles.shape) for column in columns], dtype=np.float32)

    def _shared_partners(self, articles: Array) -> Array:
        distinct, place = np.unique(articles, return_inverse=True)
        return _at((self.paired + self.similar_paired) @ self.model.pairings_by_column[:, distinct], place)

    def _closest_paired(self, articles: Array) -> Array:
        return np.take_along_axis(closest_paired(self.model.pairings, self.similar), articles, 1)


def closest_paired(pairings: sparse.csr_array, similar: Neighbours) -> Array:
    """For each query and article, how like the query its most similar partner is; 0 if it has none of `similar`."""
    query, rank = np.nonzero(similar.article >= 0)
    partners = pairings[similar.article[query, rank]].tocoo()
    closeness = np.zeros((len(similar.article), pairings.shape[1]), np.float32)
    np.maximum.at(closeness, (query[partners.row], partners.col), (1 + similar.score[query, rank][partners.row]) / 2)
    return closeness


def _selection(articles: Array, weights: Array, size: int) -> sparse.csr_array:
    row, column = np.nonzero(articles >= 0)
    return sparse.csr_array(
        (weights[row, column].astype(np.float32), (row, articles[row, column])), (len(articles), size)
    )


def _at(matrix: sparse.csr_array, columns: Array) -> Array:
    return np.take_along_axis(matrix.toarray(), columns, 1)


def _strength(weight: Array) -> Array:
    return np.asarray(np.log1p(50 * weight) / 2)
