"""The customers most likely to want an article, among those who may be told."""

import threading
from functools import cached_property

import polars as pl

from outfitter import erasure, shop_folders
from outfitter.profiles import OnlineProfiles, stored_profiles, stored_together
from outfitter.queries import AudienceOptions, Prospect
from outfitter.stock import Range, Stocks
from outfitter_models.arrays import best
from outfitter_models.audiences import Buyers, demand
from outfitter_models.history import Customers


class Audiences:
    def __init__(self, stocks: Stocks) -> None:
        self.stocks, self.home, self.lock = stocks, stocks.home, threading.Lock()
        self.cached: tuple[object, pl.Series, Buyers] | None = None

    def of(self, release: str, article_id: str, options: AudienceOptions) -> list[Prospect]:
        known = self.stocks.get(release).range
        article = known.row(article_id)
        names, buyers = self._everyone(known)
        shortlist = names[buyers.shortlist(known.personal, article, options.k, options.exclude_purchased)]
        shortlist = shortlist.filter(~erasure.erased_among(self.home, shortlist))
        if shortlist.is_empty():
            return []
        chances = demand(known.personal, self._customers(known, shortlist), article, options.exclude_purchased)
        return [Prospect(shortlist[int(i)], float(chances[i])) for i in best(chances, options.k)]

    @cached_property
    def _online(self) -> OnlineProfiles:
        return OnlineProfiles(self.home)

    def _customers(self, known: Range, names: pl.Series) -> Customers:
        """The home's files hold the same as the online store, but finding a few customers means reading them all."""
        profiles, answered = self._online.read(known, names.to_list())
        return profiles.customers(known) if answered else stored_together(self.home, known, names)

    def _everyone(self, known: Range) -> tuple[pl.Series, Buyers]:
        """All who consented at the last build."""
        with self.lock, shop_folders.reading(self.home) as folder:
            if self.cached is None or self.cached[0] != (folder, known):
                customers = pl.scan_parquet(folder / "tables" / "customers.parquet", glob=False)
                names = customers.filter("consent").select("customer_id").collect().to_series()
                batches = (known.unpacker.histories(b["history"].to_list()) for b in stored_profiles(self.home, names))
                self.cached = (folder, known), names, Buyers.of(batches, known.personal)
            return self.cached[1:]
