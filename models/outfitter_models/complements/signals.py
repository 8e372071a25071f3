"""The features by which the blend scores a query and a candidate."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from outfitter_models.arrays import Array, Neighbours, unit
from outfitter_models.complements.harmony import OCCASIONS, SEASONS, Harmony
from outfitter_models.content.space import ATTRIBUTES, COLOUR, PICTURE, TEXT
from outfitter_models.data.queries import Queries
from outfitter_models.market.sales import PRICE, SALES_FEATURES

if TYPE_CHECKING:
    from outfitter_models.complements.model import Complements

SIMILAR_SOURCES = 40
# The blend for shops with too few pairs to learn one. Its terms that need no network also pick the shortlist.
PRIOR = {
    **{"match": 3.0, "craft": 1.0, "picture": 1.5, "colour": 0.3, "attributes": 0.5},
    **{"paired": 1.0, "similar_paired": 1.0, "pairings": 0.4, "sales_7d": 0.6, "harmony": 0.5},
}
STALE_PENALTY = 3.0


class Signals:
    """Everything known about a batch of queries and the slot that they are matched against."""

    def __init__(self, model: "Complements", queries: Queries, slot: int, seed: int) -> None:
        self.model, self.queries, self.slot = model, queries, slot
        self.pool = model.in_slot(slot, queries.audience)
        self.query_vectors = model.networks.query_vectors(queries.content, slot)
        self.conditions = model.networks.conditions(queries.content, slot)
        self.samples = model.networks.samples(self.conditions, seed)

        size = model.catalogue.size
        self.similar = model.similar_sources(queries, slot, SIMILAR_SOURCES)
        self.itself = _selection(queries.article[:, None], np.ones((len(queries.article), 1)), size)
        kernel = np.exp(6 * (self.similar.score - 1)) / np.sqrt(model.paired_with(slot)[self.similar.article] + 0.5)
        self.others = _selection(self.similar.article, kernel, size)
        self.paired, self.similar_paired = self.itself @ model.pairings, self.others @ model.pairings

    def prescore_queries(self) -> Array:
        content, style = self.queries.content, (PRIOR["match"] + PRIOR["craft"]) * self.query_vectors
        picture, colour = PRIOR["picture"] * unit(content[:, PICTURE]), PRIOR["colour"] * content[:, COLOUR]
        return np.hstack([style, picture, colour, np.ones((len(content), 1))], dtype=np.float32)

    def prescores(self, places: Array | slice) -> Array:
        """A cheap score, (queries, articles), for the articles at `places` in the slot."""
        pool, rows = self.pool, self.pool.rows[places]
        style, visual = np.hsplit(self.prescore_queries()[:, :-1], [pool.style.shape[1]])
        scores = style @ pool.style[places].T + visual @ pool.visual[places].T + self.model.appeal[rows]
        for name, weights in (("paired", self.paired), ("similar_paired", self.similar_paired)):
            found = weights[:, rows].tocoo()
            scores[found.row, found.col] += PRIOR[name] * _strength(found.data)
        return np.asarray(scores)

    def features(self, places: Array) -> Array:
        """Shape (FEATURES, queries, candidates), for candidates at `places` among the slot's articles."""
        pairs = CandidatePairs(self, places)
        return np.stack(
            [np.broadcast_to(feature(pairs), places.shape) for feature in _FEATURES.values()], dtype=np.float32
        )


class CandidatePairs:
    """Each query with each of its candidates. The methods give a value for every such pair."""

    def __init__(self, signals: Signals, places: Array) -> None:
        self.signals, self.places = signals, places
        self.model, self.queries, self.pool = signals.model, signals.queries, signals.pool
        self.articles, self.targets = self.pool.rows[places], self.pool.targets[places]
        self.content = self.model.catalogue.content[self.articles]
        self.is_article = self.queries.article[:, None] >= 0
        self.harmony = Harmony(self.model.themes, self.queries.article, self.articles)

    def cosine(self, part: slice) -> Array:
        return _dot(self.content[:, :, part], unit(self.queries.content[:, part]))

    def like(self, partners: sparse.csr_array) -> Array:
        catalogue, in_slot = self.model.catalogue, partners.copy()
        in_slot.data *= catalogue.slot[in_slot.indices] == self.signals.slot
        in_slot.eliminate_zeros()
        return _dot(self.content, unit(in_slot @ catalogue.content))

    def product_paired(self, garments: sparse.csr_array) -> Array:
        return _strength(_at(garments @ self.model.product_pairings, self.model.catalogue.product[self.articles]))


def _match_back(pairs: CandidatePairs) -> Array:
    asking = pairs.model.query_vectors_of(pairs.pool, pairs.queries.slot)[pairs.places]
    return _dot(asking, pairs.model.networks.styles(pairs.queries.content))


def _near_samples(pairs: CandidatePairs) -> Array:
    closeness = pairs.model.networks.closeness(pairs.signals.samples, pairs.targets)
    return np.asarray(closeness - pairs.pool.log_density[pairs.places])


def _closest_paired(pairs: CandidatePairs) -> Array:
    return np.take_along_axis(closest_paired(pairs.model.pairings, pairs.signals.similar), pairs.articles, 1)


def _shared_partners(pairs: CandidatePairs) -> Array:
    distinct, place = np.unique(pairs.articles, return_inverse=True)
    partners = pairs.signals.paired + pairs.signals.similar_paired
    return _strength(_at(partners @ pairs.model.pairings_by_column[:, distinct], place))


def _price_gap(pairs: CandidatePairs) -> Array:
    price = pairs.model.market.features[:, PRICE]
    return np.asarray(np.abs(price[pairs.articles] - price[pairs.queries.article, None]) * pairs.is_article)


def _of_sales(*names: str) -> dict[str, Callable[[CandidatePairs], Array]]:
    def reading(column: int) -> Callable[[CandidatePairs], Array]:
        return lambda pairs: pairs.model.market.features[pairs.articles, column]

    return {name: reading(SALES_FEATURES.index(name)) for name in names}


# These say how well a candidate does with any garment.
_POPULARITY: dict[str, Callable[[CandidatePairs], Array]] = {
    "pairings": lambda pairs: pairs.model.popularity[0][pairs.articles],
    "product_pairings": lambda pairs: pairs.model.popularity[1][pairs.articles],
    **_of_sales("sales_today", "sales_2d", "sales_7d", "sales_28d", "product_sales_2d", "days_unsold", "in_season"),
}
_FEATURES: dict[str, Callable[[CandidatePairs], Array]] = {
    "match": lambda pairs: _dot(pairs.pool.style[pairs.places], pairs.signals.query_vectors),
    "match_back": _match_back,
    "craft": _near_samples,
    "discriminator": lambda pairs: pairs.model.networks.log_odds(pairs.signals.conditions, pairs.targets),
    "picture": lambda pairs: pairs.cosine(PICTURE),
    "colour": lambda pairs: pairs.cosine(COLOUR),
    "text": lambda pairs: pairs.cosine(TEXT),
    "attributes": lambda pairs: pairs.cosine(ATTRIBUTES),
    "paired": lambda pairs: _strength(_at(pairs.signals.paired, pairs.articles)),
    "products_paired": lambda pairs: pairs.product_paired(pairs.signals.itself),
    "similar_paired": lambda pairs: _strength(_at(pairs.signals.similar_paired, pairs.articles)),
    "closest_paired": _closest_paired,
    "similar_products_paired": lambda pairs: pairs.product_paired(pairs.signals.others),
    "like_partners": lambda pairs: pairs.like(pairs.signals.paired),
    "like_similar_partners": lambda pairs: pairs.like(pairs.signals.similar_paired),
    "shared_partners": _shared_partners,
    "harmony": lambda pairs: pairs.harmony.scores * pairs.is_article,
    "same_season": lambda pairs: pairs.harmony.shared(SEASONS) * pairs.is_article,
    "same_occasion": lambda pairs: pairs.harmony.shared(OCCASIONS) * pairs.is_article,
    "same_series": lambda pairs: pairs.harmony.same(pairs.model.themes.series) * pairs.is_article,
    "same_shade": lambda pairs: pairs.harmony.same(pairs.model.themes.shade) * pairs.is_article,
    "set": lambda pairs: pairs.harmony.is_set * pairs.is_article,
    "query_pairings": lambda pairs: pairs.model.popularity[0][pairs.queries.article, None] * pairs.is_article,
    "slot": lambda pairs: pairs.model.networks.slot_numbers[pairs.signals.slot],
    "query_slot": lambda pairs: pairs.model.networks.slot_numbers[pairs.queries.slot],
    "price_gap": _price_gap,
    **_POPULARITY,
}
FEATURES = tuple(_FEATURES)
POPULARITY = [FEATURES.index(name) for name in _POPULARITY]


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


def _dot(candidates: Array, vectors: Array) -> Array:
    return np.asarray((candidates @ vectors[:, :, None])[:, :, 0])


def _at(matrix: sparse.csr_array, columns: Array) -> Array:
    return np.take_along_axis(matrix.toarray(), columns, 1)


def _strength(weight: Array) -> Array:
    return np.asarray(np.log1p(50 * weight) / 2)
