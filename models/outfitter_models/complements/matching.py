"""Complements where no pairs have taught CRAFT: by product details, after whatever buyers chose together."""

from dataclasses import dataclass

import numpy as np

from outfitter_models.arrays import Array, best, unit
from outfitter_models.complements.model import SHORTLIST, Shortlists, buying_scores
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.content.space import likeness_vectors
from outfitter_models.data.catalogue import AUDIENCES_MIX, Catalogue
from outfitter_models.data.queries import Queries
from outfitter_models.data.themes import NEUTRAL, USES, Themes
from outfitter_models.market.sales import LAST_WEEK
from outfitter_models.market.state import Market

# In log-odds, like the rankers' scores. They are set by judgement: a shop that needs them has nothing to fit them to.
LIKENESS, SEASON, USE, PRICE_GAP = 6.0, 1.2, 1.2, 0.4
SAME_HUE, WITH_NEUTRAL, CLASH = 0.4, 0.3, -0.8
BOUGHT_TOGETHER, OTHER_COLOURWAY = 6.0, -4.0
# A season or a use is given as the reason when two articles share it at least so much.
SHARED = 0.4
MEAN_ROWS = 500
# Of a larger slot, only so many best sellers are compared, with all that were bought with the query.
COMPARED = 5000
_SPORT, _FORMAL, _OUTDOOR = map(USES.index, ("sport", "formal", "outdoor"))
_USES_MIX = np.eye(len(USES), dtype=np.float32)
_USES_MIX[_FORMAL, [_SPORT, _OUTDOOR]] = _USES_MIX[[_SPORT, _OUTDOOR], _FORMAL] = -1


@dataclass(frozen=True)
class Matching:
    catalogue: Catalogue
    market: Market
    themes: Themes

    def ranked(self, query: Queries, slot: int | None, allowed: Array, k: int, linked_anywhere: bool) -> Shortlists:
        """For one query. With `linked_anywhere`, what was bought with it may be of any slot."""
        catalogue, article = self.catalogue, int(query.article[0])
        scores, linked = buying_scores(catalogue, self.market, article)
        usable = allowed & AUDIENCES_MIX[query.audience][catalogue.audience]
        if article >= 0:
            usable &= catalogue.product != catalogue.product[article]
        if slot is not None:
            usable &= (catalogue.slot == slot) | (linked & linked_anywhere)
        rows = np.flatnonzero(usable)
        if len(rows) > (most := max(COMPARED, k)):
            rows = np.sort(rows[np.argpartition(-scores[rows], most)[:most]])

        fit, sources = self._fit(query, rows)
        scores = scores[rows] + fit + BOUGHT_TOGETHER * linked[rows]
        order = np.argsort(-scores, kind="stable")
        is_best_colour = np.zeros(len(rows), bool)
        is_best_colour[order[np.unique(catalogue.product[rows[order]], return_index=True)[1]]] = True
        scores = (scores + OTHER_COLOURWAY * ~(is_best_colour | linked[rows])).astype(np.float32)
        sources += FLAG["best-seller"] * ((sources == 0) | (self.market.features[rows, LAST_WEEK] > 0))
        sources = np.where(linked[rows], FLAG["also-bought"], sources).astype(FLAGS)
        chosen = best(scores, max(k, SHORTLIST))
        return Shortlists(rows[chosen][None].astype(np.int32), scores[chosen][None], sources[chosen][None])

    def shortlists(self, queries: Queries, slot: int, allowed: Array) -> Shortlists:
        return self.ranked(queries, slot, allowed, 0, linked_anywhere=False)

    def compatibility(self, queries: Queries, slot: int, articles: Array) -> Array:
        """Scores for given articles, (queries, candidates)."""
        return np.stack([self._fit(queries.part(slice(i, i + 1)), rows)[0] for i, rows in enumerate(articles)])

    def _fit(self, query: Queries, rows: Array) -> tuple[Array, Array]:
        """How well each of `rows` suits the query, and the sources that say so."""
        scores, sources = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.int64)
        if query.content.any():
            styles = self._styles(self.catalogue.content[rows], self.catalogue.slot[rows])
            scores += LIKENESS * styles @ self._styles(query.content, np.array([query.slot]))[0]
            sources += FLAG["related"] * styles.any(axis=1)
        if (article := query.article[0]) < 0:
            return scores, sources
        themes, price = self.themes, self.catalogue.price
        season, use = themes.warmth[rows] * themes.warmth[article], themes.uses[rows] @ _USES_MIX @ themes.uses[article]
        # A mismatch is worse than a match is good.
        scores += sum(weight * np.minimum(value, 2 * value) for weight, value in ((SEASON, season), (USE, use)))
        scores += _colour_scores(themes.colour[article], themes.colour[rows])
        scores += CLASH * (themes.patterned[article] & themes.patterned[rows])
        if price[article] > 0:
            scores -= PRICE_GAP * np.abs(np.log(np.where(price[rows] > 0, price[rows] / price[article], 1)))
        return scores, sources + FLAG["same-season"] * (season >= SHARED) + FLAG["same-use"] * (use >= SHARED)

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


def _colour_scores(own: int, others: Array) -> Array:
    if own < NEUTRAL:
        return np.zeros(len(others))
    with_hue = np.where(others == own, SAME_HUE, CLASH) if own > NEUTRAL else WITH_NEUTRAL
    return np.asarray(np.select([others > NEUTRAL, others == NEUTRAL], [with_hue, WITH_NEUTRAL], 0))
