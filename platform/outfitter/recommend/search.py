"""Shortlists and outfits for a garment, from CRAFT and the vector index."""

from collections.abc import Callable
from functools import partial

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import IndexUpkeep, index_vectors
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import UnavailableError
from outfitter.releases.shortlists import ALSO_BOUGHT, BEST_SELLER, LOOK_ALIKE, Question, Shortlist
from outfitter_models.arrays import Array, best, closest, unit
from outfitter_models.complements.model import SHORTLIST, bought_with
from outfitter_models.complements.outfits import compose
from outfitter_models.complements.signals import STALE_PENALTY
from outfitter_models.data.catalogue import NO_SLOT
from outfitter_models.data.queries import Queries, queries_for, usual_partner

# Cosines are stretched to the scale of the rankers' log-odds, on which boosts and diversity are set.
SIMILARITY_SCALE = 12.0
WARM_UP_ARTICLES = 200


class Search:
    """Searches Milvus for the releases that `upkeep` has filled it with, and exactly, in memory, for all others.

    Without `craft`, complements are what is bought together, which is quick enough for any process.
    """

    def __init__(self, catalogues: CatalogueCache, upkeep: IndexUpkeep | None = None, craft: bool = True) -> None:
        self.catalogues, self.upkeep, self.craft = catalogues, upkeep, craft
        self.warm: ReleaseView | None = None

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist:
        """The best few hundred of all articles; or, given `allowed`, at least `k` of those."""
        view = self.catalogues.get(question.release).view
        query = _query(view, question)
        degraded = self.degraded()
        mask = _fitted(allowed, view.catalogue.size)
        mask[query.article[query.article >= 0]] = False
        # Milvus knows nothing of a caller's filters, and most of its neighbours would not pass them.
        upkeep = self.upkeep if allowed is None and not degraded else None
        search = partial(_nearest, upkeep, view, degraded) if upkeep and question.release in upkeep.filled else None
        size = max(SHORTLIST, k)
        if question.similar and query.content.any():
            rows, scores = _look_alikes(view, query, mask, size, search)
            sources = np.full(len(rows), LOOK_ALIKE)
        elif self.craft and view.complements and query.slot != NO_SLOT and not question.similar:
            slot = usual_partner(view.catalogue, query.slot, query.audience) if question.slot is None else question.slot
            found = view.complements.shortlists(
                query, slot, mask, k, question.seed, search and partial(search, "target")
            )
            rows, scores, sources = (values[0, found.article[0] >= 0] for values in found)
        else:
            wanted = query.slot if question.similar else question.slot
            if wanted is None and query.slot != NO_SLOT:
                wanted = usual_partner(view.catalogue, query.slot, query.audience)
            rows, scores, linked = bought_with(view.catalogue, view.market, query.article[0], wanted, mask, k)
            sources = np.where(linked, ALSO_BOUGHT, BEST_SELLER)
        return Shortlist(rows.astype(np.int32), scores, sources.astype(np.uint8), len(rows) < size - 1, degraded)

    def outfits(self, release: str, article_id: str, allowed: Array, count: int) -> list[tuple[list[str], float]]:
        view = self.catalogues.get(release).view
        query = _query(view, Question(release, False, article_id))
        if view.complements is None or query.slot == NO_SLOT:
            return []
        looks = compose(view.complements, query, _fitted(allowed, view.catalogue.size), count)
        return [([view.ids[row] for row in rows], score) for rows, score in looks]

    def degraded(self) -> list[str]:
        return ["index"] if self.upkeep and self.upkeep.down else []

    def warm_up(self) -> None:
        """Prepare the live release's candidates for each slot, which its first callers would otherwise wait for."""
        if (view := self.catalogues.get().view) is not self.warm:
            for _, queries in queries_for(view.catalogue, view.market.by_sales[:WARM_UP_ARTICLES]):
                self.shortlist(Question(view.release.name, False, view.ids[queries.article[0]]))
            self.warm = view


def _nearest(
    upkeep: IndexUpkeep,
    view: ReleaseView,
    degraded: list[str],
    field: str,
    vectors: Array,
    slot: int,
    audience: int,
    k: int,
) -> Array:
    """Milvus's neighbours and the articles added since the release, ranked exactly; everything if it is down."""
    suiting = view.catalogue.suiting(audience, slot)
    try:
        found = upkeep.index.search(view.release.name, field, vectors, slot, audience, k)
        indexed = suiting[: view.release.articles.height]
        # A graph search under a narrow filter can come back short, and a list must not.
        if (found >= 0).sum(axis=1).min() >= min(k, indexed.sum()):
            indexed[:] = False
            indexed[found[found >= 0]] = True
    except UnavailableError:
        upkeep.down = True
        degraded.append("index")
    rows = np.flatnonzero(suiting)
    return closest(vectors, index_vectors(view, rows, field)[field], rows, k)


def _look_alikes(
    view: ReleaseView, query: Queries, allowed: Array, k: int, search: Callable[..., Array] | None
) -> tuple[Array, Array]:
    vector = unit(query.content)
    if search:
        # Wider than the list, because old stock among the nearest gives way to fresher articles behind it.
        rows = np.sort(search("content", vector, query.slot, query.audience, 2 * k)[0])
    else:
        rows = np.flatnonzero(view.catalogue.suiting(query.audience, query.slot))
    rows = rows[(rows >= 0) & allowed[rows]]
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


def _fitted(allowed: Array | None, size: int) -> Array:
    """A caller's mask may be a moment older or newer than this catalogue, which only ever grows at its end."""
    return np.ones(size, bool) if allowed is None else np.pad(allowed[:size], (0, max(size - len(allowed), 0)))
