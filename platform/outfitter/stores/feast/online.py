"""Keeping the online store level with the home's snapshots and journal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, time
from pathlib import Path

import polars as pl

from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.stores import erasure, shop_folders
from outfitter.stores.feast import online_state, own_views, snapshots
from outfitter.stores.feast.online_state import MARKER, UPDATING, State
from outfitter.stores.feast.store import WRITE_TIMEOUT_S, OnlineStore
from outfitter.stores.journal.interface import VISITOR, Entry, EventLog
from outfitter.stores.journal.live_changes import remove_erased_from
from outfitter.stores.journal.opening import open_events
from outfitter.stores.packing import packed_recent
from outfitter_models.arrays import spans

BATCH = 5000


def load(home: Home, force: bool = False) -> int:
    """Refill the store from the home if it is not whole, and return how many customers' rows were written."""
    with home.exclusively("load", wait=True), shop_folders.reading(home) as folder:
        store = OnlineStore(home, WRITE_TIMEOUT_S)
        store.create_tables()
        state, epoch = online_state.state(store), store.epoch()
        if state is State.WHOLE and not force:
            return 0
        written = _write_all(store, folder, state)
        online_state.mark(store, folder.name, epoch)
        return written


@contextmanager
def adopting(home: Home, folder: Path) -> Iterator[None]:
    """Make a build's folder the home's own, with its rows online, if the block succeeds. Only changes are written.

    After a failure the store is left marked as half updated, and `load` puts its rows back.
    """
    with home.exclusively("load", wait=True):
        store = OnlineStore(home, WRITE_TIMEOUT_S)
        store.create_tables()
        state, epoch = online_state.state(store), store.epoch()
        if state is State.WHOLE:
            online_state.mark(store, UPDATING, epoch)
            own_views.load(home, store, folder)
            _write_histories(store, folder, _changed(home.shop, folder))
        else:
            _write_all(store, folder, state)
        remove_erased_from(folder, home)
        with shop_folders.adopting(home, folder) as adopted:
            yield
        with suppress(UnavailableError):
            online_state.mark(store, adopted.name, epoch)


def push_pending(events: EventLog, store: OnlineStore) -> None:
    """Write the recent view of every customer whom the journal is ahead on. The caller holds the write lock."""
    while customer_ids := events.pending(BATCH):
        online_state.write_counted(store, _recent(store.home, events, customer_ids))
        events.settle(customer_ids)


def forget_visitors(events: EventLog, store: OnlineStore, visitors: Sequence[str]) -> None:
    """Their online rows go first, since only the journal says which those are. The caller holds the write lock."""
    if visitors:
        store.delete_customers(visitors)
        online_state.write_counted(store)
        events.forget([erasure.mark(name) for name in visitors])


def remove_erased(home: Home, store: OnlineStore) -> pl.Series:
    """Delete every row of an erased customer, whoever wrote it. Returns the ids of the store's other customers."""
    ids = store.customer_ids()
    erased = erasure.erased_among(home, ids)
    store.delete_customers(ids.filter(erased).to_list())
    return ids.filter(~erased & (ids != MARKER).to_numpy())


def _write_all(store: OnlineStore, folder: Path, state: State) -> int:
    home = store.home
    with home.exclusively("write", wait=True):
        online_state.mark(store, "" if state is State.LOST else UPDATING, store.epoch())
        online_state.restart_count(store)
    present = snapshots.present(folder, "customer_history")
    held = remove_erased(home, store)
    # Visitors' rows are all written again below. Any others have expired, or were erased with a customer.
    store.delete_customers(held.filter(of_visitors := held.str.starts_with(VISITOR)).to_list())
    strays = held.filter(~of_visitors).to_frame().lazy().join(present, "customer_id", "anti").collect()
    _write_histories(store, folder, strays)
    written = _write_histories(store, folder)
    own_views.load(home, store, folder)
    with closing(open_events(home)) as events:
        customer_ids = events.customers()
        for span in spans(len(customer_ids), BATCH):
            with home.exclusively("write", wait=True):
                store.write("customer_recent", _recent(home, events, customer_ids[span]))
        with home.exclusively("write", wait=True):
            push_pending(events, store)
    return written


def _changed(old: Path, new: Path) -> pl.DataFrame:
    """The ids of the customers whose row differs between two snapshots, or is in only one."""
    fingerprint = pl.struct("history", "attributes").hash().alias("fingerprint")
    rows = (snapshots.present(folder, "customer_history").select("customer_id", fingerprint) for folder in (old, new))
    both = pl.concat(part.collect(engine="streaming") for part in rows)
    return both.filter(both.is_unique()).select("customer_id").unique()


def _write_histories(store: OnlineStore, folder: Path, only: pl.DataFrame | None = None) -> int:
    """Of everyone in the snapshot, or `only` of some. Those of them whom it lacks get an empty row."""
    home, stamp, written = store.home, datetime.combine(snapshots.present_day(folder), time(), UTC), 0
    rows = snapshots.present(folder, "customer_history").select("customer_id", "history", "attributes")
    if only is not None:
        gone = only.lazy().join(rows, "customer_id", "anti").with_columns(history=pl.lit(b""), attributes=pl.lit("{}"))
        rows = pl.concat([rows.join(only.lazy(), "customer_id", "semi"), gone])
    for batch in _batches(rows):
        # An erasure may come at any moment, and must not be undone by a row that was read before it.
        with home.exclusively("write", wait=True):
            erased = erasure.erased_among(home, batch["customer_id"])
            store.write("customer_history", batch.filter(~erased), stamp)
            store.delete_customers(batch["customer_id"].filter(erased).to_list())
        written += batch.height - int(erased.sum())
    return written


def _recent(home: Home, events: EventLog, customer_ids: Sequence[str]) -> pl.DataFrame:
    """A visitor whose entries went to a customer gets an empty row."""
    empty: dict[str, list[Entry]] = {name: [] for name in customer_ids if not erasure.is_erased(home, name)}
    links = {name: erasure.key_of(seen) for name in empty for seen in events.visitors_of([erasure.mark(name)])}
    return packed_recent(empty | events.recent(empty), links)


def _batches(rows: pl.LazyFrame) -> Iterable[pl.DataFrame]:
    return (chunk[span] for chunk in rows.collect_batches(chunk_size=10 * BATCH) for span in spans(chunk.height, BATCH))
