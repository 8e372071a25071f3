"""Garments to find complements for, in batches of one slot and audience."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, keys_of, parts_of, spans
from outfitter_models.data.catalogue import USUAL_PARTNERS, Catalogue

BATCH = 128


class Queries(NamedTuple):
    """Garments of one slot and audience. `article` is -1 for a photo."""

    slot: int
    audience: int
    article: Array
    content: Array

    def part(self, span: slice) -> "Queries":
        return self._replace(article=self.article[span], content=self.content[span])


def queries_for(catalogue: Catalogue, articles: Array) -> Iterator[tuple[Array, Queries]]:
    """Split articles into batches of one slot and audience, each with its positions in `articles`."""
    kinds = keys_of(catalogue.slot[articles], catalogue.audience[articles])
    for kind in np.unique(kinds):
        positions = np.flatnonzero(kinds == kind)
        slot, audience = map(int, parts_of(kind))
        for span in spans(len(positions), BATCH):
            rows = articles[positions[span]]
            yield positions[span], Queries(slot, audience, rows, catalogue.content[rows])


def usual_partner(catalogue: Catalogue, slot: int, audience: int) -> int:
    """The slot to look in when the caller names none: a bottom asks for a top, a dress for shoes."""
    stocked = (partner for partner in USUAL_PARTNERS[slot] if catalogue.suiting(audience, partner).any())
    return next(stocked, USUAL_PARTNERS[slot][0])
