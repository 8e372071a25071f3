"""Events in SQLite."""

import time
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

import polars as pl

from outfitter.stores.erasure import key, key_of, mark
from outfitter.stores.journal.database import Database
from outfitter.stores.journal.interface import ENTRY_SCHEMA, VISITOR, Entry, EventRow
from outfitter.stores.journal.outcomes import Outcomes
from outfitter_models.data.history import DAY_S, KINDS, MAX_HISTORY, RETURN, VIEW

TREND_ENTRIES = 200_000
SCHEMA = """
-- The only place for a customer's id. SQLite leaves stray copies of the rows that it moves between pages, so these are
-- only appended, or overwritten with as many zeros.
CREATE TABLE IF NOT EXISTS ids (customer INTEGER PRIMARY KEY, id BLOB);
CREATE TABLE IF NOT EXISTS customers (mark BLOB PRIMARY KEY, customer INTEGER) WITHOUT ROWID;
-- `step` is the time of browsing, which keeps its entries apart, and 0 for a sale.
CREATE TABLE IF NOT EXISTS entries (
    customer INTEGER, kind INTEGER, day INTEGER, article_id TEXT, origin INTEGER, quantity REAL, price REAL, time REAL,
    step REAL, events INTEGER, PRIMARY KEY (customer, kind, day, step, article_id, origin)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS entries_by_time ON entries (day, time);
-- `owner` is the customer whom the visitor was last seen with.
CREATE TABLE IF NOT EXISTS visitors (customer INTEGER PRIMARY KEY, owner INTEGER, active REAL);
CREATE INDEX IF NOT EXISTS visitors_by_owner ON visitors (owner);
CREATE INDEX IF NOT EXISTS visitors_by_activity ON visitors (active);
-- A hash of each event's id, which may itself name the customer.
CREATE TABLE IF NOT EXISTS seen (hash BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS behind (customer INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS finished_erasures (mark BLOB PRIMARY KEY) WITHOUT ROWID;
"""
CUSTOMER = "(SELECT customer FROM customers WHERE mark = ?1)"
ENTRY = ", ".join(Entry._fields)
SUMMED = """
ON CONFLICT (customer, kind, day, step, article_id, origin) DO UPDATE SET quantity = quantity + excluded.quantity,
price = max(price, excluded.price), time = max(time, excluded.time), events = events + excluded.events
"""
ADD_ENTRY = f"INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8 * (?2 >= {VIEW}), 1) {SUMMED}"
COPY_ENTRIES = f"INSERT INTO entries SELECT ?1, {ENTRY}, step, events FROM entries WHERE customer = ?2 {SUMMED}"
DROP_ENTRY = f"""
DELETE FROM entries WHERE customer = {CUSTOMER} AND kind = ?2 AND day = ?3 AND step = ?7 * (?2 >= {VIEW})
AND article_id = ?4 AND origin = ?5 AND quantity = ?6
"""
DROP_OLDEST = f"""
DELETE FROM entries WHERE customer = ?1 AND kind = ?2 AND (day, step, article_id) < (
    SELECT day, step, article_id FROM entries WHERE customer = ?1 AND kind = ?2
    ORDER BY day DESC, step DESC, article_id DESC LIMIT 1 OFFSET {MAX_HISTORY - 1}
)
"""
PEOPLE = f"""
WITH latest AS (SELECT * FROM entries WHERE day >= ? ORDER BY day DESC, time DESC LIMIT {TREND_ENTRIES})
SELECT article_id, count(DISTINCT customer) FROM latest
WHERE kind != {RETURN} AND CASE WHEN time THEN time > (SELECT max(time) FROM latest) - {DAY_S}
ELSE day >= (SELECT max(day) FROM latest) - 1 END GROUP BY article_id
"""
SEEN_NOW = """
INSERT INTO visitors VALUES (?, ?, ?) ON CONFLICT (customer)
DO UPDATE SET owner = coalesce(excluded.owner, owner), active = excluded.active
"""
RECENT = " UNION ALL ".join(
    f"""SELECT * FROM (SELECT {ENTRY} FROM entries WHERE customer = {CUSTOMER} AND kind = {kind}
    ORDER BY day DESC, step DESC, article_id DESC LIMIT {MAX_HISTORY})"""
    for kind in range(KINDS)
)


class EventDatabase:
    def __init__(self, path: Path) -> None:
        self.file = Database(path)
        self.file.create(SCHEMA)
        self.database, self.changing, self._rows = self.file.connection, self.file.changing, self.file.rows
        self.outcomes = Outcomes(self.file)

    def append(self, events: Sequence[EventRow]) -> int:
        with self.changing():
            return self.insert(events)

    def insert(self, events: Iterable[EventRow]) -> int:
        """Within `changing`."""
        execute = self.database.execute
        new = [e for e in events if execute("INSERT OR IGNORE INTO seen VALUES (?)", [_hash(e.event_id)]).rowcount]
        names = dict.fromkeys(name for event in new for name in (event.customer_id, event.visitor) if name)
        numbers, clock = {name: self._number(name) for name in names}, time.time()
        # Each link is made in its turn, since two customers may share a device within one batch.
        for link, run in groupby(new, lambda event: event.visitor and (event.visitor, event.customer_id)):
            if link:
                self._link(numbers[link[0]], numbers[link[1]], clock)
            self.database.executemany(ADD_ENTRY, ((numbers[event.customer_id], *event.entry) for event in run))
        visitors = (number for name, number in numbers.items() if name.startswith(VISITOR))
        self.database.executemany(SEEN_NOW, ((number, None, clock) for number in visitors))
        browsed = {(numbers[event.customer_id], event.entry.kind) for event in new if event.entry.kind >= VIEW}
        self.database.executemany(DROP_OLDEST, browsed)
        self.outcomes.queue(
            action._replace(people=[*action.people, *map(key_of, self.visitors_of([mark(event.customer_id)]))])
            for event in new
            if (action := event.action)
        )
        self.database.executemany("INSERT OR IGNORE INTO behind VALUES (?)", zip(numbers.values()))
        return len(new)

    def _link(self, visitor: int, customer: int, clock: float) -> None:
        execute = self.database.execute
        if not execute("SELECT 1 FROM visitors WHERE customer = ? AND owner != ?", [visitor, customer]).fetchone():
            execute(COPY_ENTRIES, [customer, visitor])
        execute("DELETE FROM entries WHERE customer = ?", [visitor])
        execute(SEEN_NOW, [visitor, customer, clock])

    def entries(self, customer_ids: Iterable[str] | None = None) -> pl.DataFrame:
        query = f"SELECT CAST(id AS TEXT), {ENTRY} FROM entries JOIN ids USING (customer)"
        if customer_ids is None:
            rows = self._rows(query)
        else:
            rows = [
                row for name in customer_ids for row in self._rows(f"{query} WHERE customer = {CUSTOMER}", _key(name))
            ]
        return pl.DataFrame(rows, ENTRY_SCHEMA, orient="row")

    def recent(self, customer_ids: Iterable[str]) -> dict[str, list[Entry]]:
        found = ((name, self._rows(RECENT, _key(name))) for name in customer_ids)
        return {name: sorted(map(Entry._make, rows), key=lambda entry: entry.time) for name, rows in found if rows}

    def drop(self, entries: pl.DataFrame) -> None:
        rows = entries.select(ENTRY_SCHEMA.names()).drop("price").iter_rows()
        with self.changing():
            self.database.executemany(DROP_ENTRY, ((_key(name), *entry) for name, *entry in rows))

    def customers(self) -> list[str]:
        rows = self._rows("SELECT id FROM ids WHERE EXISTS (SELECT 1 FROM entries WHERE customer = ids.customer)")
        return [name.decode() for (name,) in rows]

    def people(self, day: int) -> dict[str, int]:
        return dict(self._rows(PEOPLE, day))

    def visitors_of(self, marks: Collection[str]) -> list[str]:
        query = f"SELECT id FROM visitors JOIN ids USING (customer) WHERE owner = {CUSTOMER} ORDER BY active"
        return [name.decode() for text in marks for (name,) in self._rows(query, bytes.fromhex(text))]

    def idle_visitors(self, since: float, limit: int) -> list[str]:
        rows = self._rows("SELECT id FROM visitors JOIN ids USING (customer) WHERE active < ? LIMIT ?", since, limit)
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
        with self.changing(durably=False):
            self.database.executemany(f"DELETE FROM behind WHERE customer = {CUSTOMER}", zip(map(_key, customer_ids)))

    def forget(self, marks: Collection[str]) -> None:
        keys = [(bytes.fromhex(text),) for text in marks]
        with self.changing():
            self.database.executemany(f"UPDATE ids SET id = zeroblob(length(id)) WHERE customer = {CUSTOMER}", keys)
            for table in ("entries", "behind", "visitors"):
                self.database.executemany(f"DELETE FROM {table} WHERE customer = {CUSTOMER}", keys)
            self.database.executemany("DELETE FROM customers WHERE mark = ?", keys)

    def forget_outcomes(self, marks: Collection[str]) -> None:
        with self.changing():
            self.outcomes.forget([key(text) for text in (*marks, *map(mark, self.visitors_of(marks)))])

    def scrub(self) -> bool:
        return self.file.scrub()

    def finished_erasures(self) -> set[str]:
        return {stored.hex() for (stored,) in self._rows("SELECT mark FROM finished_erasures")}

    def finish_erasures(self, marks: Collection[str]) -> None:
        with self.changing():
            self.database.executemany(
                "INSERT OR IGNORE INTO finished_erasures VALUES (?)", zip(map(bytes.fromhex, marks))
            )

    def close(self) -> None:
        self.database.close()

    def _number(self, customer_id: str) -> int:
        stored, execute = _key(customer_id), self.database.execute
        if (number := execute(f"SELECT {CUSTOMER}", [stored]).fetchone()[0]) is None:
            number = execute("INSERT INTO ids (id) VALUES (?)", [customer_id.encode()]).lastrowid
            execute("INSERT INTO customers VALUES (?, ?)", [stored, number])
        return int(number)


def _key(customer_id: str) -> bytes:
    return bytes.fromhex(mark(customer_id))


def _hash(event_id: str) -> bytes:
    return blake2b(event_id.encode(), digest_size=16).digest()
