"""Complements where no pairs have taught CRAFT: by product details, after whatever buyers chose together."""

from dataclasses import dataclass

import numpy as np

from outfitter_models.arrays import Array, best, unit
from outfitter_models.complements.harmony import CLASH_PENALTY, OCCASIONS, SEASONS, Harmony
from outfitter_models.complements.model import SHORTLIST, Shortlists, buying_scores
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.content.space import likeness_vectors
from outfitter_models.data.catalogue import AUDIENCES_MIX, NO_SLOT, SLOTS_MIX, Catalogue
from outfitter_models.data.queries import Queries
from outfitter_models.data.themes import Themes
from outfitter_models.market.sales import LAST_WEEK
from outfitter_models.market.state import Market

# In log-odds, like the rankers' scores. They are set by judgement: a shop that needs them has nothing to fit them to.
LIKENESS, PRICE_GAP = 6.0, 0.4
BOUGHT_TOGETHER, OTHER_COLOURWAY, NOT_WORN_WITH = 6.0, -4.0, -20.0
OTHER_HALF, SAME_SERIES, SAME_SHADE = 2.0, 5.0, 3.0
# A season or a use is given as the reason when two articles share it at least so much.
SHARED = 0.4
MEAN_ROWS = 500
# Of a larger slot, only so many best sellers are compared, with all that were bought with the query.
COMPARED = 5000


@dataclass(frozen=True)
class Matching:
    catalogue: Catalogue
    market: Market
    themes: Themes
    suits_from = 1.0

    def ranked(self, query: Queries, slot: int | None, allowed: Array, k: int, other_halves: bool) -> Shortlists:
        """For one query. With `other_halves`, a bikini top also gets bikini bottoms, whatever `slot` is."""
        catalogue, article = self.catalogue, int(query.article[0])
        scores, linked = buying_scores(catalogue, self.market, article)
        usable = allowed & AUDIENCES_MIX[query.audience][catalogue.audience]
        is_half = np.zeros(catalogue.size, bool)
        if article >= 0:
            usable &= catalogue.product != catalogue.product[article]
            is_half = (catalogue.slot == query.slot) & (self.themes.half * self.themes.half[article] < 0)
        if slot is not None:
            usable &= (catalogue.slot == slot) | (is_half & other_halves)
        rows = np.flatnonzero(usable)
        if len(rows) > (most := max(COMPARED, k)):
            rows = np.sort(rows[np.argpartition(-scores[rows], most)[:most]])

        fit, sources = self._fit(query, rows, is_half[rows])
        if slot is None and query.slot != NO_SLOT:
            # These only fill the list.
            apart = ~(SLOTS_MIX[query.slot][catalogue.slot[rows]] | is_half[rows] | linked[rows])
            fit, sources = fit + NOT_WORN_WITH * apart, sources * ~apart
        scores = scores[rows] + fit + BOUGHT_TOGETHER * (linked & ~is_half)[rows]
        order = np.argsort(-scores, kind="stable")
        is_best_colour = np.zeros(len(rows), bool)
        is_best_colour[order[np.unique(catalogue.product[rows[order]], return_index=True)[1]]] = True
        scores = (scores + OTHER_COLOURWAY * ~(is_best_colour | linked[rows])).astype(np.float32)
        sources += FLAG["best-seller"] * ((sources == 0) | (self.market.features[rows, LAST_WEEK] > 0))
        sources = np.where(linked[rows], FLAG["also-bought"] | sources & FLAG["set"], sources).astype(FLAGS)
        chosen = best(scores, max(k, SHORTLIST))
        return Shortlists(rows[chosen][None].astype(np.int32), scores[chosen][None], sources[chosen][None])

    def suited(self, pieces: Array, rows: Array, prior: Array, count: int, audience: int) -> tuple[Array, Array]:
        kept = best(prior, COMPARED) if len(rows) > COMPARED else np.arange(len(rows))
        scores = prior[kept] + self.agreement(pieces, rows[kept]).mean(axis=0)
        chosen = best(scores, count)
        return rows[kept[chosen]], scores[chosen]

    def agreement(self, firsts: Array, seconds: Array) -> Array:
        catalogue = self.catalogue
        own, other = (self._styles(catalogue.content[rows], catalogue.slot[rows]) for rows in (firsts, seconds))
        return np.asarray(LIKENESS * own @ other.T - self._price_gap(firsts, seconds), np.float32)

    def _fit(self, query: Queries, rows: Array, is_half: Array) -> tuple[Array, Array]:
        """How well each of `rows` suits the query, and the sources that say so."""
        catalogue, themes = self.catalogue, self.themes
        scores, sources = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.int64)
        if query.content.any():
            styles = self._styles(catalogue.content[rows], catalogue.slot[rows])
            scores += LIKENESS * styles @ self._styles(query.content, np.array([query.slot]))[0]
            sources += FLAG["related"] * styles.any(axis=1)
        if query.article[0] < 0:
            return scores, sources
        harmony = Harmony(themes, query.article, rows)
        scores += harmony.scores[0] - CLASH_PENALTY * harmony.clashes[0] - self._price_gap(query.article, rows)[0]
        series, shade = harmony.same(themes.series)[0], harmony.same(themes.shade)[0]
        scores += is_half * (OTHER_HALF + SAME_SERIES * series + SAME_SHADE * shade + SAME_SERIES * (series & shade))
        for source, names in (("same-season", SEASONS), ("same-use", OCCASIONS)):
            sources += FLAG[source] * (harmony.shared(names)[0] >= SHARED)
        if query.slot != NO_SLOT:
            sources += FLAG["set"] * (harmony.is_set[0] & (is_half | SLOTS_MIX[query.slot][catalogue.slot[rows]]))
        return scores, sources

    def _price_gap(self, firsts: Array, seconds: Array) -> Array:
        own, other = self.catalogue.price[firsts, None], self.catalogue.price[seconds]
        ratio = np.divide(other, own, where=own * other > 0, out=np.ones((len(firsts), len(seconds))))
        return np.asarray(PRICE_GAP * np.abs(np.log(ratio)))

    def _styles(self, content: Array, slots: Array) -> Array:
        """How each differs from its slot's average. That leaves its style, and no article is like every query."""
        vectors = likeness_vectors(content)
        described = vectors.any(axis=1)
        for slot in np.unique(slots):
            rows = np.flatnonzero(self.catalogue.slot == slot)
            sample = likeness_vectors(self.catalogue.content[rows[:: len(rows) // MEAN_ROWS + 1]])
            # Shrunk towards zero, or the only article of a slot would have no style.
            vectors[described & (slots == slot)] -= sample.sum(axis=0) / (len(sample) + 2)
        return unit(vectors)
