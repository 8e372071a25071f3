"""Keeping Milvus filled with the releases that may be served."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import UnavailableError
from outfitter_models.arrays import Array, unit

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


def index_vectors(view: ReleaseView, rows: Array, only: str | None = None) -> dict[str, Array]:
    craft = view.release.model.craft
    fields: dict[str, Callable[[Array], Array]] = {"content": unit} | ({"target": craft.targets} if craft else {})
    return {name: of(view.catalogue.content[rows]) for name, of in fields.items() if only in (None, name)}


def fill_index(index: "Index", view: ReleaseView) -> None:
    release = view.release
    index.fill(release.name, release.state.catalogue, index_vectors(view, np.arange(release.articles.height)))
