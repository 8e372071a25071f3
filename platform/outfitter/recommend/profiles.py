"""Customers as the models take them: from the online store for a request, or from the home's files for batch work."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl

from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.release_view import ReleaseView
from outfitter.catalogue.sizes.chart import Fit
from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.recommend.events import entries_of
from outfitter.schemas import Shopper
from outfitter.stores import erasure, shop_folders
from outfitter.stores.feast import online_state, snapshots
from outfitter.stores.feast.internals import Value
from outfitter.stores.feast.online_state import State
from outfitter.stores.feast.own_features import number_of
from outfitter.stores.feast.store import OnlineStore
from outfitter.stores.journal.interface import VISITOR, visitor_key
from outfitter.stores.journal.opening import open_events
from outfitter.stores.packing import pack_entries, packed_recent
from outfitter_features.definitions import TIMESTAMP
from outfitter_models.arrays import Array
from outfitter_models.data.history import Customers, Histories

FEATURES = ("customer_history:history", "customer_recent:recent", "customer_history:attributes")
RETRY_AFTER_S, CHECK_EVERY_S = 1.0, 0.25
BATCH = 20_000


class Asked(NamedTuple):
    """Those whom a query is for, each one's usual sizes, and the stores that did not answer."""

    customers: Customers
    fits: list[Fit | None]
    degraded: list[str]


class Profiles(NamedTuple):
    """Packed histories, JSON attributes and the shop's own features. Each is empty or zero for a stranger."""

    histories: list[bytes]
    attributes: list[str]
    own: Array

    def asked(self, live: LiveCatalogue, sizes: Sequence[str], answered: bool = True) -> Asked:
        """The `sizes` asked for overrule the usual ones."""
        fits = [live.stock.usual_fit(history, sizes) for history in self.histories]
        return Asked(self.customers(live.view), fits, [] if answered else ["features"])

    def customers(self, view: ReleaseView) -> Customers:
        vocabulary = view.release.model.vocabulary
        distinct = {text: vocabulary.traits_of(orjson.loads(text or "{}")) for text in set(self.attributes)}
        traits = np.array([distinct[text][0] for text in self.attributes], np.float32)
        traits = np.hstack([traits.reshape(len(self.own), len(vocabulary.traits)), self.own])
        segments = np.array([distinct[text][1] for text in self.attributes], np.int32)
        return Customers(view.unpacker.histories(self.histories, view.market.now), traits, segments)


class OnlineProfiles:
    def __init__(self, home: Home) -> None:
        self.home, self.store = home, OnlineStore(home)
        self.down_until = self.whole_until = 0.0
        self.releases_seen: set[str] = set()

    def of_shoppers(self, view: ReleaseView, shoppers: Sequence[Shopper]) -> tuple[Profiles, bool]:
        """Each one's history is their customer's, their visitor's and the one given, from one read."""
        visiting = [i for i, shopper in enumerate(shoppers) if shopper.visitor_id]
        names = ["" if (name := shopper.customer_id or "").startswith(VISITOR) else name for shopper in shoppers]
        found, answered = self.read(view, names + [visitor_key(shoppers[i].visitor_id or "") for i in visiting])
        for i, visit in zip(visiting, found.histories[len(shoppers) :], strict=True):
            found.histories[i] += visit
        for i, shopper in enumerate(shoppers):
            if shopper.history:
                entries = entries_of(shopper.history, view.market.now, view.release.model.settings.time_zone)
                found.histories[i] += pack_entries(list(entries))
        return Profiles(*(part[: len(shoppers)] for part in found)), answered  # type: ignore[arg-type]

    def read(self, view: ReleaseView, customer_ids: Sequence[str]) -> tuple[Profiles, bool]:
        """Also says whether they can be trusted. Without the store, everyone is a stranger."""
        own, count = view.release.model.summary.own_customer_features, len(customer_ids)
        found = Profiles([b""] * count, [""] * count, np.zeros((count, len(own)), np.float32))
        asked = [i for i, name in enumerate(customer_ids) if name and not erasure.is_erased(self.home, name)]
        # A store that hangs would cost every request its timeout, so it is left alone for a while.
        if not asked or time.monotonic() < self.down_until:
            return found, not asked
        if own and view.release.name not in self.releases_seen:
            self.store.refresh()
            self.releases_seen.add(view.release.name)
        try:
            columns = self.store.read([*FEATURES, *own], [customer_ids[i] for i in asked])
            for i, past, recent, attributes, *numbers in zip(asked, *columns, strict=True):
                found.histories[i], found.attributes[i] = past.bytes_val + recent.bytes_val, attributes.string_val
                found.own[i] = [_number(value) for value in numbers]
            return found, self._is_whole()
        except UnavailableError:
            self.down_until = time.monotonic() + RETRY_AFTER_S
            return found, False

    def is_up(self) -> bool:
        try:
            return time.monotonic() >= self.down_until and self._is_whole()
        except UnavailableError:
            self.down_until = time.monotonic() + RETRY_AFTER_S
            return False

    def _is_whole(self) -> bool:
        """A row cannot show that it is out of date, nor a missing one that there was one."""
        if time.monotonic() >= self.whole_until and online_state.state(self.store) is not State.LOST:
            self.whole_until = time.monotonic() + CHECK_EVERY_S
        return time.monotonic() < self.whole_until


def _number(value: Value) -> float:
    return number_of(getattr(value, kind)) if (kind := value.WhichOneof("val")) else 0


def stored_customers(
    home: Home, view: ReleaseView, customer_ids: pl.Series | None
) -> Iterator[tuple[pl.Series, Profiles]]:
    """The same in batches, with their ids. Only the shop's own features, which others may update, come from online."""
    own = OnlineProfiles(home) if view.release.model.summary.own_customer_features else None
    for batch in stored_profiles(home, customer_ids):
        numbers = np.zeros((batch.height, 0), np.float32)
        if own:
            online_profiles, answered = own.read(view, batch["customer_id"].to_list())
            if not answered:
                raise UnavailableError("The online store, which holds the shop's own features, did not answer")
            numbers = online_profiles.own
        yield batch["customer_id"], Profiles(batch["history"].to_list(), batch["attributes"].to_list(), numbers)


def stored_together(home: Home, view: ReleaseView, customer_ids: pl.Series) -> Customers:
    """As one batch, for at least one customer."""
    batches = (profiles.customers(view) for _, profiles in stored_customers(home, view, customer_ids))
    histories, traits, segments = zip(*batches, strict=True)
    return Customers(Histories.joined(histories), np.concatenate(traits), np.concatenate(segments))


def stored_profiles(home: Home, customer_ids: pl.Series | None = None) -> Iterator[pl.DataFrame]:
    """Batches of `customer_id`, `history` and `attributes`: those named, in order, or else everyone not erased."""
    with shop_folders.reading(home) as folder, closing(open_events(home)) as events:
        past = snapshots.present(folder, "customer_history").drop(TIMESTAMP)
        if customer_ids is None:
            active = pl.LazyFrame({"customer_id": pl.Series(events.customers(), dtype=pl.String)})
            active = active.filter(~pl.col("customer_id").str.starts_with(VISITOR))
            asked = pl.concat([past, active.join(past, "customer_id", "anti")], how="diagonal")
        else:
            active = customer_ids.alias("customer_id").to_frame().lazy()
            asked = active.join(past, "customer_id", "left", maintain_order="left")
        may_have_events = active.collect().to_series()
        if customer_ids is not None and len(customer_ids) > BATCH:
            may_have_events = pl.Series(events.customers(), dtype=pl.String)
        for batch in asked.collect_batches(chunk_size=BATCH):
            ids = batch["customer_id"]
            recent = packed_recent(events.recent(ids.filter(ids.is_in(may_have_events.implode())).unique()), {})
            present = pl.Series(~erasure.erased_among(home, ids))
            history = pl.col("history").fill_null(b"") + pl.col("recent").fill_null(b"")
            batch = batch.join(recent, "customer_id", "left", maintain_order="left").select(
                "customer_id",
                history=pl.when(present).then(history).otherwise(b""),
                attributes=pl.when(present).then("attributes").fill_null(""),
            )
            yield batch.filter(present) if customer_ids is None else batch
