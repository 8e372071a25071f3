"""Which method finds a garment's complements. The endpoint, export and evaluation all choose here."""

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.matching import Matching
from outfitter_models.complements.model import Complements, Retriever, bought_with
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.data.catalogue import IN_OUTFITS, NO_SLOT, Catalogue
from outfitter_models.data.queries import Queries, usual_partner
from outfitter_models.data.themes import Themes
from outfitter_models.market.state import Market


def slot_to_search(catalogue: Catalogue, queries: Queries, slot: int | None) -> int | None:
    """`slot`, or else the queries' usual partner. For garments that have no slot that is None, which means any."""
    if slot is None and queries.slot != NO_SLOT:
        return usual_partner(catalogue, queries.slot, queries.audience)
    return slot


def outfit_model(
    catalogue: Catalogue, market: Market, model: Complements | None, themes: Themes | None, slot: int
) -> Complements | Matching | None:
    """What composes looks around a garment of `slot`, if anything can."""
    if model and IN_OUTFITS[slot]:
        return model
    return Matching(catalogue, market, themes) if themes and slot != NO_SLOT else None


def find_complements(
    catalogue: Catalogue,
    market: Market,
    model: Complements | None,
    themes: Themes | None,
    queries: Queries,
    slot: int | None,
    allowed: Array,
    k: int,
    seed: int = 0,
    index: Retriever | None = None,
) -> list[tuple[Array, Array, Array]]:
    """For each query, at least `k` articles if so many are allowed, best first, with their scores and sources.

    They come from `model` if it has learned both slots. Otherwise they are what is bought together and then what
    matches by product details or, in a release that has no `themes`, what sells.
    """
    named, slot = slot is not None, slot_to_search(catalogue, queries, slot)
    if themes and not named and slot is not None and not catalogue.suiting(queries.audience, slot).any():
        slot = None
    if model and slot is not None and IN_OUTFITS[[queries.slot, slot]].all():
        found = zip(*model.shortlists(queries, slot, allowed, k, seed, index), strict=True)
        return [(rows[rows >= 0], scores[rows >= 0], sources[rows >= 0]) for rows, scores, sources in found]
    if themes:
        # What is bought with a bra or a bikini top is its other half, which is of the same slot.
        matching, anywhere = Matching(catalogue, market, themes), not named and not IN_OUTFITS[queries.slot]
        each = (queries.part(slice(i, i + 1)) for i in range(len(queries.article)))
        lists = (matching.ranked(query, slot, allowed, k, anywhere) for query in each)
        return [(rows[0], scores[0], sources[0]) for rows, scores, sources in lists]
    bought = (bought_with(catalogue, market, article, slot, allowed, k) for article in queries.article)
    together, selling = np.array([FLAG["also-bought"], FLAG["best-seller"]], FLAGS)
    return [(rows, scores, np.asarray(np.where(linked, together, selling))) for rows, scores, linked in bought]
