"""Telling whether the online store still holds what was written to it.

No customer has an empty id, so that row is a marker. It names the snapshot that was loaded and the store's epoch at the
time, and counts the writes of events and erasures. The home keeps the same count in a file that every node can read.
"""

import os
from enum import Enum

import polars as pl

from outfitter.errors import UnavailableError
from outfitter.files import storing
from outfitter.home import Home
from outfitter.stores.feast.store import OnlineStore

MARKER = ""
UPDATING = "updating"
FEATURES = ("customer_history:attributes", "customer_recent:recent")


class State(Enum):
    WHOLE = "up to date"
    UPDATING = "being updated by a build; if none is running, `outfitter refill` loads it"
    LOST = "may have lost rows or writes; a server refills it, as does `outfitter refill`"


def state(store: OnlineStore) -> State:
    # The home is asked first, because it learns of a write last.
    expected, folder = _expected(store.home), store.home.shop.resolve().name
    loaded, writes = _read(store)
    snapshot, _, epoch = loaded.partition(" ")
    if writes < expected or epoch != store.epoch():
        return State.LOST
    return {folder: State.WHOLE, UPDATING: State.UPDATING}.get(snapshot, State.LOST)


def mark(store: OnlineStore, snapshot: str, epoch: str) -> None:
    """`epoch` is the store's from before the load, so that what it lost meanwhile shows."""
    row = {"customer_id": [MARKER], "history": [b""], "attributes": [f"{snapshot} {epoch}"]}
    store.write("customer_history", pl.DataFrame(row))


def write_counted(store: OnlineStore, recent: pl.DataFrame | None = None) -> None:
    """Count a change, and write any rows of the recent view with it. The caller holds the write lock."""
    if (writes := _read(store)[1]) < _expected(store.home):
        raise UnavailableError("The online store has lost writes, and waits to be refilled")
    count = _count(writes + 1)
    store.write("customer_recent", count if recent is None else pl.concat([recent, count]))
    # In place, so that it needs no room on the disk. If a crash loses it, the store is only ahead.
    with (
        storing("The count of writes"),
        os.fdopen(os.open(store.home.online_writes, os.O_WRONLY | os.O_CREAT), "wb") as file,
    ):
        file.write((writes + 1).to_bytes(8))


def restart_count(store: OnlineStore) -> None:
    """For a load that writes every row. The caller holds the write lock."""
    store.write("customer_recent", _count(_expected(store.home)))


def _count(writes: int) -> pl.DataFrame:
    return pl.DataFrame({"customer_id": [MARKER], "recent": [writes.to_bytes(8)]})


def _read(store: OnlineStore) -> tuple[str, int]:
    (loaded,), (writes,) = store.read(FEATURES, [MARKER])
    return loaded.string_val, int.from_bytes(writes.bytes_val)


def _expected(home: Home) -> int:
    return int.from_bytes(home.online_writes.read_bytes()) if home.online_writes.exists() else 0
