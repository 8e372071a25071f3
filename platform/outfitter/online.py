"""Keeping the online store level with the home's snapshots and journal."""

from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime, time
from pathlib import Path

import polars as pl

from outfitter import erasure, snapshots
from outfitter.home import Home
from outfitter.journal import Journal
from outfitter.own_features import OwnFeatures
from outfitter.shop import day_number
from outfitter.store import WRITE_TIMEOUT_S, OnlineStore
from outfitter_features.definitions import TIMESTAMP
from outfitter_models.arrays import spans

BATCH = 5000
# No customer has an empty id, so its row can record which snapshot the store holds. Blank: none yet.
MARKER = ""


def loaded_snapshot(store: OnlineStore) -> str:
    return str(store.read(["customer_history:attributes"], [MARKER])[0][0].string_val)


def fingerprints(shop_folder: Path) -> pl.DataFrame:
    """Enough of a snapshot to tell, once it is gone, which customers' rows the next one changes."""
    rows = snapshots.present(shop_folder, "customer_history")
    return rows.select("customer_id", fingerprint=pl.struct("history", "attributes").hash()).collect(engine="streaming")


def load(home: Home, new_shop: Path | None = None, force: bool = False) -> int:
    """Bring the store up to the home's snapshot, and return how many customers' rows were written.

    `new_shop` first becomes that snapshot. If the store holds the one before it, only the changes are written.
    """
    with home.exclusively("load", wait=True):
        before = (home.shop.resolve().name, fingerprints(home.shop)) if new_shop and home.shop.exists() else None
        if new_shop:
            home.adopt_shop(new_shop)
        store, folder = OnlineStore(home, WRITE_TIMEOUT_S), home.shop.resolve()
        store.create_tables()
        loaded = "" if force else loaded_snapshot(store)
        if loaded == folder.name:
            return 0
        stamp = datetime.combine(snapshots.present_day(folder), time(), UTC)
        rows = snapshots.present(folder, "customer_history").select("customer_id", "history", "attributes")
        _mark(store, "updating" if loaded else "")
        if before and before[0] == loaded:
            now = fingerprints(folder)
            changed = now.join(before[1], on=now.columns, how="anti").select("customer_id")
            rows = rows.join(changed.lazy(), on="customer_id", how="semi")
        if before:
            gone = before[1].lazy().join(snapshots.present(folder, "customer_history"), on="customer_id", how="anti")
            emptied = gone.select("customer_id", history=pl.lit(b""), attributes=pl.lit("{}"))
            rows = pl.concat([rows, emptied])

        written = 0
        for batch in _batches(rows):
            # An erasure may come at any moment, and must not be undone by a row that was read before it.
            with home.exclusively("write", wait=True):
                erased = erasure.erased_among(home, batch["customer_id"])
                store.write("customer_history", batch.filter(~erased), stamp)
                store.delete_customers(batch["customer_id"].filter(erased).to_list())
            written += batch.height - int(erased.sum())
        for batch in _batches(snapshots.present(folder, "article_sales").drop(TIMESTAMP)):
            store.write("article_sales", batch, stamp)
        _load_own_views(home, store, folder)
        with home.exclusively("write", wait=True), closing(Journal(home)) as journal:
            if not before or before[0] != loaded:
                # A restored journal may hold the events of customers who were erased since.
                customers = pl.Series(journal.customers(), dtype=pl.String)
                journal.forget(customers.filter(erasure.erased_among(home, customers)).to_list())
                journal.mark_pending(customers)
            push_pending(home, journal, store)
        _mark(store, folder.name)
        return written


def push_pending(home: Home, journal: Journal, store: OnlineStore) -> None:
    """Write the recent view of every customer whom the journal is ahead on. The caller holds the write lock."""
    while customer_ids := journal.pending(BATCH):
        recent = journal.recent(customer_ids)
        rows = pl.DataFrame([list(recent), list(recent.values())], {"customer_id": pl.String, "recent": pl.Binary})
        store.write("customer_recent", rows)
        store.delete_customers([name for name in set(customer_ids) - set(recent) if erasure.is_erased(home, name)])
        journal.settle(customer_ids)


def _load_own_views(home: Home, store: OnlineStore, folder: Path) -> None:
    """The ranker's views of the shop's own, as of the snapshot. `materialize` would restore erased customers."""
    own = OwnFeatures(store.feast)
    for view in {name.partition(":")[0] for name in own.names("customer_id")}:
        ids = snapshots.present(folder, "customer_history").select("customer_id").collect().to_series()
        names = [f"{view}:{field.name}" for field in store.views[view].features]
        rows = own.joined(ids, day_number(snapshots.present_day(folder)), names)
        for span in spans(len(rows), BATCH):
            with home.exclusively("write", wait=True):
                store.write_table(view, rows[span][~erasure.erased_among(home, ids[span])])


def _batches(rows: pl.LazyFrame) -> Iterable[pl.DataFrame]:
    return (chunk[span] for chunk in rows.collect_batches(chunk_size=10 * BATCH) for span in spans(chunk.height, BATCH))


def _mark(store: OnlineStore, snapshot: str) -> None:
    store.write("customer_history", pl.DataFrame({"customer_id": [MARKER], "history": [b""], "attributes": [snapshot]}))
