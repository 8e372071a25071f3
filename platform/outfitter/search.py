"""Shortlists and outfits for a garment, from CRAFT and the vector index."""

from collections.abc import Callable
from functools import partial

import numpy as np

from outfitter.errors import UnavailableError
from outfitter.index_upkeep import IndexUpkeep, index_vectors
from outfitter.shortlists import ALSO_BOUGHT, BEST_SELLER, LOOK_ALIKE, Question, Shortlist
from outfitter.stock import Range, Stocks
from outfitter_models.arrays import Array, best, closest, unit
from outfitter_models.catalogue import NO_SLOT
from outfitter_models.complement_signals import STALE_PENALTY
from outfitter_models.complements import SHORTLIST, bought_with
from outfitter_models.outfits import compose
from outfitter_models.queries import Queries, queries_for, usual_partner

# Cosines are stretched to the scale of the rankers' log-odds, on which boosts and diversity are set.
SIMILARITY_SCALE = 12.0
WARM_UP_ARTICLES = 200


class Search:
    """Searches Milvus for the releases that `upkeep` has filled it with, and exactly, in memory, for all others.

    Without `craft`, complements are what is bought together, which is quick enough for any process.
    """

    def __init__(self, stocks: Stocks, upkeep: IndexUpkeep | None = None, craft: bool = True) -> None:
        self.stocks, self.upkeep, self.craft = stocks, upkeep, craft
        self.warm: Range | None = None

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist:
        """The best few hundred of all articles; or, given `allowed`, at least `k` of those."""
        known = self.stocks.get(question.release).range
        query = _query(known, question)
        degraded = self.degraded()
        mask = _fitted(allowed, known.catalogue.size)
        mask[query.article[query.article >= 0]] = False
        # Milvus knows nothing of a caller's filters, and most of its neighbours would not pass them.
        upkeep = self.upkeep if allowed is None and not degraded else None
        search = partial(_nearest, upkeep, known, degraded) if upkeep and question.release in upkeep.filled else None
        size = max(SHORTLIST, k)
        if question.similar and query.content.any():
            rows, scores = _look_alikes(known, query, mask, size, search)
            sources = np.full(len(rows), LOOK_ALIKE)
        elif self.craft and known.complements and query.slot != NO_SLOT and not question.similar:
            slot = (
                usual_partner(known.catalogue, query.slot, query.audience) if question.slot is None else question.slot
            )
            found = known.complements.shortlists(
                query, slot, mask, k, question.seed, search and partial(search, "target")
            )
            rows, scores, sources = (values[0, found.article[0] >= 0] for values in found)
        else:
            wanted = query.slot if question.similar else question.slot
            if wanted is None and query.slot != NO_SLOT:
                wanted = usual_partner(known.catalogue, query.slot, query.audience)
            rows, scores, linked = bought_with(known.catalogue, known.market, query.article[0], wanted, mask, k)
            sources = np.where(linked, ALSO_BOUGHT, BEST_SELLER)
        return Shortlist(rows.astype(np.int32), scores, sources.astype(np.uint8), len(rows) < size - 1, degraded)

    def outfits(self, release: str, article_id: str, allowed: Array, count: int) -> list[tuple[list[str], float]]:
        known = self.stocks.get(release).range
        query = _query(known, Question(release, False, article_id))
        if known.complements is None or query.slot == NO_SLOT:
            return []
        looks = compose(known.complements, query, _fitted(allowed, known.catalogue.size), count)
        return [([known.ids[row] for row in rows], score) for rows, score in looks]

    def degraded(self) -> list[str]:
        return ["index"] if self.upkeep and self.upkeep.down else []

    def warm_up(self) -> None:
        """Prepare the live release's candidates for each slot, which its first callers would otherwise wait for."""
        if (known := self.stocks.get().range) is not self.warm:
            for _, queries in queries_for(known.catalogue, known.market.by_sales[:WARM_UP_ARTICLES]):
                self.shortlist(Question(known.release.name, False, known.ids[queries.article[0]]))
            self.warm = known


def _nearest(
    upkeep: IndexUpkeep, known: Range, degraded: list[str], field: str, vectors: Array, slot: int, audience: int, k: int
) -> Array:
    """Milvus's neighbours and the articles added since the release, ranked exactly; everything if it is down."""
    suiting = known.catalogue.suiting(audience, slot)
    try:
        found = upkeep.index.search(known.release.name, field, vectors, slot, audience, k)
        indexed = suiting[: known.release.articles.height]
        # A graph search under a narrow filter can come back short, and a list must not.
        if (found >= 0).sum(axis=1).min() >= min(k, indexed.sum()):
            indexed[:] = False
            indexed[found[found >= 0]] = True
    except UnavailableError:
        upkeep.down = True
        degraded.append("index")
    rows = np.flatnonzero(suiting)
    return closest(vectors, index_vectors(known, rows, field)[field], rows, k)


def _look_alikes(
    known: Range, query: Queries, allowed: Array, k: int, search: Callable[..., Array] | None
) -> tuple[Array, Array]:
    vector = unit(query.content)
    if search:
        # Wider than the list, because old stock among the nearest gives way to fresher articles behind it.
        rows = np.sort(search("content", vector, query.slot, query.audience, 2 * k)[0])
    else:
        rows = np.flatnonzero(known.catalogue.suiting(query.audience, query.slot))
    rows = rows[(rows >= 0) & allowed[rows]]
    scores = SIMILARITY_SCALE * unit(known.catalogue.content[rows]) @ vector[0]
    scores -= STALE_PENALTY * (1 - known.market.freshness[rows])
    order = best(scores, k)
    return rows[order], scores[order]


def _query(known: Range, question: Question) -> Queries:
    if question.content:
        content, slot, audience = question.content
        return Queries(slot, audience, np.array([-1]), content[None])
    row, catalogue = known.row(str(question.article_id)), known.catalogue
    return Queries(
        int(catalogue.slot[row]), int(catalogue.audience[row]), np.array([row]), catalogue.content[row, None]
    )


def _fitted(allowed: Array | None, size: int) -> Array:
    """A caller's mask may be a moment older or newer than this catalogue, which only ever grows at its end."""
    return np.ones(size, bool) if allowed is None else np.pad(allowed[:size], (0, max(size - len(allowed), 0)))
