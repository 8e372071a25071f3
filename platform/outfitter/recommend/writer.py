"""Live changes: events, catalogue edits and erasures. Each is in the journal before it is acknowledged."""

import base64
import binascii
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from outfitter.catalogue.added_labels import AddedLabels
from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.encoding.cache import digest
from outfitter.errors import OutfitterError, UnavailableError
from outfitter.files import replacing, storing
from outfitter.placements.editor import Editor
from outfitter.recommend.events import action_of, entries_of, row_of
from outfitter.recommend.services import PhotoService
from outfitter.schemas import ArticleEdit, Event, NewArticle, Receipt, checked
from outfitter.shop import day_number
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.table import attribute_name
from outfitter.stores import erasure
from outfitter.stores.eraser import Eraser
from outfitter.stores.feast import online, online_state, snapshots
from outfitter.stores.feast.online_state import State
from outfitter.stores.feast.store import OnlineStore
from outfitter.stores.journal import edits
from outfitter.stores.journal.interface import Edit
from outfitter.stores.journal.opening import open_events
from outfitter.stores.shop_catalogue import STOCK

MAX_ADDED = 10_000
# A Redis that is short of memory evicts while it is refilled, so refilling may take only this share of the time.
REFILL_SHARE = 0.2
VISITOR_LIFE, EXPIRE_EVERY_S = timedelta(days=30), 60
Fields = dict[str, Any]


class Writer:
    """A lock on the home lets one process write at a time, so that no two updates of a customer's row cross."""

    def __init__(self, catalogues: CatalogueCache, photos: PhotoService, catches_up: bool = False) -> None:
        """`catches_up` says that the caller runs `catch_up` again and again."""
        self.catalogues, self.home, self.photos, self.catches_up = catalogues, catalogues.home, photos, catches_up
        self.events, self.store, self.lock = open_events(self.home), OnlineStore(self.home), threading.Lock()
        self.eraser = Eraser(self.home, self.events)
        self.editor = Editor(catalogues, self._writing)
        self.behind_since: float | None = None
        self.next_refill = self.next_expiry = 0.0
        self._labels: AddedLabels | None = None

    def record(self, events: Sequence[Event | dict[str, Any]]) -> Receipt:
        """Events for articles that are not in the catalogue yet are kept, and count once it lists them."""
        given, now = [checked(Event, event) for event in events], day_number(snapshots.present_day(self.home.shop))
        live, is_measured = self.catalogues.get(), bool(self.editor.saved.refreshed().placements.versions)
        with self._writing():
            named = {event.customer_id for event in given if event.customer_id}
            erased = {name for name in named if erasure.is_erased(self.home, name)}
            entries = zip(given, entries_of(given, now, live.shop.settings.time_zone), strict=True)
            rows = [
                row_of(event, entry, action_of(event, entry, live) if is_measured else None)
                for event, entry in entries
                if event.customer_id not in erased
            ]
            accepted = self.events.append(rows)
            # A store that hangs would cost every batch its timeout, so once it has failed it is left to `catch_up`.
            if not (self.catches_up and self.behind_since):
                with suppress(UnavailableError):
                    self._push()
                    self._expire_visitors()
        if self.behind_since and not self.catches_up:
            with suppress(UnavailableError):
                self.catch_up()
        return Receipt(accepted, len(rows) - accepted, len(given) - len(rows), ["features"] * bool(self.behind_since))

    def erase(self, customer_id: str) -> list[str]:
        """Returns the stores that did not answer. They are caught up later; replies forget the customer at once."""
        degraded = self.eraser.erase(customer_id, self.store)
        if not self.catches_up:
            with suppress(UnavailableError):
                self.eraser.finish()
        return degraded

    def edit(self, changes: Mapping[str, ArticleEdit | dict[str, Any]]) -> list[str]:
        """Change articles and variants by id, as one change. Returns the ids that are unknown, unless all are."""
        (outcome,) = self.edit_each([changes])
        if isinstance(outcome, OutfitterError):
            raise outcome
        return outcome

    def edit_each(
        self, requests: Sequence[Mapping[str, ArticleEdit | dict[str, Any]]]
    ) -> list[list[str] | OutfitterError]:
        """Several calls of `edit`, with one wait for the disk. One that is refused leaves the others to go ahead."""
        outcomes, combined = list[list[str] | OutfitterError](), defaultdict[str, Fields](dict)
        with self._writing():
            live = self.catalogues.get()
            for changes in requests:
                try:
                    resolved, unknown = _resolved(live, changes)
                except OutfitterError as error:
                    outcomes.append(error)
                    continue
                outcomes.append(unknown)
                for name, fields in resolved.items():
                    combined[name] |= fields
            self.catalogues.edits.commit(edits.changes(live.shop, combined))
        return outcomes

    def add(self, article_id: str, article: NewArticle | dict[str, Any]) -> bool:
        """Add an article, or replace one added earlier. Returns whether it is new."""
        article, live = checked(NewArticle, article), self.catalogues.get()
        _check_addition(live, article_id)
        try:
            picture = base64.b64decode(article.picture, validate=True) if article.picture else None
        except (binascii.Error, ValueError) as error:
            raise OutfitterError("picture is not base64") from error
        fields = _fields(article)
        vectors = self.photos.encode_article(live.release.name, picture, article.detail_desc or article.prod_name)
        if not self._labels or self._labels.release is not live.release:
            self._labels = AddedLabels(live.release)
        inferred, decisions = self._labels.infer(fields, vectors)
        fields |= inferred
        if picture:
            with storing("The picture"), replacing(path := self.home.added_pictures / digest(picture)) as scratch:
                scratch.write_bytes(picture)
            fields["image"] = path.name
        with self._writing():
            _check_addition(live := self.catalogues.get(), article_id)
            cleared = [
                Edit(article_id, field) for field in live.articles.columns if field not in (*fields, "available")
            ]
            self.catalogues.edits.commit([*cleared, *edits.addition(article_id, fields, vectors, decisions)])
        return article_id not in live.view.rows

    def customers_behind(self) -> int:
        return len(self.events.pending())

    def lag_s(self) -> float:
        """How long ago the oldest change was made that this writer could not put in the online store."""
        return time.monotonic() - since if (since := self.behind_since) else 0

    def catch_up(self) -> None:
        """Write what the online store missed, refill it if it has lost anything, and finish erasures."""
        # Asked outside the lock, so that events do not queue behind a store that hangs.
        if online_state.state(self.store) is not State.WHOLE:
            self._refill()
        if self.behind_since or self.events.pending(1):
            with self._writing():
                self._push()
        if time.monotonic() >= self.next_expiry:
            with self._writing():
                self._expire_visitors()
        self.eraser.finish_in_good_time()
        if (state := online_state.state(self.store)) is State.LOST:
            raise UnavailableError(f"The online store {state.value}")

    def _expire_visitors(self) -> None:
        if time.monotonic() >= self.next_expiry:
            idle = self.events.idle_visitors(time.time() - VISITOR_LIFE.total_seconds(), online.BATCH)
            online.forget_visitors(self.events, self.store, idle)
            self.next_expiry = time.monotonic() + EXPIRE_EVERY_S * (len(idle) < online.BATCH)

    def _refill(self) -> None:
        if (started := time.monotonic()) >= self.next_refill:
            online.load(self.home)
            if online_state.state(self.store) is State.LOST:
                self.next_refill = started + (time.monotonic() - started) / REFILL_SHARE

    def _push(self) -> None:
        try:
            online.push_pending(self.events, self.store)
        except UnavailableError:
            self.behind_since = self.behind_since or time.monotonic()
            raise
        self.behind_since = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.lock, self.home.exclusively("write", wait=True):
            yield


def _resolved(
    live: LiveCatalogue, changes: Mapping[str, ArticleEdit | dict[str, Any]]
) -> tuple[dict[str, Fields], list[str]]:
    """The fields by whose they are, and the unknown ids. An article takes the lowest price given for its variants."""
    fields = {name: _fields(checked(ArticleEdit, change)) for name, change in changes.items()}
    view, resolved, unknown, lowest = live.view, defaultdict[str, Fields](dict), [], dict[str, float]()
    for (name, values), variant in zip(fields.items(), view.variants.rows(list(fields)).tolist(), strict=True):
        if variant >= 0:
            if "available" in values:
                resolved[name][STOCK] = values.pop("available")
            name = view.ids[view.variant_articles.item(variant)]
            if (price := values.pop("price", None)) is not None:
                values["price"] = lowest[name] = min(price, lowest.get(name, math.inf))
        if name in view.rows:
            resolved[name] |= values
        else:
            unknown.append(name)
    if unknown and len(unknown) == len(fields):
        view.row(unknown[0])
    return resolved, unknown


def _check_addition(live: LiveCatalogue, article_id: str) -> None:
    row, arrivals = live.view.rows.get(article_id), live.view.arrivals
    is_listed = article_id in live.shop.rows or live.shop.variants.rows([article_id])[0] >= 0
    if is_listed or (row is not None and article_id not in arrivals):
        raise OutfitterError(f"Article {article_id!r} is in the shop's files. Change it there, or with PATCH.")
    if row is None and len(arrivals.keys() - live.shop.rows.keys()) >= MAX_ADDED:
        raise OutfitterError(f"{MAX_ADDED:,} articles have been added. List them in the shop's files and build.")


def _fields(edit: ArticleEdit) -> Fields:
    attributes = {attribute_name(name): value for name, value in edit.attributes.items()}
    if reserved := attributes.keys() & {"", *ARTICLE_COLUMNS}:
        raise OutfitterError(f"{min(reserved)!r} cannot be the name of an attribute")
    return edit.model_dump(exclude_unset=True, exclude={"attributes", "picture", "article_id"}) | attributes
