"""Which method finds a garment's complements. The endpoint, export and evaluation all ask here."""

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.matching import Matching
from outfitter_models.complements.model import Complements, Retriever, bought_with
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.data.catalogue import IN_OUTFITS, LAYERED, NO_SLOT, SLOTS_MIX, Catalogue
from outfitter_models.data.queries import Queries, usual_partner
from outfitter_models.data.themes import Themes
from outfitter_models.market.state import Market


def slot_to_search(catalogue: Catalogue, queries: Queries, slot: int | None) -> int | None:
    """`slot`, or else the queries' usual partner. None, which means anywhere, for queries that have no slot."""
    if slot is None and queries.slot != NO_SLOT:
        return usual_partner(catalogue, queries.slot, queries.audience)
    return slot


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
    matches by product details. For slots that are not worn together, or with no `themes`, what sells comes second.
    """
    named, slot = slot is not None, slot_to_search(catalogue, queries, slot)
    if themes and not named and slot is not None and not catalogue.suiting(queries.audience, slot).any():
        slot = None
    mixes = slot is not None and queries.slot != NO_SLOT and SLOTS_MIX[queries.slot, slot]
    if model and slot is not None and mixes and IN_OUTFITS[[queries.slot, slot]].all():
        found = zip(*model.shortlists(queries, slot, allowed, k, seed, index), strict=True)
        return [(rows[rows >= 0], scores[rows >= 0], sources[rows >= 0]) for rows, scores, sources in found]
    if themes and (mixes or slot is None or queries.slot == NO_SLOT or (slot == queries.slot and LAYERED[slot])):
        matching, each = Matching(catalogue, market, themes), range(len(queries.article))
        lists = (matching.ranked(queries.part(slice(i, i + 1)), slot, allowed, k, not named) for i in each)
        return [(rows[0], scores[0], sources[0]) for rows, scores, sources in lists]
    bought = (bought_with(catalogue, market, article, slot, allowed, k) for article in queries.article)
    together, selling = np.array([FLAG["also-bought"], FLAG["best-seller"]], FLAGS)
    return [(rows, scores, np.asarray(np.where(linked, together, selling))) for rows, scores, linked in bought]
