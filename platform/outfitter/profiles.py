"""Customers as the models take them: from the online store for a request, or from the home's files for batch work."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np
import orjson
import polars as pl

from outfitter import erasure, online, snapshots
from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.journal import Journal
from outfitter.stock import Range
from outfitter.store import OnlineStore
from outfitter_models.history import Customers

FEATURES = ("customer_history:history", "customer_recent:recent", "customer_history:attributes")
RETRY_AFTER_S = 1.0
BATCH = 20_000


def customers_from(known: Range, histories: Sequence[bytes], attributes: Sequence[str]) -> Customers:
    """From packed histories and JSON attributes; either may be empty."""
    vocabulary = known.release.model.vocabulary
    distinct = {text: vocabulary.traits_of(orjson.loads(text or "{}")) for text in set(attributes)}
    traits = np.array([distinct[text][0] for text in attributes], np.float32).reshape(
        len(attributes), len(vocabulary.traits)
    )
    segments = np.array([distinct[text][1] for text in attributes], np.int32)
    return Customers(known.unpacker.histories(histories), traits, segments)


class OnlineProfiles:
    def __init__(self, home: Home) -> None:
        self.home, self.store = home, OnlineStore(home)
        self.down_until = self.loaded_until = 0.0

    def read(self, customer_ids: Sequence[str]) -> tuple[list[bytes], list[str], bool]:
        """Packed histories and attributes, and whether the store gave them. Without it, everyone is unknown."""
        histories, attributes, answered = [b""] * len(customer_ids), [""] * len(customer_ids), True
        asked = [i for i, name in enumerate(customer_ids) if name and not erasure.is_erased(self.home, name)]
        if not asked:
            return histories, attributes, answered
        # A store that hangs would cost every request its timeout, so it is left alone for a while.
        if time.monotonic() < self.down_until:
            return histories, attributes, False
        try:
            columns = self.store.read(FEATURES, [customer_ids[i] for i in asked])
            for i, past, recent, traits in zip(asked, *columns, strict=True):
                histories[i], attributes[i] = past.bytes_val + recent.bytes_val, traits.string_val
            answered = all(attributes[i] for i in asked) or self._is_loaded()
        except UnavailableError:
            self.down_until, answered = time.monotonic() + RETRY_AFTER_S, False
        return histories, attributes, answered

    def is_up(self) -> bool:
        try:
            return time.monotonic() >= self.down_until and self._is_loaded()
        except UnavailableError:
            self.down_until = time.monotonic() + RETRY_AFTER_S
            return False

    def _is_loaded(self) -> bool:
        """Tells an unknown customer from a store that has lost its rows."""
        if time.monotonic() >= self.loaded_until and online.loaded_snapshot(self.store):
            self.loaded_until = time.monotonic() + RETRY_AFTER_S
        return time.monotonic() < self.loaded_until


def stored_profiles(home: Home, customer_ids: pl.Series | None = None) -> Iterator[pl.DataFrame]:
    """Batches of `customer_id`, `history` and `attributes`: those named, in order, or else everyone not erased."""
    with closing(Journal(home)) as journal:
        events = journal.recent()
    recent = pl.LazyFrame([list(events), list(events.values())], {"customer_id": pl.String, "recent": pl.Binary})
    past = snapshots.present(home.shop.resolve(), "customer_history").drop(snapshots.TIMESTAMP)
    if customer_ids is None:
        everyone = pl.concat([past, recent.select("customer_id").join(past, "customer_id", "anti")], how="diagonal")
    else:
        everyone = (
            customer_ids.alias("customer_id").to_frame().lazy().join(past, "customer_id", "left", maintain_order="left")
        )
    for batch in everyone.join(recent, "customer_id", "left", maintain_order="left").collect_batches(chunk_size=BATCH):
        present = pl.Series(~erasure.erased_among(home, batch["customer_id"]))
        batch = batch.select(
            "customer_id",
            history=pl.when(present)
            .then(pl.col("history").fill_null(b"") + pl.col("recent").fill_null(b""))
            .otherwise(b""),
            attributes=pl.when(present).then("attributes").fill_null(""),
        )
        yield batch.filter(present) if customer_ids is None else batch
