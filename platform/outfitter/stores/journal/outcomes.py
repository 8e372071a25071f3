"""What placements showed, and what shoppers then did, in the journal's SQLite file.

Each action is credited once, a moment after it arrives, to sums by shopper and by day. So results never read the lists.
People are known here only by `erasure.key`.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from outfitter.stores.journal.database import Database
from outfitter_models.data.history import DAY_S

WINDOW_S, RETURN_WINDOW_S = 7 * DAY_S, 90 * DAY_S
# A shop's clock may be a little behind ours.
SLACK_S = 60
LISTS_SEARCHED, AT_ONCE = 200, 2000
SCHEMA = """
CREATE TABLE IF NOT EXISTS shown (
    list INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT, time REAL, placement TEXT, shopper INTEGER, customer INTEGER,
    run TEXT, arm TEXT, articles BLOB, UNIQUE (request, placement)
);
CREATE INDEX IF NOT EXISTS shown_by_shopper ON shown (shopper, placement, time);
CREATE INDEX IF NOT EXISTS shown_by_customer ON shown (customer) WHERE customer != shopper;
CREATE TABLE IF NOT EXISTS assigned (
    run TEXT, arm TEXT, shopper INTEGER, customer INTEGER, first REAL, last REAL, lists INTEGER,
    clicks INTEGER DEFAULT 0, carts INTEGER DEFAULT 0, orders INTEGER DEFAULT 0, revenue REAL DEFAULT 0,
    PRIMARY KEY (run, arm, shopper)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS assigned_by_shopper ON assigned (shopper);
CREATE INDEX IF NOT EXISTS assigned_by_customer ON assigned (customer) WHERE customer != shopper;
CREATE TABLE IF NOT EXISTS days (
    placement TEXT, day TEXT, shoppers INTEGER, lists INTEGER,
    clicks INTEGER DEFAULT 0, carts INTEGER DEFAULT 0, orders INTEGER DEFAULT 0, revenue REAL DEFAULT 0,
    PRIMARY KEY (placement, day)
) WITHOUT ROWID;
-- What has been counted, either for a placement's day or for an arm. `kept` is the quantity not yet returned.
CREATE TABLE IF NOT EXISTS credits (
    credit INTEGER PRIMARY KEY, shopper INTEGER, customer INTEGER, type TEXT, article_id TEXT, time REAL, list INTEGER,
    placement TEXT, day TEXT, run TEXT, arm TEXT, order_key INTEGER, kept INTEGER, price REAL
);
CREATE INDEX IF NOT EXISTS credits_by_shopper ON credits (shopper);
CREATE INDEX IF NOT EXISTS credits_by_customer ON credits (customer) WHERE customer != shopper;
CREATE TABLE IF NOT EXISTS actions (received REAL, person INTEGER, action BLOB);
"""
PERSONAL = ("shown", "assigned", "credits")
COUNTED_IN = {"click": "clicks", "add-to-cart": "carts"}
Row = dict[str, Any]


class Shown(NamedTuple):
    """`shopper` is whom an arm goes by, and `run` the experiment. An external arm's articles are not known."""

    request: str
    time: float
    placement: str
    shopper: int | None
    customer: int | None
    run: str | None
    arm: str | None
    article_ids: Sequence[str] | None


class Action(NamedTuple):
    """`people` are all that the person is known by, their customer first if they have one."""

    type: str
    time: float
    people: Sequence[int]
    article_id: str
    request: str | None
    order_key: int | None
    quantity: int
    price: float


class Sums(NamedTuple):
    """Over an arm's shoppers. `squares` sums the square of each one's revenue."""

    shoppers: int = 0
    lists: int = 0
    clicks: int = 0
    carts: int = 0
    orders: int = 0
    revenue: float = 0
    clickers: int = 0
    buyers: int = 0
    squares: float = 0


class Outcomes:
    def __init__(self, database: Database) -> None:
        self.database, self.execute = database, database.connection.execute
        database.create(SCHEMA)

    def show(self, lists: Iterable[Shown]) -> None:
        """One that is given again counts once."""
        with self.database.changing(durably=False):
            for one in lists:
                seen = "SELECT 1 FROM shown WHERE shopper = ? AND placement = ? AND time >= ? LIMIT 1"
                is_back = self.execute(seen, [one.shopper, one.placement, one.time // DAY_S * DAY_S]).fetchone()
                row = [*one[:-1], orjson.dumps(one.article_ids)]
                if not self.execute("INSERT OR IGNORE INTO shown VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).rowcount:
                    continue
                self.execute(
                    """INSERT INTO days (placement, day, shoppers, lists) VALUES (?1, ?2, ?3, 1)
                    ON CONFLICT (placement, day) DO UPDATE SET shoppers = shoppers + ?3, lists = lists + 1""",
                    [one.placement, _day(one.time), one.shopper is not None and not is_back],
                )
                if one.run:
                    self.execute(
                        """INSERT INTO assigned (run, arm, shopper, customer, first, last, lists)
                        VALUES (?1, ?2, ?3, ?4, ?5, ?5, 1) ON CONFLICT (run, arm, shopper)
                        DO UPDATE SET customer = coalesce(?4, customer), last = max(last, ?5), lists = lists + 1""",
                        [one.run, one.arm, one.shopper, one.customer, one.time],
                    )

    def queue(self, actions: Iterable[Action]) -> None:
        """Within the change that stores their events."""
        rows = ((time.time(), action.people[0], orjson.dumps(tuple(action))) for action in actions)
        self.database.connection.executemany("INSERT INTO actions VALUES (?, ?, ?)", rows)

    def credit(self, received_by: float, ends: Mapping[str, float]) -> None:
        """Count the queued actions. `ends` has when each run stopped, after which only returns count for it."""
        due = f"SELECT rowid, action FROM actions WHERE received <= ? ORDER BY rowid LIMIT {AT_ONCE}"
        while self.database.rows(due, received_by):
            with self.database.changing(durably=False):
                for number, stored in self.execute(due, [received_by]).fetchall():
                    action = Action(*orjson.loads(stored))
                    self._credit(action, {run for run, end in ends.items() if action.time < end})
                    self.execute("DELETE FROM actions WHERE rowid = ?", [number])

    def sums(self, run: str) -> dict[str, Sums]:
        rows = self.database.rows(
            """SELECT arm, count(*), sum(lists), sum(clicks), sum(carts), sum(orders), total(revenue), sum(clicks > 0),
            sum(orders > 0), total(revenue * revenue) FROM assigned WHERE run = ? GROUP BY arm""",
            run,
        )
        return {arm: Sums(*sums) for arm, *sums in rows}

    def days(self, placement: str | None = None) -> list[Row]:
        query = "SELECT * FROM days WHERE placement = coalesce(?, placement) ORDER BY placement, day"
        return self._named(query, placement)

    def about(self, people: Sequence[int]) -> dict[str, list[Row]]:
        found = {table: self._of(table, people) for table in PERSONAL}
        for row in found["shown"]:
            row["articles"] = orjson.loads(row["articles"])
        return found

    def forget(self, people: Sequence[int]) -> None:
        """Within a change. The sums by day name nobody, and stay."""
        for person in people:
            self.execute("DELETE FROM actions WHERE person = ?", [person])
            for table in PERSONAL:
                self.execute(f"DELETE FROM {table} WHERE shopper = ?", [person])
                self.execute(f"DELETE FROM {table} WHERE customer = ? AND customer != shopper", [person])

    def prune(self) -> None:
        """Drop a batch of the oldest lists and credits, if nothing more can be tied to them."""
        with self.database.changing(durably=False):
            for table, life in (("shown", WINDOW_S + DAY_S), ("credits", RETURN_WINDOW_S)):
                oldest = f"SELECT rowid AS number, time FROM {table} ORDER BY rowid LIMIT {AT_ONCE}"
                expired = f"SELECT number FROM ({oldest}) WHERE time < ?"
                self.execute(f"DELETE FROM {table} WHERE rowid IN ({expired})", [time.time() - life])

    def _credit(self, action: Action, runs: Collection[str]) -> None:
        if action.type == "return":
            return self._take_back(action)
        if shown := self._list_behind(action):
            self._count(action, shown | {"day": _day(shown["time"]), "run": None})
            if action.type != "purchase" and shown["run"] in runs:
                self._count(action, shown | {"placement": None})
        if action.type == "purchase":
            # All that an assigned shopper buys counts, wherever they found it: once, on their latest device.
            arms = self._of(
                "assigned", action.people, "first - ? <= ? AND last >= ?", SLACK_S, action.time, action.time - WINDOW_S
            )
            for arm in {row["run"]: row for row in sorted(arms, key=lambda row: row["last"])}.values():
                if arm["run"] in runs:
                    self._count(action, arm | {"list": None, "placement": None})
        return None

    def _list_behind(self, action: Action) -> Row | None:
        """The list that the action names; else, for a click, the latest with the article; else the last clicked."""
        recent, span = "time BETWEEN ? AND ?", (action.time - WINDOW_S, action.time + SLACK_S)
        if action.request:
            lists = self._named(f"SELECT * FROM shown WHERE request = ? AND {recent}", action.request, *span)
            lists = [row for row in lists if row["shopper"] is not None and action.article_id in _articles(row, action)]
        elif action.type == "click":
            lists = self._of("shown", action.people, f"{recent} ORDER BY time DESC LIMIT {LISTS_SEARCHED}", *span)
            lists = [row for row in lists if action.article_id in (orjson.loads(row["articles"]) or ())]
        else:
            clicked = f"type = 'click' AND article_id = ? AND {recent}"
            clicks = self._of("credits", action.people, clicked, action.article_id, *span)
            last = max(clicks, key=lambda row: row["time"])["list"] if clicks else None
            lists = self._named("SELECT * FROM shown WHERE list = ?", last)
        return max(lists, key=lambda row: row["time"], default=None)

    def _count(self, action: Action, to: Row) -> None:
        """`to` names a placement and day, or a run and arm. A tile's click counts once, as does an order."""
        same = "shopper = ? AND type = ? AND placement IS ? AND run IS ?"
        earlier = self._named(
            f"SELECT * FROM credits WHERE {same}", to["shopper"], action.type, to["placement"], to["run"]
        )
        if action.type == "purchase":
            order = action.order_key, action.order_key is None and _day(action.time)
            is_new = all((row["order_key"], row["order_key"] is None and _day(row["time"])) != order for row in earlier)
            self._add(to, orders=is_new, revenue=action.quantity * action.price)
        elif any((row["list"], row["article_id"]) == (to["list"], action.article_id) for row in earlier):
            return
        else:
            self._add(to, **{COUNTED_IN[action.type]: 1})
        whose = [to["shopper"], to["customer"] or action.people[0], action.type, action.article_id, action.time]
        where = [to["list"], to["placement"], to.get("day"), to["run"], to["arm"]]
        row = [*whose, *where, action.order_key, action.quantity, action.price]
        self.execute(f"INSERT INTO credits VALUES (NULL, {', '.join('?' * len(row))})", row)

    def _take_back(self, action: Action) -> None:
        """At the price that was counted, and no more than was, the latest purchase first."""
        bought = "type = 'purchase' AND article_id = ? AND kept > 0 AND coalesce(order_key = ?, 1)"
        credits, left = (
            self._of("credits", action.people, bought, action.article_id, action.order_key),
            dict[str | None, int](),
        )
        for credit in sorted(credits, key=lambda row: -row["time"]):
            taken = min(credit["kept"], left.setdefault(credit["run"], action.quantity))
            left[credit["run"]] -= taken
            self._add(credit, revenue=-taken * credit["price"])
            self.execute("UPDATE credits SET kept = kept - ? WHERE credit = ?", [taken, credit["credit"]])

    def _add(self, to: Mapping[str, Any], **amounts: float) -> None:
        table, key = ("assigned", ("run", "arm", "shopper")) if to["run"] else ("days", ("placement", "day"))
        changes, where = (
            ", ".join(f"{name} = {name} + ?" for name in amounts),
            " AND ".join(f"{name} = ?" for name in key),
        )
        self.execute(f"UPDATE {table} SET {changes} WHERE {where}", [*amounts.values(), *(to[name] for name in key)])

    def _of(self, table: str, people: Sequence[int], condition: str = "1", *arguments: object) -> list[Row]:
        """The rows of these people, as shoppers or as customers."""
        listed = ", ".join(map(str, map(int, people)))
        whose = (
            f"shopper IN ({listed})",
            f"customer IN ({listed}) AND customer != shopper AND shopper NOT IN ({listed})",
        )
        return [
            row
            for who in whose
            for row in self._named(f"SELECT * FROM {table} WHERE {who} AND {condition}", *arguments)
        ]

    def _named(self, query: str, *arguments: object) -> list[Row]:
        with self.database.lock:
            cursor = self.execute(query, arguments)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]


def _articles(shown: Row, action: Action) -> Sequence[str]:
    """An external list is taken to have held whatever is said to come from it."""
    articles: list[str] | None = orjson.loads(shown["articles"])
    return [action.article_id] if articles is None else articles


def _day(moment: float) -> str:
    return str(datetime.fromtimestamp(moment, UTC).date())
