"""The truth about live changes: events and catalogue edits, in SQLite."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
import orjson
import polars as pl

from outfitter.files import replacing
from outfitter.home import Home
from outfitter.packing import PACKED, article_keys
from outfitter_models.history import MAX_HISTORY

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS events (
    event_id TEXT PRIMARY KEY, customer_id TEXT, day INTEGER, article_id TEXT, kind INTEGER, quantity REAL, price REAL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS events_by_customer ON events (customer_id, day, article_id, kind, quantity, price);
-- Customers whose online row is behind the journal. One who was erased stays here until their row is gone.
CREATE TABLE IF NOT EXISTS pending (customer_id TEXT PRIMARY KEY) WITHOUT ROWID;
-- `value` and `was` are JSON. `was` is what the shop's file said at the time: the edit stands while it still does.
CREATE TABLE IF NOT EXISTS edits (article_id TEXT, field TEXT, value TEXT, was TEXT, PRIMARY KEY (article_id, field));
"""
ENTRIES = "SELECT customer_id, day, article_id, kind, sum(quantity), max(price) FROM events"
ENTRY_SCHEMA = pl.Schema(
    {
        **{"customer_id": pl.String, "day": pl.Int32, "article_id": pl.String},
        **{"kind": pl.Int8, "quantity": pl.Float32, "price": pl.Float32},
    }
)
EDIT_SCHEMA = pl.Schema(dict.fromkeys(("article_id", "field", "value", "was"), pl.String))


class EventRow(NamedTuple):
    event_id: str
    customer_id: str
    day: int
    article_id: str
    kind: int
    quantity: float
    price: float


class Journal:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = sqlite3.connect(home.journal, timeout=30, check_same_thread=False)
        self.database.executescript(SCHEMA)

    def close(self) -> None:
        self.database.close()

    def append(self, events: Sequence[EventRow]) -> int:
        """Returns, once they are on disk, how many of the events were new."""
        with self.database:
            added = self.database.executemany(
                "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", events
            ).rowcount
            self._set_pending({event.customer_id for event in events})
        return max(added, 0)

    def entries(self) -> pl.DataFrame:
        """All events, summed for each customer, day, article and kind."""
        return pl.DataFrame(
            self.database.execute(f"{ENTRIES} GROUP BY 1, 2, 3, 4").fetchall(), ENTRY_SCHEMA, orient="row"
        )

    def recent(self, customer_ids: Sequence[str] | None = None) -> dict[str, bytes]:
        """The packed latest entries of those customers, or of all, who have any."""
        chosen = "" if customer_ids is None else "WHERE customer_id IN (SELECT value FROM json_each(?))"
        query = f"{ENTRIES} {chosen} GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
        rows = self.database.execute(query, [] if customer_ids is None else [_json(customer_ids)])
        return {
            name: pack_entries([row[1:] for row in run][-MAX_HISTORY:]) for name, run in groupby(rows, lambda r: r[0])
        }

    def count(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM events").fetchone()[0])

    def latest_day(self) -> int | None:
        return cast(int | None, self.database.execute("SELECT max(day) FROM events").fetchone()[0])

    def customers(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT DISTINCT customer_id FROM events")]

    def pending(self, limit: int = -1) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT customer_id FROM pending LIMIT ?", [limit])]

    def mark_pending(self, customer_ids: Iterable[str]) -> None:
        with self.database:
            self._set_pending(customer_ids)

    def settle(self, customer_ids: Sequence[str]) -> None:
        # Losing this to a crash only repeats a write, so it need not wait for the disk.
        self.database.execute("PRAGMA synchronous = NORMAL")
        with self.database:
            self.database.executemany("DELETE FROM pending WHERE customer_id = ?", zip(customer_ids))
        self.database.execute("PRAGMA synchronous = FULL")

    def forget(self, customer_ids: Sequence[str]) -> None:
        with self.database:
            self.database.executemany("DELETE FROM events WHERE customer_id = ?", zip(customer_ids))
            self._set_pending(customer_ids)

    def scrub(self) -> None:
        """Deleted rows live on in the write-ahead log until it is emptied."""
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def edits(self) -> pl.DataFrame:
        return pl.DataFrame(
            self.database.execute("SELECT * FROM edits ORDER BY rowid").fetchall(), EDIT_SCHEMA, orient="row"
        )

    def change_edits(self, put: Iterable[tuple[str, ...]] = (), drop: Iterable[tuple[str, ...]] = ()) -> None:
        """`drop` names (article, field)s. Readers on any node watch the copy that this publishes."""
        with self.database:
            self.database.executemany("DELETE FROM edits WHERE article_id = ? AND field = ?", drop)
            self.database.executemany(
                "INSERT INTO edits VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET value = ?3, was = ?4",
                put,
            )
        with replacing(self.home.edits) as scratch:
            self.edits().write_parquet(scratch)

    def _set_pending(self, customer_ids: Iterable[str]) -> None:
        self.database.executemany("INSERT OR IGNORE INTO pending VALUES (?)", zip(customer_ids))


def pack_entries(entries: Sequence[tuple[Any, ...]]) -> bytes:
    """Each entry is (day, article id, kind, quantity, price)."""
    keys = article_keys(entry[1] for entry in entries)
    records = [
        (key, day, quantity, price, kind, 0) for key, (day, _, kind, quantity, price) in zip(keys, entries, strict=True)
    ]
    return np.array(records, PACKED).tobytes()


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
