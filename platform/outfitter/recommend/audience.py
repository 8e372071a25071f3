"""The customers most likely to want an article, among those who may be told."""

import threading
from functools import cached_property

import polars as pl

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.release_view import ReleaseView
from outfitter.recommend.profiles import OnlineProfiles, stored_profiles, stored_together
from outfitter.schemas import AudienceOptions, Prospect
from outfitter.stores import erasure, shop_folders
from outfitter_models.arrays import best
from outfitter_models.data.history import Customers
from outfitter_models.personal.audiences import Buyers, demand


class Audiences:
    def __init__(self, catalogues: CatalogueCache) -> None:
        self.catalogues, self.home, self.lock = catalogues, catalogues.home, threading.Lock()
        self.cached: tuple[object, pl.Series, Buyers] | None = None

    def of(self, release: str, article_id: str, options: AudienceOptions) -> list[Prospect]:
        view = self.catalogues.get(release).view
        article = view.row(article_id)
        names, buyers = self._everyone(view)
        shortlist = names[buyers.shortlist(view.personal, article, options.k, options.exclude_purchased)]
        shortlist = shortlist.filter(~erasure.erased_among(self.home, shortlist))
        if shortlist.is_empty():
            return []
        chances = demand(view.personal, self._customers(view, shortlist), article, options.exclude_purchased)
        return [Prospect(shortlist[int(i)], float(chances[i])) for i in best(chances, options.k)]

    @cached_property
    def _online(self) -> OnlineProfiles:
        return OnlineProfiles(self.home)

    def _customers(self, view: ReleaseView, names: pl.Series) -> Customers:
        """The home's files hold the same as the online store, but finding a few customers means reading them all."""
        profiles, answered = self._online.read(view, names.to_list())
        return profiles.customers(view) if answered else stored_together(self.home, view, names)

    def _everyone(self, view: ReleaseView) -> tuple[pl.Series, Buyers]:
        """All who consented at the last build."""
        with self.lock, shop_folders.reading(self.home) as folder:
            if self.cached is None or self.cached[0] != (folder, view):
                customers = pl.scan_parquet(folder / "tables" / "customers.parquet", glob=False)
                names = customers.filter("consent").select("customer_id").collect().to_series()
                batches = (view.unpacker.histories(b["history"].to_list()) for b in stored_profiles(self.home, names))
                self.cached = (folder, view), names, Buyers.of(batches, view.personal)
            return self.cached[1:]
