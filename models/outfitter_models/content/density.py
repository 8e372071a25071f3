"""How common a garment's look is. CRAFT's advantage is said to lie with the rare ones."""

import numpy as np

from outfitter_models.arrays import Array, nearest
from outfitter_models.content.space import likeness_vectors
from outfitter_models.data.catalogue import Catalogue

DENSITIES = ("common", "middling", "rare")
NEIGHBOURS = 25


def density_bins(catalogue: Catalogue, articles: Array) -> Array:
    """Thirds of `articles`, which share a slot, by mean distance to their 25 nearest in it: 0 common, 2 rare."""
    vectors = likeness_vectors(catalogue.content)
    found = nearest(
        vectors[articles], vectors, np.flatnonzero(catalogue.slot == catalogue.slot[articles[0]]), NEIGHBOURS + 1
    )
    distance = np.sqrt(np.maximum(2 - 2 * found.score[:, 1:], 0)).mean(axis=1)
    return np.asarray(distance.argsort(kind="stable").argsort() * len(DENSITIES) // len(articles))
