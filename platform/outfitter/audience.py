"""The customers most likely to want an article, among those who may be told."""

import threading
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import logsumexp

from outfitter import erasure
from outfitter.home import Home
from outfitter.profiles import OnlineProfiles, stored_profiles, stored_together
from outfitter.queries import Prospect
from outfitter.stock import Range
from outfitter_models.arrays import Array, best, compiled
from outfitter_models.history import Customers, Histories, returned_articles

SHORTLIST = 200
# Enough of each history to find the shortlist by; the ranker then reads those customers in full.
GLANCE = 8


class Audiences:
    def __init__(self, home: Home) -> None:
        self.home, self.lock = home, threading.Lock()
        self.cached: tuple[object, pl.Series, Histories] | None = None

    def of(self, known: Range, article: int, k: int) -> list[Prospect]:
        """Those whose latest choices are closest to the article, ranked by the personal model."""
        names, histories = self._everyone(known)
        catalogue, market = known.catalogue, known.market
        interest = np.maximum(catalogue.look @ catalogue.look[article], 0) ** 4 + 1e-4
        linked = (market.links == article).any(axis=(0, 2)) | (catalogue.product == catalogue.product[article])
        shortlist = names[best(_interest(histories, interest + linked, market.now), SHORTLIST + 2 * k)]
        shortlist = shortlist.filter(~erasure.erased_among(self.home, shortlist))

        if shortlist.is_empty():
            return []
        chances = _chances(known, self._customers(known, shortlist), article)
        return [Prospect(shortlist[int(i)], float(chances[i])) for i in best(chances, k)]

    @cached_property
    def _online(self) -> OnlineProfiles:
        return OnlineProfiles(self.home)

    def _customers(self, known: Range, names: pl.Series) -> Customers:
        """The home's files hold the same as the online store, but finding a few customers means reading them all."""
        profiles, answered = self._online.read(known, names.to_list())
        return profiles.customers(known) if answered else stored_together(self.home, known, names)

    def _everyone(self, known: Range) -> tuple[pl.Series, Histories]:
        """The latest entries of all who consent, as of the last build."""
        with self.lock:
            folder = self.home.shop.resolve()
            if self.cached is None or self.cached[0] != (folder, known):
                customers = pl.scan_parquet(folder / "tables" / "customers.parquet", glob=False)
                names = customers.filter("consent").select("customer_id").collect().to_series()
                parts = [
                    known.unpacker.histories(batch["history"].to_list(), GLANCE)
                    for batch in stored_profiles(self.home, names)
                ]
                self.cached = (folder, known), names, Histories.joined(parts)
            return self.cached[1:]


def _chances(known: Range, customers: Customers, article: int) -> Array:
    """The article's share of each customer's next purchase; minus infinity for those who returned it."""
    own = known.personal.scores(customers, np.array([article]))[:, 0]
    others = np.arange(known.catalogue.size) != article
    rivals = known.personal.recommend(customers, 1, others, keep=50)
    total = logsumexp(np.column_stack([own, np.where(rivals.article >= 0, rivals.score, -np.inf)]), axis=1)
    returned = [article in returned_articles(customers.histories.of_customer(i)) for i in range(len(own))]
    # Someone who has never done anything would get a stranger's share, but there is no sign of a next purchase.
    return np.where(returned, -np.inf, np.exp(own - total) * (np.diff(customers.histories.offsets) > 0))


@compiled
def _interest(histories: Histories, by_article: Array, now: int) -> Array:
    totals = np.zeros(len(histories.offsets) - 1, np.float32)
    for customer in range(len(totals)):
        for entry in histories.entries[histories.offsets[customer] : histories.offsets[customer + 1]]:
            totals[customer] += by_article[entry.article] / (1 + max(now - entry.day, 0) / 28)
    return totals
