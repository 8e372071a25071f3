"""Reading a basket as one person's outfit: which of its articles belong together, and what they lack."""

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.complements.harmony import Harmony
from outfitter_models.complements.styling import audience_of
from outfitter_models.data.catalogue import AUDIENCES_MIX, IN_OUTFITS, LAYERED, OUTFIT_ORDER, SLOTS_MIX, Catalogue
from outfitter_models.data.themes import Themes

MAX_PIECES = 6


def outfit_in(catalogue: Catalogue, themes: Themes, basket: Array) -> Array:
    """The most articles that suit one wearer and occasion. `basket` is oldest first, and the newest win a tie."""
    rows = basket[IN_OUTFITS[catalogue.slot[basket]]][::-1]
    audiences = catalogue.audience[rows]
    mixes = AUDIENCES_MIX[audiences][:, audiences] & ~Harmony(themes, rows, rows).clashes

    def around(first: int) -> list[int]:
        kept = [first]
        for other in range(len(rows)):
            if other != first and mixes[other, kept].all():
                kept.append(other)
        return kept

    largest = max(map(around, range(len(rows))), key=len, default=[])
    return np.asarray(rows[sorted(largest)[:MAX_PIECES][::-1]])


def missing_slots(catalogue: Catalogue, pieces: Array) -> list[int]:
    """Those that are stocked and can be worn with every piece. A whole outfit still takes more accessories."""
    audience, worn = audience_of(catalogue, pieces), catalogue.slot[pieces]
    stocked = [slot for slot in OUTFIT_ORDER if catalogue.suiting(audience, slot).any()]
    return [slot for slot in stocked if SLOTS_MIX[slot, worn].all()] or [slot for slot in stocked if LAYERED[slot]]
