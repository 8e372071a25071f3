"""Which method finds a garment's complements. The endpoint, export and evaluation all choose here."""

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.model import Complements, Retriever, bought_with
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.data.catalogue import NO_SLOT, Catalogue
from outfitter_models.data.queries import Queries, usual_partner
from outfitter_models.market.state import Market


def slot_to_search(catalogue: Catalogue, queries: Queries, slot: int | None) -> int | None:
    """`slot`, or else the queries' usual partner. For garments that have no slot that is None, which means any."""
    if slot is None and queries.slot != NO_SLOT:
        return usual_partner(catalogue, queries.slot, queries.audience)
    return slot


def find_complements(
    catalogue: Catalogue,
    market: Market,
    model: Complements | None,
    queries: Queries,
    slot: int | None,
    allowed: Array,
    k: int,
    seed: int = 0,
    index: Retriever | None = None,
) -> list[tuple[Array, Array, Array]]:
    """For each query, at least `k` articles if so many are allowed, best first, with their scores and sources.

    They come from `model` if there is one and the queries have a slot, and are otherwise what is bought together.
    """
    slot = slot_to_search(catalogue, queries, slot)
    if model is None or slot is None or queries.slot == NO_SLOT:
        bought = (bought_with(catalogue, market, article, slot, allowed, k) for article in queries.article)
        together, selling = np.array([FLAG["also-bought"], FLAG["best-seller"]], FLAGS)
        return [(rows, scores, np.asarray(np.where(linked, together, selling))) for rows, scores, linked in bought]
    found = zip(*model.shortlists(queries, slot, allowed, k, seed, index), strict=True)
    return [(rows[rows >= 0], scores[rows >= 0], sources[rows >= 0]) for rows, scores, sources in found]
