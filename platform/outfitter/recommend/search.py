"""Shortlists and outfits for a garment, from CRAFT and the vector index."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import IndexUpkeep
from outfitter.catalogue.release_view import ReleaseView
from outfitter.catalogue.retrieval import IndexSearch
from outfitter.releases.shortlists import LOOK_ALIKE, Question, Shortlist
from outfitter_models.arrays import Array, best, padded, unit
from outfitter_models.complements.choice import find_complements
from outfitter_models.complements.matching import Matching
from outfitter_models.complements.model import SHORTLIST
from outfitter_models.complements.outfits import Look, Wishes, compose
from outfitter_models.complements.signals import STALE_PENALTY
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.complements.styling import Stylist, suiting
from outfitter_models.data.catalogue import IN_OUTFITS, LAYERED, NO_SLOT, SLOTS_MIX, TOP
from outfitter_models.data.history import Customers
from outfitter_models.data.queries import Queries, queries_for

# Cosines are stretched to the scale of the rankers' log-odds, on which boosts and diversity are set.
SIMILARITY_SCALE = 12.0
BASKET_SHORTLIST = 96
WARM_UP_ARTICLES = 200


class Search:
    """Searches Milvus for the releases that `upkeep` has filled it with, and exactly, in memory, for all others.

    Without `craft`, complements go by sales and product details, which is quick enough for any process.
    """

    def __init__(self, catalogues: CatalogueCache, upkeep: IndexUpkeep | None = None, craft: bool = True) -> None:
        self.catalogues, self.upkeep, self.craft = catalogues, upkeep, craft
        self.warm: ReleaseView | None = None

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist:
        """The best few hundred of all articles; or, given `allowed`, at least `k` of those."""
        view = self.catalogues.get(question.release).view
        mask = np.ones(view.catalogue.size, bool) if allowed is None else padded(allowed, view.catalogue.size)
        if question.basket and question.slot is not None:
            return self._for_basket(view, question.basket, question.slot, mask, max(BASKET_SHORTLIST, k))
        query = _query(view, question)
        mask[query.article[query.article >= 0]] = False
        # Milvus knows nothing of a caller's filters, and most of its neighbours would not pass them.
        upkeep = self.upkeep if allowed is None and not self.degraded() else None
        index = IndexSearch(upkeep, view) if upkeep and question.release in upkeep.filled else None
        size = max(SHORTLIST, k)
        if question.similar and query.content.any():
            rows, scores = _look_alikes(view, query, mask, size, index)
            sources = np.full(len(rows), LOOK_ALIKE)
        else:
            model = view.complements if self.craft and not question.similar else None
            slot = query.slot if question.similar else question.slot
            ((rows, scores, sources),) = find_complements(
                view.catalogue, view.market, model, view.state.themes, query, slot, mask, k, question.seed, index
            )
        exhaustive = len(rows) < size - 1 and not (index and index.short)
        degraded = ["index"] if index and index.failed else self.degraded()
        return Shortlist(rows.astype(np.int32), scores, sources.astype(FLAGS), exhaustive, degraded)

    def outfits(self, release: str, article_id: str, wishes: Wishes, customer: Customers | None) -> list[Look]:
        view = self.catalogues.get(release).view
        row, wishes = view.row(article_id), wishes.padded(view.catalogue.size)
        if view.catalogue.slot[row] == NO_SLOT:
            return []
        preference = partial(view.personal.preference, customer) if customer else None
        return compose(self._stylist(view, row), row, wishes, preference)

    def _for_basket(self, view: ReleaseView, ids: Sequence[str], slot: int, allowed: Array, size: int) -> Shortlist:
        pieces = np.array([view.row(article_id) for article_id in ids])
        # Asked for more tops, a basket's own top says nothing of which.
        worn_with = SLOTS_MIX[slot][view.catalogue.slot[pieces]]
        if not worn_with.any() and not LAYERED[slot]:
            return self.shortlist(Question(view.release.name, False, ids[-1], slot), allowed, size)
        pieces = pieces[worn_with] if worn_with.any() else pieces
        stylist = self._stylist(view, pieces[0], slot)
        rows, scores = suiting(stylist, pieces, slot, allowed, size)
        sources = np.full(len(rows), FLAG["related" if isinstance(stylist, Matching) else "match"], FLAGS)
        return Shortlist(rows.astype(np.int32), scores.astype(np.float32), sources, len(rows) < size)

    def _stylist(self, view: ReleaseView, article: int, slot: int = TOP) -> Stylist:
        if self.craft and IN_OUTFITS[[view.catalogue.slot[article], slot]].all() and view.complements:
            return view.complements
        return Matching(view.catalogue, view.market, view.themes)

    def degraded(self) -> list[str]:
        return ["index"] if self.upkeep and self.upkeep.down else []

    def warm_up(self) -> None:
        """Prepare the live release's candidates for each slot, which its first callers would otherwise wait for."""
        if (view := self.catalogues.get().view) is not self.warm:
            for _, queries in queries_for(view.catalogue, view.market.by_sales[:WARM_UP_ARTICLES]):
                self.shortlist(Question(view.release.name, False, view.ids[queries.article[0]]))
            self.warm = view


def _look_alikes(
    view: ReleaseView, query: Queries, allowed: Array, k: int, index: IndexSearch | None
) -> tuple[Array, Array]:
    vector = unit(query.content)
    if index:
        # Wider than the list, because old stock among the nearest gives way to fresher articles behind it.
        rows = index.rows("content", vector, query.slot, query.audience, 2 * k)
    else:
        rows = np.flatnonzero(view.catalogue.suiting(query.audience, query.slot))
    rows = rows[allowed[rows]]
    scores = SIMILARITY_SCALE * unit(view.catalogue.content[rows]) @ vector[0]
    scores -= STALE_PENALTY * (1 - view.market.freshness[rows])
    order = best(scores, k)
    return rows[order], scores[order]


def _query(view: ReleaseView, question: Question) -> Queries:
    if question.content:
        content, slot, audience = question.content
        return Queries(slot, audience, np.array([-1]), content[None])
    row, catalogue = view.row(str(question.article_id)), view.catalogue
    return Queries(
        int(catalogue.slot[row]), int(catalogue.audience[row]), np.array([row]), catalogue.content[row, None]
    )
