"""What a recommender asks of the search service, which may run in another process."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.model import SHORTLIST, Complements, Shortlists
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.data.catalogue import IN_OUTFITS, NO_SLOT, Catalogue
from outfitter_models.data.queries import queries_for, usual_partner

PREPARED_ARTICLES = 8000
SOURCE_NAMES = tuple(FLAG)
LOOK_ALIKE = FLAG["look-alike"]


@dataclass(frozen=True)
class Question:
    """About one garment. `slot` is where to look for complements; `content` stands in for an article, for a photo."""

    release: str
    similar: bool
    article_id: str | None
    slot: int | None = None
    seed: int = 0
    content: tuple[Array, int, int] | None = None  # With the garment's slot and audience.
    basket: tuple[str, ...] = ()  # Articles that the complements must all suit, in place of the one.


@dataclass(frozen=True)
class Shortlist:
    """`rows` suit any process, because a release's catalogue only grows at its end."""

    rows: Array
    scores: Array
    sources: Array  # One bit for each of SOURCE_NAMES.
    exhaustive: bool
    degraded: list[str] = field(default_factory=list)


class Prepared(NamedTuple):
    """The complements of the best sellers, each in its usual partner's slot, as a build worked them out."""

    asked: Array
    slot: Array  # NO_SLOT where the complements are out of date.
    article: Array
    score: Array
    sources: Array

    @classmethod
    def by(cls, model: Complements | None) -> "Prepared | None":
        if model is None:
            return None
        catalogue, by_sales = model.catalogue, model.market.by_sales
        asked = np.sort(by_sales[IN_OUTFITS[catalogue.slot[by_sales]]][:PREPARED_ARTICLES])
        slots, shape = np.zeros(len(asked), np.int8), (len(asked), SHORTLIST)
        tables = Shortlists(np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.zeros(shape, FLAGS))
        for positions, queries in queries_for(catalogue, asked):
            slots[positions] = slot = usual_partner(catalogue, queries.slot, queries.audience)
            shortlists = model.shortlists(queries, slot, np.ones(catalogue.size, bool))
            for table, found in zip(tables, shortlists, strict=True):
                table[positions, : found.shape[1]] = found
        return cls(asked, slots, *tables)

    def after_changes(self, catalogue: Catalogue, changed: Array) -> "Prepared":
        """Without the lists that an article in the mask `changed` is the query of, is in, or could join."""
        slots = self.slot.copy()
        slots[changed[self.asked] | np.append(changed, False)[self.article].any(axis=1)] = NO_SLOT
        for positions, queries in queries_for(catalogue, self.asked):
            partner = usual_partner(catalogue, queries.slot, queries.audience)
            if catalogue.suiting(queries.audience, partner)[changed].any():
                slots[positions] = NO_SLOT
        return self._replace(slot=slots)

    def answer(self, question: Question, row: int) -> Shortlist | None:
        place = min(int(np.searchsorted(self.asked, row)), len(self.asked) - 1)
        if question.similar or question.seed or place < 0 or self.asked[place] != row:
            return None
        if self.slot[place] == NO_SLOT or question.slot not in (None, self.slot[place]):
            return None
        found = slice(np.count_nonzero(self.article[place] >= 0))
        rows = self.article[place, found]
        return Shortlist(rows, self.score[place, found], self.sources[place, found], len(rows) < SHORTLIST)
