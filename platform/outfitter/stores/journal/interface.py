"""The truth about live changes: events and catalogue edits, whatever stores them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import polars as pl

from outfitter.stores.journal.outcomes import Action, Outcomes

# No customer's id may hold this character.
VISITOR = "\x00"
ENTRY_SCHEMA = pl.Schema(
    {
        **{"customer_id": pl.String, "kind": pl.Int8, "day": pl.Int32, "article_id": pl.String},
        **{"origin": pl.Int8, "quantity": pl.Float32, "price": pl.Float32, "time": pl.Float64},
    }
)


class Entry(NamedTuple):
    """What a customer did with an article on a day. `origin` says how sure the day is: see `merging`.

    `time` is in seconds since 1970, or 0. Its fraction keeps the order of what happened within a second.
    """

    kind: int
    day: int
    article_id: str
    origin: int
    quantity: float
    price: float
    time: float = 0


class EventRow(NamedTuple):
    """Wherever the journal or the online store takes a customer's id, `visitor_key` gives one for a visitor.

    `visitor` is such a key, of a device that the customer was seen on.
    """

    event_id: str
    customer_id: str
    entry: Entry
    visitor: str | None = None
    action: Action | None = None


def visitor_key(visitor_id: str) -> str:
    return VISITOR + visitor_id


class Edit(NamedTuple):
    """`was` is what the shop's file said at the time: the edit stands while it still does.

    With neither `value` nor `was`, it withdraws the earlier edit of that field.
    """

    article_id: str
    field: str
    value: Any = None
    was: Any = None

    @property
    def withdraws(self) -> bool:
        return self.value is None and self.was is None


class Position(NamedTuple):
    """How far a reader has followed the edits. `hint` is the log's own, for finding the place again."""

    number: int = 0
    hint: Any = None


class EditLog(Protocol):
    """Numbered changes to the catalogue. Any node may read; whoever commits holds the home's write lock."""

    def commit(self, edits: Iterable[Edit]) -> None:
        """Store them durably as one change, or raise `StorageError` and store none."""

    def since(self, position: Position) -> tuple[list[Edit], Position]:
        """The edits after `position`, oldest first. One that a later edit replaced may be left out."""

    def backlog(self, position: Position) -> int:
        """Roughly how many bytes `since` would read, and 0 for none. It is asked on every request."""

    def standing(self) -> list[Edit]:
        """The latest edit of each article and field, unless it was withdrawn."""


class EventLog(Protocol):
    """Events, summed into entries. A change is whole or raises `StorageError`. A mark is `erasure.mark` of an id."""

    outcomes: Outcomes

    def append(self, events: Sequence[EventRow]) -> int:
        """Returns, once they are on disk, how many were new. Their customers become pending.

        An event with both ids moves the visitor's entries to the customer, or deletes them if the visitor was last seen
        with another. Of each kind of browsing, only what a request would read is kept.
        """

    def entries(self, customer_ids: Iterable[str] | None = None) -> pl.DataFrame:
        """Everyone's, or these customers', in ENTRY_SCHEMA."""

    def recent(self, customer_ids: Iterable[str]) -> dict[str, list[Entry]]:
        """The latest entries of each kind, of those of the customers who have any."""

    def drop(self, entries: pl.DataFrame) -> None:
        """Delete some of what `entries` gave, unless events have added to it since. Their ids still count as seen."""

    def customers(self) -> list[str]:
        """Those who have entries, visitors included."""

    def people(self, day: int) -> dict[str, int]:
        """By article, how many people chose or viewed it from `day` on, within a day of the latest event."""

    def visitors_of(self, marks: Collection[str]) -> list[str]:
        """The visitors who were last seen with these customers, the latest last."""

    def idle_visitors(self, since: float, limit: int) -> list[str]:
        """Those with no event received since this time."""

    def count(self) -> int: ...
    def latest_day(self) -> int | None: ...

    def pending(self, limit: int = -1) -> list[str]:
        """Customers whose online row is behind the journal."""

    def settle(self, customer_ids: Sequence[str]) -> None: ...

    def forget(self, marks: Collection[str]) -> None:
        """Delete the customers' or visitors' entries and ids."""

    def forget_outcomes(self, marks: Collection[str]) -> None:
        """Delete what placements showed the customers and their visitors, and what came of it."""

    def scrub(self) -> bool:
        """Clear what was forgotten from the log's own files. False if that has to wait for a reader."""

    def finished_erasures(self) -> set[str]: ...
    def finish_erasures(self, marks: Collection[str]) -> None: ...
    def close(self) -> None: ...
