"""Events in SQLite, which only one machine may open."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import polars as pl

from outfitter.files import storing
from outfitter.stores.erasure import mark
from outfitter.stores.journal.interface import ENTRY_SCHEMA, Entry, EventRow
from outfitter_models.data.history import KINDS, MAX_HISTORY

BUSY_MS, SCRUB_BUSY_MS = 30_000, 50
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
-- The only place for a customer's id. SQLite leaves stray copies of the rows that it moves between pages, so these are
-- only appended, or overwritten with as many zeros.
CREATE TABLE IF NOT EXISTS ids (customer INTEGER PRIMARY KEY, id BLOB);
CREATE TABLE IF NOT EXISTS customers (mark BLOB PRIMARY KEY, customer INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (
    customer INTEGER, kind INTEGER, day INTEGER, article_id TEXT, origin INTEGER, quantity REAL, price REAL,
    events INTEGER, PRIMARY KEY (customer, kind, day, article_id, origin)
) WITHOUT ROWID;
-- A hash of each event's id, which may itself name the customer.
CREATE TABLE IF NOT EXISTS seen (hash BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS behind (customer INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS finished_erasures (mark BLOB PRIMARY KEY) WITHOUT ROWID;
"""
CUSTOMER = "(SELECT customer FROM customers WHERE mark = ?1)"
ENTRY = ", ".join(Entry._fields)
ADD_ENTRY = """
INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT (customer, kind, day, article_id, origin)
DO UPDATE SET quantity = quantity + excluded.quantity, price = max(price, excluded.price), events = events + 1
"""
DROP_ENTRY = f"""
DELETE FROM entries
WHERE customer = {CUSTOMER} AND kind = ?2 AND day = ?3 AND article_id = ?4 AND origin = ?5 AND quantity = ?6
"""
RECENT = " UNION ALL ".join(
    f"""SELECT * FROM (SELECT {ENTRY} FROM entries WHERE customer = {CUSTOMER} AND kind = {kind}
    ORDER BY day DESC, article_id DESC LIMIT {MAX_HISTORY})"""
    for kind in range(KINDS)
)


class EventDatabase:
    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        with storing("The journal"):
            self.database = sqlite3.connect(path, BUSY_MS / 1000, check_same_thread=False)
            self.database.executescript(SCHEMA)

    def append(self, events: Sequence[EventRow]) -> int:
        with self.changing():
            return self.insert(events)

    def insert(self, events: Iterable[EventRow]) -> int:
        """Within `changing`."""
        execute = self.database.execute
        new = [e for e in events if execute("INSERT OR IGNORE INTO seen VALUES (?)", [_hash(e.event_id)]).rowcount]
        customers = {name: self._number(name) for name in dict.fromkeys(event.customer_id for event in new)}
        self.database.executemany(ADD_ENTRY, ((customers[event.customer_id], *event.entry) for event in new))
        self.database.executemany("INSERT OR IGNORE INTO behind VALUES (?)", zip(customers.values()))
        return len(new)

    def entries(self) -> pl.DataFrame:
        rows = self._rows(f"SELECT CAST(id AS TEXT), {ENTRY} FROM entries JOIN ids USING (customer)")
        return pl.DataFrame(rows, ENTRY_SCHEMA, orient="row")

    def recent(self, customer_ids: Iterable[str]) -> dict[str, list[Entry]]:
        found = ((name, self._rows(RECENT, _key(name))) for name in customer_ids)
        return {name: list(map(Entry._make, rows)) for name, rows in found if rows}

    def drop(self, entries: pl.DataFrame) -> None:
        rows = entries.select(ENTRY_SCHEMA.names()).drop("price").iter_rows()
        with self.changing():
            self.database.executemany(DROP_ENTRY, ((_key(name), *entry) for name, *entry in rows))

    def customers(self) -> list[str]:
        rows = self._rows("SELECT id FROM ids WHERE EXISTS (SELECT 1 FROM entries WHERE customer = ids.customer)")
        return [name.decode() for (name,) in rows]

    def count(self) -> int:
        return int(self._rows("SELECT total(events) FROM entries")[0][0])

    def latest_day(self) -> int | None:
        day: int | None = self._rows("SELECT max(day) FROM entries")[0][0]
        return day

    def pending(self, limit: int = -1) -> list[str]:
        return [
            name.decode()
            for (name,) in self._rows("SELECT id FROM behind CROSS JOIN ids USING (customer) LIMIT ?", limit)
        ]

    def settle(self, customer_ids: Sequence[str]) -> None:
        # Losing this to a crash only repeats a write, so it need not wait for the disk.
        with self._setting("synchronous", "NORMAL", "FULL"), self.changing():
            self.database.executemany(f"DELETE FROM behind WHERE customer = {CUSTOMER}", zip(map(_key, customer_ids)))

    def forget(self, marks: Collection[str]) -> None:
        keys = [(bytes.fromhex(text),) for text in marks]
        with self.changing():
            self.database.executemany(f"UPDATE ids SET id = zeroblob(length(id)) WHERE customer = {CUSTOMER}", keys)
            for table in ("entries", "behind"):
                self.database.executemany(f"DELETE FROM {table} WHERE customer = {CUSTOMER}", keys)
            self.database.executemany("DELETE FROM customers WHERE mark = ?", keys)

    def scrub(self) -> bool:
        # Old pages live on in the write-ahead log until it is emptied. Events wait while that waits for readers.
        with self._setting("busy_timeout", SCRUB_BUSY_MS, BUSY_MS), storing("The journal"):
            return not self._rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def finished_erasures(self) -> set[str]:
        return {key.hex() for (key,) in self._rows("SELECT mark FROM finished_erasures")}

    def finish_erasures(self, marks: Collection[str]) -> None:
        with self.changing():
            self.database.executemany(
                "INSERT OR IGNORE INTO finished_erasures VALUES (?)", zip(map(bytes.fromhex, marks))
            )

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock, storing("The change"), self.database:
            self.database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _setting(self, pragma: str, during: object, after: object) -> Iterator[None]:
        with self.lock:
            self.database.execute(f"PRAGMA {pragma} = {during}")
            try:
                yield
            finally:
                self.database.execute(f"PRAGMA {pragma} = {after}")

    def _rows(self, query: str, *arguments: object) -> list[Any]:
        with self.lock:
            return self.database.execute(query, arguments).fetchall()

    def _number(self, customer_id: str) -> int:
        key, execute = _key(customer_id), self.database.execute
        if (number := execute(f"SELECT {CUSTOMER}", [key]).fetchone()[0]) is None:
            number = execute("INSERT INTO ids (id) VALUES (?)", [customer_id.encode()]).lastrowid
            execute("INSERT INTO customers VALUES (?, ?)", [key, number])
        return int(number)


def _key(customer_id: str) -> bytes:
    return bytes.fromhex(mark(customer_id))


def _hash(event_id: str) -> bytes:
    return blake2b(event_id.encode(), digest_size=16).digest()
