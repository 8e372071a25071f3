"""The slow half of article queries: CRAFT, the vector index and photos. A server runs it in a deployment of its own."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from outfitter.audience import Audiences
from outfitter.errors import UnavailableError
from outfitter.names import Audience, Slot
from outfitter.queries import AudienceOptions, Prospect, Seen
from outfitter.shortlists import ALSO_BOUGHT, BEST_SELLER, LOOK_ALIKE, Question, Shortlist
from outfitter.stock import Range, Stocks
from outfitter_models.arrays import Array, best, closest, unit
from outfitter_models.catalogue import NO_SLOT
from outfitter_models.complement_signals import STALE_PENALTY
from outfitter_models.complements import SHORTLIST, bought_with
from outfitter_models.outfits import compose
from outfitter_models.queries import Queries, queries_for, usual_partner

if TYPE_CHECKING:
    from outfitter.index import Index
    from outfitter.sight import Sight

# Cosines are stretched to the scale of the rankers' log-odds, on which boosts and diversity are set.
SIMILARITY_SCALE = 12.0
WARM_UP_ARTICLES = 200


class Finder:
    """Searches Milvus for the releases in `indexed`, and exactly, in memory, for all others.

    Without `craft`, complements are what is bought together, which is quick enough for any process.
    """

    def __init__(self, stocks: Stocks, index: "Index | None" = None, craft: bool = True) -> None:
        self.stocks, self.index, self.indexed = stocks, index, set[str]()
        self.index_down, self.craft, self.audiences = False, craft, Audiences(stocks.home)
        self.warm: Range | None = None

    @cached_property
    def sight(self) -> "Sight":
        from outfitter.sight import Sight

        return Sight()

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist:
        """The best few hundred of all articles; or, given `allowed`, at least `k` of those."""
        known = self.stocks.get(question.release).range
        query = _query(known, question)
        degraded = self.degraded()
        mask = _fitted(allowed, known.catalogue.size)
        mask[query.article[query.article >= 0]] = False
        # Milvus knows nothing of a caller's filters, and most of its neighbours would not pass them.
        by_index = allowed is None and question.release in self.indexed and not degraded
        search = partial(self._search, known, degraded) if by_index else None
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

    def audience(self, release: str, article_id: str, options: AudienceOptions) -> list[Prospect]:
        known = self.stocks.get(release).range
        return self.audiences.of(known, known.row(article_id), options)

    def see(self, release: str, photo: bytes, of: Slot | None, audience: Audience | None) -> tuple[Array, Seen]:
        return self.sight.garment_in(self.stocks.get(release).range, photo, of, audience)

    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]:
        return self.sight.encode_article(self.stocks.get(release).release.model, picture, text)

    def degraded(self) -> list[str]:
        return ["index"] if self.index_down else []

    def warm_up(self) -> None:
        """Lay out the live release's racks, which its first callers would otherwise wait for."""
        if (known := self.stocks.get().range) is not self.warm:
            for _, queries in queries_for(known.catalogue, known.market.by_sales[:WARM_UP_ARTICLES]):
                self.shortlist(Question(known.release.name, False, known.ids[queries.article[0]]))
            self.warm = known

    def keep_index(self) -> None:
        """Fill the index for the releases that may be served, and drop what is gone. Safe to call again and again."""
        if self.index is None:
            return
        home = self.stocks.home
        try:
            for name in dict.fromkeys([self.stocks.live_name(), *home.servable()]):
                if name not in self.indexed or self.index_down:
                    fill_index(self.index, self.stocks.get(name).range)
                    self.indexed.add(name)
            self.index.drop_all_but(home.release_names())
            self.index_down = False
        except UnavailableError:
            self.index_down = True
            self.indexed.clear()
            raise

    def _search(
        self, known: Range, degraded: list[str], field: str, vectors: Array, slot: int, audience: int, k: int
    ) -> Array:
        """Milvus's neighbours and the articles added since the release, ranked exactly; everything if it is down."""
        assert self.index is not None
        suiting = known.catalogue.suiting(audience, slot)
        try:
            found = self.index.search(known.release.name, field, vectors, slot, audience, k)
            indexed = suiting[: known.release.articles.height]
            # A graph search under a narrow filter can come back short, and a list must not.
            if (found >= 0).sum(axis=1).min() >= min(k, indexed.sum()):
                indexed[:] = False
                indexed[found[found >= 0]] = True
        except UnavailableError:
            self.index_down = True
            degraded.append("index")
        rows = np.flatnonzero(suiting)
        return closest(vectors, index_vectors(known, rows, field)[field], rows, k)


def index_vectors(known: Range, rows: Array, only: str | None = None) -> dict[str, Array]:
    stylist = known.release.model.stylist
    fields: dict[str, Callable[[Array], Array]] = {"content": unit} | ({"target": stylist.targets} if stylist else {})
    return {name: of(known.catalogue.content[rows]) for name, of in fields.items() if only in (None, name)}


def fill_index(index: "Index", known: Range) -> None:
    release = known.release
    index.fill(release.name, release.moment.catalogue, index_vectors(known, np.arange(release.articles.height)))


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
