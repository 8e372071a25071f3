"""A release's models, extended to the articles that have arrived since it was built."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from outfitter.errors import NotFoundError
from outfitter.labelling.catalogue import Corrections
from outfitter.labelling.themes import themes_of
from outfitter.names import AUDIENCES, NONE, SLOTS
from outfitter.releases.conversion import catalogue_of, products_of
from outfitter.releases.model import ShopState
from outfitter.releases.release import Release
from outfitter.stores.packing import Unpacker
from outfitter.stores.shop_catalogue import Arrival, ShopCatalogue
from outfitter.stores.shop_variants import ShopVariants
from outfitter_models.arrays import Array
from outfitter_models.complements.model import Complements
from outfitter_models.data.catalogue import NO_SLOT, Catalogue
from outfitter_models.data.themes import Themes
from outfitter_models.personal.arrivals import with_arrivals
from outfitter_models.vision.pictures import COLOUR_WIDTH


class ReleaseView:
    """Which articles there are and what the models make of them. It outlives edits of price or availability."""

    def __init__(
        self,
        release: Release,
        arrivals: Mapping[str, Arrival] | None = None,
        shop: ShopCatalogue | None = None,
        corrections: Corrections | None = None,
    ) -> None:
        """Variants are those of `shop`, whichever release this is. `variant_articles` has each one's article."""
        self.release, self.arrivals = release, dict(arrivals or {})
        self.ids: list[str] = [*release.articles["article_id"].to_list(), *self.arrivals]
        self.rows = {article_id: row for row, article_id in enumerate(self.ids)}
        self.state = _extended(release, self.arrivals) if arrivals else release.state
        self.corrections, built = dict(corrections or {}), release.state.catalogue
        if self.corrections:
            self.state = self.state._replace(catalogue=self._corrected(self.state.catalogue))
        self.catalogue, self.market = self.state.catalogue, self.state.market
        self.themes = self.state.known_themes
        self.personal = release.model.personal(self.state)
        self.prepared = release.prepared
        # The articles that the index and the prepared lists do not know, or know under other labels.
        self.changed = np.ones(self.catalogue.size, bool)
        self.changed[: built.size] = self.catalogue.slot[: built.size] != built.slot
        self.changed[: built.size] |= self.catalogue.audience[: built.size] != built.audience
        if self.prepared and self.changed.any():
            self.prepared = self.prepared.after_changes(self.catalogue, self.changed)
        self.variants = shop.variants if shop else ShopVariants.none()
        listed = [self.rows[article_id] for article_id in shop.rows] if shop and self.variants.count else []
        self.variant_articles = np.array(listed, np.int32)[self.variants.article]
        self.unpacker = Unpacker(self.ids, self.variants.keys, self.variant_articles)
        self.shortlists: OrderedDict[Any, Any] = OrderedDict()
        self.shelves: dict[object, Any] = {}

    @cached_property
    def complements(self) -> Complements | None:
        return self.release.model.complements(self.state)

    def _corrected(self, catalogue: Catalogue) -> Catalogue:
        numbers = {"slot": {name: slot for slot, name in enumerate(SLOTS)} | {NONE: NO_SLOT}}
        numbers["audience"] = {name: audience for audience, name in enumerate(AUDIENCES)}
        columns = {field: getattr(catalogue, field).copy() for field in self.corrections}
        for field, values in self.corrections.items():
            columns[field][[self.rows[name] for name in values]] = [numbers[field][name] for name in values.values()]
        return catalogue._replace(**columns)

    def find(self, ids: Sequence[str]) -> list[int]:
        """The row of the article that each id names, as its own or as a variant's; or -1."""
        found = zip(ids, self.variants.rows(ids).tolist(), strict=True)
        return [self.variant_articles.item(row) if row >= 0 else self.rows.get(name, -1) for name, row in found]

    def row(self, article_id: str) -> int:
        if (row := self.find([article_id])[0]) < 0:
            raise NotFoundError(f"There is no article {article_id[:60]!r} in the catalogue")
        return row


def _extended(release: Release, arrivals: Mapping[str, Arrival]) -> ShopState:
    model, encoders = release.model, release.model.settings.encoders.fingerprint()

    def matrix(part: str, width: int) -> Array:
        """Vectors from other encoders than this release's would mean nothing to it."""
        usable = (getattr(arrival, part) if arrival.encoders == encoders else b"" for arrival in arrivals.values())
        packed = b"".join(vector if len(vector) == 4 * width else bytes(4 * width) for vector in usable)
        return np.frombuffer(packed, "<f4").reshape(len(arrivals), width).copy()

    articles = pl.DataFrame([arrival.fields for arrival in arrivals.values()], release.articles.schema)
    pictures = matrix("picture", len(model.space.picture.mean) + COLOUR_WIDTH)
    added = catalogue_of(articles, pictures, matrix("text", len(model.space.text.mean)), model.vocabulary, model.space)
    added = added._replace(product=products_of(pl.concat([release.articles, articles]))[release.articles.height :])
    catalogue, market = with_arrivals(release.state.catalogue, release.state.market, added)
    old = release.state.pairings
    starts = np.pad(old.indptr, (0, len(arrivals)), "edge")
    pairings, themes = sparse.csr_array((old.data, old.indices, starts), (catalogue.size,) * 2), release.state.themes
    themes = themes and Themes(*map(np.concatenate, zip(themes, themes_of(articles), strict=True)))
    return ShopState(catalogue, market, pairings, themes)
