"""What goes with a garment: candidates from CRAFT and other sources, ranked by a learned blend."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from outfitter_models.arrays import Array, Neighbours, best, closest, nearest, spans, top_scored, unit
from outfitter_models.catalogue import AUDIENCES_MIX, LINKS, NO_SLOT, UNISEX, USUAL_PARTNERS, Catalogue
from outfitter_models.content import COLOUR, PARTS, PICTURE
from outfitter_models.market import ALSO_BOUGHT, PRICE, RELATED, SALES_7D, SALES_FEATURES, Market
from outfitter_models.networks import Stylist
from outfitter_models.pairs import Pairs
from outfitter_models.ranker import Ranker

SOURCES = ("craft", "match", "paired", "paired-with-similar")
SHORTLIST = 256
PER_SAMPLE = 3
SIMILAR_SOURCES = 40
SIGHT_WEIGHTS = (1.0, 0.6, 0.4, 0.3)
BATCH = 128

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

# Finds the articles of a slot that suit an audience and lie nearest to each sample: (samples, k), padded with -1.
Search = Callable[[Array, int, int, int], Array]


class Queries(NamedTuple):
    """Garments of one slot and audience. `article` is -1 for a photo."""

    slot: int
    audience: int
    article: Array
    content: Array

    def part(self, span: slice) -> "Queries":
        return self._replace(article=self.article[span], content=self.content[span])


class Shortlists(NamedTuple):
    """Each is (queries, candidates), best first and padded with article -1."""

    article: Array
    score: Array
    sources: Array  # One bit for each of SOURCES.


class Rack(NamedTuple):
    """The articles of one slot that suit one audience, side by side for fast scoring."""

    rows: Array
    style: Array
    visual: Array
    targets: Array


def queries_for(catalogue: Catalogue, articles: Array) -> Iterator[tuple[Array, Queries]]:
    """Split articles into batches of one slot and audience, each with its positions in `articles`."""
    kinds = catalogue.slot[articles].astype(int) * len(AUDIENCES_MIX) + catalogue.audience[articles]
    for kind in np.unique(kinds):
        positions = np.flatnonzero(kinds == kind)
        slot, audience = divmod(int(kind), len(AUDIENCES_MIX))
        for span in spans(len(positions), BATCH):
            rows = articles[positions[span]]
            yield positions[span], Queries(slot, audience, rows, catalogue.content[rows])


def usual_partner(catalogue: Catalogue, slot: int, audience: int) -> int:
    """The slot to look in when the caller names none: a bottom asks for a top, a dress for shoes."""
    stocked = (partner for partner in USUAL_PARTNERS[slot] if catalogue.suiting(audience, partner).any())
    return next(stocked, USUAL_PARTNERS[slot][0])


def by_sight(content: Array) -> Array:
    """Unit vectors in which the picture counts most, and colour, words and attributes break its ties."""
    return unit(np.hstack([weight * unit(content[:, part]) for part, weight in zip(PARTS, SIGHT_WEIGHTS, strict=True)]))


def prior_blend() -> Ranker:
    return Ranker.linear(np.array([PRIOR.get(name, 0) for name in FEATURES]))


def pairings_of(pairs: Pairs, articles: int) -> sparse.csr_array:
    """How much weight of evidence puts each two articles together."""
    known = pairs.where((pairs.source < articles) & (pairs.target < articles))
    return sparse.csr_array((known.weight, (known.source, known.target)), shape=(articles, articles))


@dataclass(frozen=True)
class Complements:
    """`rated` weighs each axis of wish × style, and is zero until pairs have been rated."""

    catalogue: Catalogue
    market: Market
    stylist: Stylist
    pairings: sparse.csr_array
    blend: Ranker
    rated: Array
    _racks: dict[tuple[int, int], Rack] = field(default_factory=dict, init=False)

    def rack(self, slot: int, audience: int) -> Rack:
        if (slot, audience) not in self._racks:
            rows = np.flatnonzero(self.catalogue.suiting(audience, slot)).astype(np.int32)
            content = self.catalogue.content[rows]
            visual = np.ascontiguousarray(content[:, : COLOUR.stop])
            self._racks[slot, audience] = Rack(
                rows, self.stylist.styles(content), visual, self.stylist.targets(content)
            )
        return self._racks[slot, audience]

    def search_exactly(self, samples: Array, slot: int, audience: int, k: int) -> Array:
        rack = self.rack(slot, audience)
        return closest(samples, rack.targets, rack.rows, k)

    def shortlists(
        self, queries: Queries, slot: int, allowed: Array, k: int = 0, seed: int = 0, search: Search | None = None
    ) -> Shortlists:
        """At least `k` ranked candidates for each query, if so many are `allowed`."""
        articles, sources, features = self.candidates(queries, slot, allowed, k, seed, search)
        scores = self.scores(queries, slot, articles, features)
        order = np.argsort(-scores, axis=1, kind="stable")
        return Shortlists(*(np.take_along_axis(values, order, 1) for values in (articles, scores, sources)))

    def scores(self, queries: Queries, slot: int, articles: Array, features: Array) -> Array:
        scores = self.blend.score(features.reshape(len(features), -1)).reshape(articles.shape)
        scores -= STALE_PENALTY * (1 - self.market.freshness[articles])
        if self.rated.any():
            scores += self.stylist.agreement(queries.content, slot, self.catalogue.content[articles]) @ self.rated
        return np.where(articles >= 0, scores, -np.inf)

    def compatibility(self, queries: Queries, slot: int, articles: Array) -> Array:
        """The blend's scores for given articles, (queries, candidates), of `slot` and the queries' audience."""
        evidence = _Evidence(self, queries, slot, seed=0)
        return self.scores(queries, slot, articles, evidence.features(np.searchsorted(evidence.rack.rows, articles)))

    def candidates(
        self, queries: Queries, slot: int, allowed: Array, k: int = 0, seed: int = 0, search: Search | None = None
    ) -> tuple[Array, Array, Array]:
        """Articles and their sources, (queries, candidates), and their features, (FEATURES, queries, candidates)."""
        evidence = _Evidence(self, queries, slot, seed)
        rack, count = evidence.rack, len(queries.article)
        if not len(rack.rows):
            return np.zeros((count, 0), np.int32), np.zeros((count, 0), int), np.zeros((len(FEATURES), count, 0))
        samples = evidence.samples.reshape(-1, evidence.samples.shape[2])
        found = (search or self.search_exactly)(samples, slot, queries.audience, PER_SAMPLE).reshape(count, -1)
        crafted = np.zeros((count, len(rack.rows)), bool)
        crafted[np.nonzero(found >= 0)[0], np.searchsorted(rack.rows, found[found >= 0])] = True

        promise = evidence.promise() + 1e3 * crafted
        promise[:, ~allowed[rack.rows]] = -np.inf
        size = min(max(SHORTLIST, k), len(rack.rows))
        places = np.sort(np.argpartition(-promise, size - 1, axis=1)[:, :size], axis=1)
        features = evidence.features(places)
        by_craft = np.take_along_axis(crafted, places, 1)
        paired, by_similar = (features[FEATURES.index(name)] > 0 for name in ("paired", "similar_paired"))
        sources = by_craft | ~by_craft << 1 | paired << 2 | by_similar << 3
        return np.where(allowed[rack.rows[places]], rack.rows[places], -1), sources, features

    def similar_sources(self, queries: Queries, slot: int, k: int) -> Neighbours:
        """The other garments most like each query, among those that have been paired with `slot`."""
        rows = self.rack(queries.slot, queries.audience).rows
        rows = rows[self.paired_with(slot)[rows] > 0]
        seen = self.seen_by_sight[rows]

        def similarity(span: slice) -> Array:
            return np.where(queries.article[span, None] == rows, -np.inf, by_sight(queries.content[span]) @ seen.T)

        return top_scored(similarity, len(queries.article), rows, k)

    def paired_with(self, slot: int) -> Array:
        return np.asarray(self._by_slot[:, slot])

    @cached_property
    def seen_by_sight(self) -> Array:
        return by_sight(self.catalogue.content)

    @cached_property
    def _by_slot(self) -> Array:
        return np.asarray(self.pairings @ (self.catalogue.slot[:, None] == np.arange(len(USUAL_PARTNERS))))

    @cached_property
    def products(self) -> sparse.csr_array:
        """(articles, products): which product each article is a colourway of."""
        size = self.catalogue.size
        return sparse.csr_array((np.ones(size, np.float32), (np.arange(size), self.catalogue.product)), (size, size))

    @cached_property
    def product_pairings(self) -> sparse.csr_array:
        """(articles, products): how much any colourway of the article was paired with the product."""
        return self.products @ (self.products.T @ self.pairings @ self.products)

    @cached_property
    def popularity(self) -> tuple[Array, Array]:
        """Each article's and each product's log share of all pairings."""
        weight = self.pairings.sum(axis=0)
        weight = 2 * weight * np.count_nonzero(weight) / max(weight.sum(), 1e-9)
        product = self.catalogue.product
        return np.log1p(weight).astype(np.float32), np.log1p(np.bincount(product, weight)[product]).astype(np.float32)


class _Evidence:
    """Everything known about a batch of queries and the rack that they are matched against."""

    def __init__(self, model: Complements, queries: Queries, slot: int, seed: int) -> None:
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
        distinct, position = np.unique(articles, return_inverse=True)
        wished_back = model.stylist.wishes(catalogue.content[distinct], queries.slot)[position]
        of_slot = sparse.diags_array((catalogue.slot == self.slot).astype(np.float32))
        known = queries.article >= 0
        price = model.market.features[:, PRICE]

        def dot(candidates: Array, vectors: Array) -> Array:
            return np.asarray((candidates @ vectors[:, :, None])[:, :, 0])

        def like(partners: sparse.csr_array) -> Array:
            return dot(content, unit((partners @ of_slot) @ catalogue.content))

        columns = (
            dot(self.rack.style[places], self.wishes),
            dot(wished_back, model.stylist.styles(queries.content)),
            model.stylist.closeness(self.samples, targets),
            model.stylist.judged(self.conditions, targets),
            *(dot(content[:, :, part], unit(queries.content[:, part])) for part in PARTS),
            _strength(_at(self.paired, articles)),
            _strength(_at(self.itself @ model.product_pairings, products)),
            _strength(_at(self.similar_paired, articles)),
            self._closest_paired(articles),
            _strength(_at(self.others @ model.product_pairings, products)),
            like(self.paired),
            like(self.similar_paired),
            _strength(_at((self.paired + self.similar_paired) @ model.pairings, articles)),
            model.popularity[0][articles],
            model.popularity[1][articles],
            np.where(known, model.popularity[0][queries.article], 0)[:, None],
            self.slot,
            queries.slot,
            np.abs(price[articles] - price[queries.article, None]) * known[:, None],
            *(model.market.features[articles, SALES_FEATURES.index(name)] for name in SALES),
        )
        return np.stack([np.broadcast_to(column, articles.shape) for column in columns], dtype=np.float32)

    def _closest_paired(self, articles: Array) -> Array:
        return np.take_along_axis(closest_paired(self.model.pairings, self.similar), articles, 1)


def closest_paired(pairings: sparse.csr_array, similar: Neighbours) -> Array:
    """For each query and article, how like the query its most similar partner is; 0 if it has none of `similar`."""
    query, rank = np.nonzero(similar.article >= 0)
    partners = pairings[similar.article[query, rank]].tocoo()
    closeness = np.zeros((len(similar.article), pairings.shape[1]), np.float32)
    np.maximum.at(closeness, (query[partners.row], partners.col), (1 + similar.score[query, rank][partners.row]) / 2)
    return closeness


def bought_with(
    catalogue: Catalogue, market: Market, article: int, slot: int | None, allowed: Array, k: int
) -> tuple[Array, Array, Array]:
    """Complements that need no slot, pair or picture: what the article's buyers chose, and then what sells.

    Returns articles, their scores, and whether buyers linked them. `article` is -1 for a photo.
    """
    together, audience = np.zeros(catalogue.size + 1, np.float32), UNISEX
    if article >= 0:
        for kind in (ALSO_BOUGHT, RELATED):
            together[market.links[kind, article]] += market.link_scores[kind, article]
        allowed, audience = allowed & (catalogue.product != catalogue.product[article]), catalogue.audience[article]
    scores = np.where(together[:-1] > 0, 4 + np.log1p(100 * together[:-1]), market.features[:, SALES_7D] / 3)
    scores -= STALE_PENALTY * (1 - market.freshness)
    suits = AUDIENCES_MIX[audience][catalogue.audience] if slot is None else catalogue.suiting(audience, slot)
    rows = best(np.where(allowed & suits, scores, -np.inf), max(k, SHORTLIST))
    return rows, scores[rows], together[rows] > 0


def craft_links(stylist: Stylist, catalogue: Catalogue, articles: Array, offered: Array) -> Neighbours:
    """For each of `articles`, CRAFT's complements among those `offered`: a source for personal recommendations."""
    links, targets = Neighbours.none(catalogue.size, LINKS), stylist.targets(catalogue.content[offered])
    for _, queries in queries_for(catalogue, articles[catalogue.slot[articles] != NO_SLOT]):
        slot = usual_partner(catalogue, queries.slot, queries.audience)
        places = np.flatnonzero(catalogue.suiting(queries.audience, slot)[offered])
        samples = stylist.samples(stylist.conditions(queries.content, slot), count=4)
        found = nearest(unit(samples.mean(axis=1)), unit(targets), places, LINKS)
        links.article[queries.article] = np.where(found.article >= 0, np.append(offered, -1)[found.article], -1)
    links.score[:] = (links.article >= 0) / np.sqrt(1 + np.arange(LINKS))
    return links


def _selection(articles: Array, weights: Array, size: int) -> sparse.csr_array:
    row, column = np.nonzero(articles >= 0)
    return sparse.csr_array(
        (weights[row, column].astype(np.float32), (row, articles[row, column])), (len(articles), size)
    )


def _at(matrix: sparse.csr_array, columns: Array) -> Array:
    return np.take_along_axis(matrix.toarray(), columns, 1)


def _strength(weight: Array) -> Array:
    return np.asarray(np.log1p(50 * weight) / 2)
