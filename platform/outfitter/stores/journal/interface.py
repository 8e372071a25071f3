"""The truth about live changes: events and catalogue edits, whatever stores them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import polars as pl

ENTRY_SCHEMA = pl.Schema(
    {
        **{"customer_id": pl.String, "kind": pl.Int8, "day": pl.Int32, "article_id": pl.String},
        **{"origin": pl.Int8, "quantity": pl.Float32, "price": pl.Float32},
    }
)


class Entry(NamedTuple):
    """What a customer did with an article on a day. `origin` says how sure the day is: see `merging`."""

    kind: int
    day: int
    article_id: str
    origin: int
    quantity: float
    price: float


class EventRow(NamedTuple):
    event_id: str
    customer_id: str
    entry: Entry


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

    def append(self, events: Sequence[EventRow]) -> int:
        """Returns, once they are on disk, how many were new. Their customers become pending."""

    def entries(self) -> pl.DataFrame:
        """All of them, in ENTRY_SCHEMA."""

    def recent(self, customer_ids: Iterable[str]) -> dict[str, list[Entry]]:
        """The latest entries of each kind, of those of the customers who have any."""

    def drop(self, entries: pl.DataFrame) -> None:
        """Delete some of what `entries` gave, unless events have added to it since. Their ids still count as seen."""

    def customers(self) -> list[str]: ...
    def count(self) -> int: ...
    def latest_day(self) -> int | None: ...

    def pending(self, limit: int = -1) -> list[str]:
        """Customers whose online row is behind the journal."""

    def settle(self, customer_ids: Sequence[str]) -> None: ...

    def forget(self, marks: Collection[str]) -> None:
        """Delete the customers' entries and ids."""

    def scrub(self) -> bool:
        """Clear what was forgotten from the log's own files. False if that has to wait for a reader."""

    def finished_erasures(self) -> set[str]: ...
    def finish_erasures(self, marks: Collection[str]) -> None: ...
    def close(self) -> None: ...
