"""One query's searches of Milvus, with the articles that were added or corrected since the release was built."""

import numpy as np

from outfitter.catalogue.index_upkeep import IndexUpkeep, index_vectors
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import UnavailableError
from outfitter_models.arrays import Array, closest


class IndexSearch:
    """If Milvus fails, the whole slot is searched in memory. `short` says that it found fewer than there are."""

    def __init__(self, upkeep: IndexUpkeep, view: ReleaseView) -> None:
        self.upkeep, self.view = upkeep, view
        self.failed = self.short = False

    def nearest_targets(self, samples: Array, slot: int, audience: int, k: int) -> Array:
        rows = self.rows("target", samples, slot, audience, k)
        return closest(samples, index_vectors(self.view, "target", rows), rows, k)

    def best_prescored(self, queries: Array, slot: int, audience: int, k: int) -> Array:
        return self.rows("prescore", queries, slot, audience, k)

    def rows(self, field: str, queries: Array, slot: int, audience: int, k: int) -> Array:
        """In order: the index's `k` for each query, and all that it does not hold."""
        suiting = np.flatnonzero(self.view.catalogue.suiting(audience, slot))
        changed = self.view.changed
        indexed = int((~changed[suiting]).sum())
        if self.failed or not indexed:
            return suiting
        try:
            found = self.upkeep.index.search(self.view.release.name, field, queries, slot, audience, k)
        except UnavailableError:
            found = np.array([-1])
        # No neighbour at all means that the collection has lost its rows. The upkeep refills it.
        if found.max() < 0:
            self.failed = self.upkeep.down = True
            return suiting
        found = np.where(changed[found], -1, found)
        self.short |= bool((found[:, : min(k, indexed)] < 0).any())
        return np.union1d(found[found >= 0], suiting[changed[suiting]])
