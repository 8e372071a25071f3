"""What goes with a garment: candidates from CRAFT and other sources, ranked by a learned blend."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from outfitter_models.arrays import Array, Neighbours, best, closest, top_scored
from outfitter_models.complements.harmony import CLASH_PENALTY, Harmony
from outfitter_models.complements.signals import FEATURES, POPULARITY, PRIOR, STALE_PENALTY, Signals
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.content.space import COLOUR, likeness_vectors
from outfitter_models.craft.pairs import Pairs
from outfitter_models.data.catalogue import AUDIENCES_MIX, SLOT_COUNT, UNISEX, Catalogue
from outfitter_models.data.queries import Queries, queries_for
from outfitter_models.data.themes import Themes
from outfitter_models.market.sales import SALES_7D
from outfitter_models.market.state import Market
from outfitter_models.personal.sources import LINK_TABLES
from outfitter_models.ranking.ranker import Ranker, columns_of

if TYPE_CHECKING:
    from outfitter_models.craft.networks import Networks

SHORTLIST = 256
PER_SAMPLE = 3
# From the networks' cosines to log-odds.
MATCH_SCALE = 8.0
MEAN_ROWS = 500
# The most vectors that one query is compared with in memory, which takes less time than a call to an index.
SCANNED = 20_000
_BOUGHT_TOGETHER = LINK_TABLES.index("also-bought"), LINK_TABLES.index("related")


class Retriever(Protocol):
    """An index of the articles. Each search is among those of `slot` that suit `audience`."""

    def nearest_targets(self, samples: Array, slot: int, audience: int, k: int) -> Array:
        """(samples, k), padded with -1."""

    def best_prescored(self, queries: Array, slot: int, audience: int, k: int) -> Array:
        """Articles, among them about the `k` whose `prescore_vectors` have the largest product with each query."""


class Shortlists(NamedTuple):
    """Each is (queries, candidates), best first and padded with article -1."""

    article: Array
    score: Array
    sources: Array  # Sums of FLAG.


class SlotCandidates(NamedTuple):
    """The articles of one slot that suit one audience, side by side for fast scoring."""

    rows: Array
    style: Array
    visual: Array
    targets: Array
    log_density: Array
    query_vectors: dict[int, Array]  # By slot, filled as they are asked for.


def prior_blend() -> Ranker:
    weights = np.zeros(len(FEATURES))
    weights[columns_of(list(PRIOR), FEATURES)] = list(PRIOR.values())
    return Ranker.linear(weights)


def pairings_of(pairs: Pairs, articles: int) -> sparse.csr_array:
    """How much weight of evidence puts each two articles together."""
    known = pairs.where((pairs.source < articles) & (pairs.target < articles))
    return sparse.csr_array((known.weight, (known.source, known.target)), shape=(articles, articles))


@dataclass(frozen=True)
class Complements:
    """`rated` weighs each axis of query vector × style, and is zero until pairs have been rated.

    Models of the same catalogue and networks can share a `slot_cache`.
    """

    catalogue: Catalogue
    market: Market
    themes: Themes
    networks: "Networks"
    pairings: sparse.csr_array
    blend: Ranker
    rated: Array
    slot_cache: dict[tuple[int, int], SlotCandidates] = field(default_factory=dict)
    _sources: dict[tuple[int, int, int], tuple[Array, Array]] = field(default_factory=dict, init=False)
    _means: dict[tuple[int, int, int | None], Array] = field(default_factory=dict, init=False)
    suits_from = 2.0

    def in_slot(self, slot: int, audience: int) -> SlotCandidates:
        if (slot, audience) not in self.slot_cache:
            rows = np.flatnonzero(self.catalogue.suiting(audience, slot)).astype(np.int32)
            content = self.catalogue.content[rows]
            styles, targets = self.networks.styles(content), self.networks.targets(content)
            self.slot_cache[slot, audience] = SlotCandidates(
                rows,
                styles,
                content[:, : COLOUR.stop].copy(),
                targets,
                self.networks.log_density(targets),
                {},
            )
        return self.slot_cache[slot, audience]

    def query_vectors_of(self, pool: SlotCandidates, slot: int) -> Array:
        if slot not in pool.query_vectors:
            pool.query_vectors[slot] = self.networks.query_vectors(self.catalogue.content[pool.rows], slot)
        return pool.query_vectors[slot]

    def prescore_vectors(self, rows: Array) -> Array:
        """Their product with `Signals.prescore_queries` is the prescore, but for what the query was paired with."""
        content = self.catalogue.content[rows]
        return np.hstack([self.networks.styles(content), content[:, : COLOUR.stop], self.appeal[rows, None]])

    def nearest_targets(self, samples: Array, slot: int, audience: int, k: int) -> Array:
        pool = self.in_slot(slot, audience)
        return closest(samples, pool.targets, pool.rows, k)

    def shortlists(
        self, queries: Queries, slot: int, allowed: Array, k: int = 0, seed: int = 0, index: Retriever | None = None
    ) -> Shortlists:
        """At least `k` ranked candidates for each query, if so many are `allowed`."""
        articles, sources, features = self.candidates(queries, slot, allowed, k, seed, index)
        scores = self.scores(queries, slot, articles, features)
        order = np.argsort(-scores, axis=1, kind="stable")
        return Shortlists(*(np.take_along_axis(values, order, 1) for values in (articles, scores, sources)))

    def scores(self, queries: Queries, slot: int, articles: Array, features: Array) -> Array:
        scores = self._learned(queries, slot, articles, features)
        scores -= STALE_PENALTY * (1 - self.market.freshness[articles])
        clashes = Harmony(self.themes, queries.article, articles).clashes & (queries.article[:, None] >= 0)
        return np.where(articles >= 0, scores - np.float32(CLASH_PENALTY) * clashes, -np.inf)

    def _learned(self, queries: Queries, slot: int, articles: Array, features: Array) -> Array:
        scores = self.blend.score(features.reshape(len(features), -1)).reshape(articles.shape)
        if self.rated.any():
            scores += self.networks.agreement(queries.content, slot, self.catalogue.content[articles]) @ self.rated
        return scores

    def suited(self, pieces: Array, rows: Array, prior: Array, count: int, audience: int) -> tuple[Array, Array]:
        """The blend's mean score over `pieces`, as it would be if all the candidates sold alike."""
        slot = int(self.catalogue.slot[rows[0]])
        batches = (queries._replace(audience=audience) for _, queries in queries_for(self.catalogue, pieces))
        signals = [Signals(self, queries, slot, seed=0) for queries in batches]
        places = np.searchsorted(signals[0].pool.rows, rows)
        prescores = np.concatenate([one.prescores(slice(None))[:, places] for one in signals]).mean(axis=0)
        kept = best(prescores - self.appeal[rows] + prior, count)
        learned = []
        for one in signals:
            tiled = np.tile(kept, (len(one.queries.article), 1))
            features = one.features(places[tiled])
            features[POPULARITY] = features[POPULARITY].mean(axis=2, keepdims=True)
            learned.append(self._learned(one.queries, slot, rows[tiled], features))
        scores = np.concatenate(learned).mean(axis=0) + prior[kept]
        order = best(scores, count)
        return rows[kept[order]], scores[order]

    def agreement(self, firsts: Array, seconds: Array) -> Array:
        slot, styles = int(self.catalogue.slot[seconds[0]]), self._centred(seconds, None)
        scores = self._centred(firsts, slot) @ styles.T
        for own in np.unique(self.catalogue.slot[firsts]):
            these = self.catalogue.slot[firsts] == own
            scores[these] += self._centred(firsts[these], None) @ self._centred(seconds, own).T
        return np.asarray(MATCH_SCALE / 2 * scores)

    def _centred(self, rows: Array, slot: int | None) -> Array:
        """Query vectors for `slot`, or else styles, less the mean of their kind, so that none goes with everything."""

        def vectors(rows: Array) -> Array:
            content = self.catalogue.content[rows]
            return self.networks.styles(content) if slot is None else self.networks.query_vectors(content, slot)

        found = vectors(rows)
        for positions, queries in queries_for(self.catalogue, rows):
            if (key := (queries.slot, queries.audience, slot)) not in self._means:
                alike = np.flatnonzero(self.catalogue.suiting(queries.audience, queries.slot))
                sample = vectors(alike[:: len(alike) // MEAN_ROWS + 1])
                self._means[key] = sample.sum(axis=0) / (len(sample) + 2)
            found[positions] -= self._means[key]
        return found

    def compatibility(self, queries: Queries, slot: int, articles: Array) -> Array:
        """The blend's scores for given articles, (queries, candidates), of `slot` and the queries' audience."""
        signals = Signals(self, queries, slot, seed=0)
        return self.scores(queries, slot, articles, signals.features(np.searchsorted(signals.pool.rows, articles)))

    def candidates(
        self, queries: Queries, slot: int, allowed: Array, k: int = 0, seed: int = 0, index: Retriever | None = None
    ) -> tuple[Array, Array, Array]:
        """Articles and their sources, (queries, candidates), and their features, (FEATURES, queries, candidates)."""
        signals = Signals(self, queries, slot, seed)
        pool, count = signals.pool, len(queries.article)
        if not len(pool.rows):
            return np.zeros((count, 0), np.int32), np.zeros((count, 0), FLAGS), np.zeros((len(FEATURES), count, 0))
        samples = signals.samples.reshape(-1, signals.samples.shape[2])
        found = (index or self).nearest_targets(samples, slot, queries.audience, PER_SAMPLE).reshape(count, -1)
        size, among = max(SHORTLIST, k), None
        if index and len(pool.rows) > SCANNED:
            retrieved = index.best_prescored(signals.prescore_queries(), slot, queries.audience, size)
            known = np.concatenate([retrieved, found.ravel(), signals.paired.indices, signals.similar_paired.indices])
            among = _places_in(pool.rows, known)
        rows = pool.rows if among is None else pool.rows[among]
        crafted = np.zeros((count, len(rows)), bool)
        crafted[np.nonzero(found >= 0)[0], np.searchsorted(rows, found[found >= 0])] = True

        prescores = signals.prescores(slice(None) if among is None else among) + 1e3 * crafted
        prescores[:, ~allowed[rows]] = -np.inf
        size = min(size, len(rows))
        chosen = np.sort(np.argpartition(-prescores, size - 1, axis=1)[:, :size], axis=1)
        places = chosen if among is None else among[chosen]
        features = signals.features(places)
        by_craft = np.take_along_axis(crafted, chosen, 1)
        sources = np.where(by_craft, FLAG["craft"], FLAG["match"])
        for source, feature in (("paired", "paired"), ("paired-with-similar", "similar_paired"), ("set", "set")):
            sources += FLAG[source] * (features[FEATURES.index(feature)] > 0)
        return np.where(allowed[pool.rows[places]], pool.rows[places], -1), sources.astype(FLAGS), features

    def similar_sources(self, queries: Queries, slot: int, k: int) -> Neighbours:
        """The other garments most like each query, among those that were most paired with `slot`."""
        if (key := (queries.slot, queries.audience, slot)) not in self._sources:
            weights = self.paired_with(slot) * self.catalogue.suiting(queries.audience, queries.slot)
            rows = np.flatnonzero(weights)
            rows = np.sort(rows[np.argsort(-weights[rows], kind="stable")[:SCANNED]])
            self._sources[key] = rows, likeness_vectors(self.catalogue.content[rows])
        rows, likeness = self._sources[key]

        def similarity(span: slice) -> Array:
            is_itself = queries.article[span, None] == rows
            return np.where(is_itself, -np.inf, likeness_vectors(queries.content[span]) @ likeness.T)

        return top_scored(similarity, len(queries.article), rows, k)

    def paired_with(self, slot: int) -> Array:
        return np.asarray(self._by_slot[:, slot])

    @cached_property
    def _by_slot(self) -> Array:
        return np.asarray(self.pairings @ (self.catalogue.slot[:, None] == np.arange(SLOT_COUNT)))

    @cached_property
    def pairings_by_column(self) -> sparse.csc_array:
        return self.pairings.tocsc()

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
    def appeal(self) -> Array:
        """The part of the prescore that is the same for every query."""
        selling = PRIOR["sales_7d"] * self.market.features[:, SALES_7D] - STALE_PENALTY * (1 - self.market.freshness)
        return np.asarray(PRIOR["pairings"] * self.popularity[0] + selling, np.float32)

    @cached_property
    def popularity(self) -> tuple[Array, Array]:
        """Each article's and each product's log share of all pairings."""
        weight = self.pairings.sum(axis=0)
        weight = 2 * weight * np.count_nonzero(weight) / max(weight.sum(), 1e-9)
        product = self.catalogue.product
        return np.log1p(weight).astype(np.float32), np.log1p(np.bincount(product, weight)[product]).astype(np.float32)


def _places_in(rows: Array, articles: Array) -> Array:
    """The distinct positions in the sorted `rows` of those `articles` that are there."""
    places = np.searchsorted(rows, articles)
    return np.unique(places[rows.take(places, mode="clip") == articles])


def bought_with(
    catalogue: Catalogue, market: Market, article: int, slot: int | None, allowed: Array, k: int
) -> tuple[Array, Array, Array]:
    """Complements that need no slot, pair or picture: what the article's buyers chose, and then what sells.

    Returns articles, their scores, and whether buyers linked them. `article` is -1 for a photo.
    """
    (scores, linked), audience = buying_scores(catalogue, market, article), UNISEX
    if article >= 0:
        allowed, audience = allowed & (catalogue.product != catalogue.product[article]), catalogue.audience[article]
    suits = AUDIENCES_MIX[audience][catalogue.audience] if slot is None else catalogue.suiting(audience, slot)
    rows = best(np.where(allowed & suits, scores, -np.inf), max(k, SHORTLIST))
    return rows, scores[rows], linked[rows]


def buying_scores(catalogue: Catalogue, market: Market, article: int) -> tuple[Array, Array]:
    """Every article's score, and whether buyers of `article` chose it."""
    together = np.zeros(catalogue.size + 1, np.float32)
    for table in _BOUGHT_TOGETHER if article >= 0 else ():
        together[market.links[table, article]] += market.link_scores[table, article]
    linked = together[:-1] > 0
    scores = np.where(linked, 4 + np.log1p(100 * together[:-1]), market.features[:, SALES_7D] / 3)
    return scores - STALE_PENALTY * (1 - market.freshness), linked
