"""Keeping Milvus filled with the releases that may be served."""

from typing import TYPE_CHECKING

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import UnavailableError
from outfitter.names import AUDIENCES, SLOTS
from outfitter_models.arrays import Array, unit
from outfitter_models.complements import model

if TYPE_CHECKING:
    from outfitter.stores.index import Index


class IndexUpkeep:
    """Knows the releases that the index is `filled` with, and whether it is `down`."""

    def __init__(self, catalogues: CatalogueCache, index: "Index") -> None:
        self.catalogues, self.index, self.filled, self.down = catalogues, index, set[str](), False

    def run(self) -> None:
        """Fill the index for the releases that may be served, and drop what is gone. Safe to call again and again."""
        home = self.catalogues.home
        try:
            for name in dict.fromkeys([self.catalogues.live_name(), *home.servable()]):
                if name not in self.filled or self.down:
                    fill_index(self.index, self.catalogues.get(name).view)
                    self.filled.add(name)
            self.index.drop_all_but(home.release_names())
            self.down = False
        except UnavailableError:
            self.down = True
            self.filled.clear()
            raise


def index_vectors(view: ReleaseView, field: str, rows: Array) -> Array:
    if field == "content":
        return unit(view.catalogue.content[rows])
    assert view.complements is not None
    if field == "target":
        return view.complements.networks.targets(view.catalogue.content[rows])
    return view.complements.prescore_vectors(rows)


def indexed_fields(view: ReleaseView) -> list[str]:
    if view.complements is None:
        return ["content"]
    sizes = (view.catalogue.suiting(audience, slot).sum() for slot, audience in np.ndindex(len(SLOTS), len(AUDIENCES)))
    return ["content", "target", "prescore"] if max(sizes) > model.SCANNED else ["content", "target"]


def fill_index(index: "Index", view: ReleaseView) -> None:
    release = view.release
    for field in indexed_fields(view):
        vectors = index_vectors(view, field, np.arange(release.articles.height))
        index.fill(release.name, field, release.state.catalogue, vectors)
