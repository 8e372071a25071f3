"""Keeping Milvus filled with the releases that may be served."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from outfitter.errors import UnavailableError
from outfitter.stock import Range, Stocks
from outfitter_models.arrays import Array, unit

if TYPE_CHECKING:
    from outfitter.index import Index


class IndexUpkeep:
    """Knows the releases that the index is `filled` with, and whether it is `down`."""

    def __init__(self, stocks: Stocks, index: "Index") -> None:
        self.stocks, self.index, self.filled, self.down = stocks, index, set[str](), False

    def run(self) -> None:
        """Fill the index for the releases that may be served, and drop what is gone. Safe to call again and again."""
        home = self.stocks.home
        try:
            for name in dict.fromkeys([self.stocks.live_name(), *home.servable()]):
                if name not in self.filled or self.down:
                    fill_index(self.index, self.stocks.get(name).range)
                    self.filled.add(name)
            self.index.drop_all_but(home.release_names())
            self.down = False
        except UnavailableError:
            self.down = True
            self.filled.clear()
            raise


def index_vectors(known: Range, rows: Array, only: str | None = None) -> dict[str, Array]:
    stylist = known.release.model.stylist
    fields: dict[str, Callable[[Array], Array]] = {"content": unit} | ({"target": stylist.targets} if stylist else {})
    return {name: of(known.catalogue.content[rows]) for name, of in fields.items() if only in (None, name)}


def fill_index(index: "Index", known: Range) -> None:
    release = known.release
    index.fill(release.name, release.moment.catalogue, index_vectors(known, np.arange(release.articles.height)))
