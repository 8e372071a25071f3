"""Live changes: events, catalogue edits and erasures. Each is in the journal before it is acknowledged."""

import base64
import binascii
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from outfitter import erasure, online
from outfitter.cache import digest
from outfitter.edits import ADDED, STRUCTURAL, as_json, file_values
from outfitter.errors import OutfitterError, UnavailableError
from outfitter.files import replacing
from outfitter.journal import EventRow, Journal
from outfitter.queries import EVENT_TYPES, ArticleEdit, Event, Interaction, NewArticle, Receipt, checked
from outfitter.services import PhotoService
from outfitter.shop import day_number
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.table import attribute_name
from outfitter.stock import Stocks
from outfitter.store import OnlineStore

MAX_ADDED = 10_000
EARLIEST = date(1990, 1, 1)


def entry_of(done: Interaction, now: int) -> tuple[int, str, int, float, float]:
    """(day, article id, kind, quantity, price). A date that cannot be right counts as none."""
    day = done.timestamp.date() if isinstance(done.timestamp, datetime) else done.timestamp
    latest = max(day_number(datetime.now(UTC).date()), now) + 1
    number = day_number(day) if day and day >= EARLIEST and day_number(day) <= latest else now
    return number, done.article_id, EVENT_TYPES.index(done.type), done.quantity, done.price or 0


class Writer:
    """A lock on the home lets one process write at a time, so that no two updates of a customer's row cross."""

    def __init__(self, stocks: Stocks, photos: PhotoService, catches_up: bool = False) -> None:
        """`catches_up` says that the caller runs `catch_up` again and again."""
        self.stocks, self.home, self.photos, self.catches_up = stocks, stocks.home, photos, catches_up
        self.journal, self.store, self.lock = Journal(self.home), OnlineStore(self.home), threading.Lock()
        self.behind_since: float | None = None

    def record(self, events: Sequence[Event | dict[str, Any]]) -> Receipt:
        """Events for articles that are not in the catalogue yet are kept, and count once it lists them."""
        given, now = [checked(Event, event) for event in events], self.stocks.get().range.market.now
        with self._writing():
            erased = {name for name in {event.customer_id for event in given} if erasure.is_erased(self.home, name)}
            rows = [
                EventRow(e.event_id, e.customer_id, *entry_of(e, now)) for e in given if e.customer_id not in erased
            ]
            accepted = self.journal.append(rows)
            return Receipt(accepted, len(rows) - accepted, len(given) - len(rows), self._push())

    def erase(self, customer_id: str) -> list[str]:
        """Returns the stores that did not answer. They are caught up later; replies forget the customer at once."""
        with self._writing():
            erasure.record(self.home, customer_id)
            self.journal.forget([customer_id])
            degraded = self._push()
            self.journal.scrub()
            return degraded

    def edit(self, changes: Mapping[str, ArticleEdit | dict[str, Any]]) -> None:
        """Change articles by id: all of them or, if one is unknown, none."""
        fields = {name: _fields(checked(ArticleEdit, change)) for name, change in changes.items()}
        with self._writing():
            known = self.stocks.get().range
            for article_id in fields:
                known.row(article_id)
            self._put(fields)

    def add(self, article_id: str, article: NewArticle | dict[str, Any]) -> bool:
        """Add an article, or replace one added earlier. Returns whether it is new."""
        article, stock = checked(NewArticle, article), self.stocks.get()
        row = stock.range.rows.get(article_id)
        if row is not None and row < stock.release.articles.height:
            raise OutfitterError(f"Article {article_id!r} is in the shop's files. Change it there, or with PATCH.")
        if row is None and stock.range.added.height >= MAX_ADDED:
            raise OutfitterError(f"{MAX_ADDED:,} articles have been added. List them in the shop's files and build.")
        try:
            picture = base64.b64decode(article.picture, validate=True) if article.picture else None
        except (binascii.Error, ValueError) as error:
            raise OutfitterError("picture is not base64") from error
        fields = _fields(article)
        fields[ADDED] = self.photos.encode_article(
            stock.release.name, picture, article.detail_desc or article.prod_name
        )
        if picture:
            with replacing(path := self.home.added_pictures / digest(picture)) as scratch:
                scratch.write_bytes(picture)
            fields["image"] = path.name
        with self._writing():
            earlier = self.journal.edits().filter(article_id=article_id)["field"]
            self._put({article_id: fields}, drop=[(article_id, field) for field in earlier if field not in fields])
        return row is None

    def recover(self) -> None:
        """Publish the edits again, in case a crash came between committing and publishing them."""
        with self._writing():
            self.journal.change_edits()

    def customers_behind(self) -> int:
        with self.lock:
            return len(self.journal.pending())

    def lag_s(self) -> float:
        """How long ago the oldest change was made that this writer could not put in the online store."""
        return time.monotonic() - since if (since := self.behind_since) else 0

    def catch_up(self) -> None:
        """Write what the online store missed while it was down, and refill it if it has lost its rows."""
        # Asked outside the lock, so that events do not queue behind a store that hangs.
        if online.loaded_snapshot(self.store) != self.home.shop.resolve().name:
            online.load(self.home)
        if self.behind_since or self.customers_behind():
            with self._writing():
                online.push_pending(self.home, self.journal, self.store)
                self.behind_since = None

    def _put(self, fields: Mapping[str, Mapping[str, Any]], drop: Sequence[tuple[str, str]] = ()) -> None:
        by_field: dict[str, list[str]] = {}
        for article_id, values in fields.items():
            for field in values:
                by_field.setdefault(field, []).append(article_id)
        listed, rows = self.stocks.get().release.articles, list[tuple[str, ...]]()
        for field, names in by_field.items():
            was = file_values(listed, pl.Series(names, dtype=pl.String), field)
            rows += [(name, field, as_json(fields[name][field]), old) for name, old in zip(names, was, strict=True)]
        # An edit back to what the file says is no edit, so a stock update stores only its differences.
        undone = [row[:2] for row in rows if row[2] == row[3]]
        self.journal.change_edits([row for row in rows if row[2] != row[3]], [*drop, *undone])

    def _push(self) -> list[str]:
        # A store that hangs would cost every batch its timeout, so once it has failed it is left to `catch_up`.
        if not (self.catches_up and self.behind_since):
            try:
                online.push_pending(self.home, self.journal, self.store)
                self.behind_since = None
            except UnavailableError:
                self.behind_since = self.behind_since or time.monotonic()
        return ["features"] if self.behind_since else []

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.lock, self.home.exclusively("write", wait=True):
            yield


def _fields(edit: ArticleEdit) -> dict[str, Any]:
    attributes = {attribute_name(name): value for name, value in edit.attributes.items()}
    if reserved := set(attributes) & {"", *ARTICLE_COLUMNS, *STRUCTURAL}:
        raise OutfitterError(f"{min(reserved)!r} cannot be the name of an attribute")
    return edit.model_dump(exclude_unset=True, exclude={"attributes", "picture", "article_id"}) | attributes
