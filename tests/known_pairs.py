"""Pairs from a known distribution: a bottom of kind `c` goes equally often with tops of kinds c, c + 1 and c + 2."""

import numpy as np

from outfitter_models.arrays import unit
from outfitter_models.content.space import CONTENT_WIDTH
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.data.catalogue import BOTTOM, TOP, UNDATED, WOMEN

KINDS, MODES, EACH, OUTFITS = 8, 3, 30, 4000


def known_pairs():
    random, count = np.random.default_rng(0), KINDS * EACH
    shelf = np.arange(2 * count) // EACH
    content = 2 * unit(
        random.normal(size=(2 * KINDS, CONTENT_WIDTH))[shelf] + random.normal(size=(2 * count, CONTENT_WIDTH)) / 3
    )
    garments = Garments(content, np.repeat([BOTTOM, TOP], count), np.full(2 * count, WOMEN), np.arange(2 * count))
    bottom = random.integers(count, size=OUTFITS)
    top = (
        count
        + (bottom // EACH + random.integers(MODES, size=OUTFITS)) % KINDS * EACH
        + random.integers(EACH, size=OUTFITS)
    )
    outfit = np.tile(np.arange(OUTFITS), 2)
    return (
        garments,
        Pairs.within(outfit, np.concatenate([bottom, top]), np.full(len(outfit), UNDATED), garments),
        shelf % KINDS,
    )
