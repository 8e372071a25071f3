"""What callers say that a shopper did, as the journal's entries."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from outfitter.catalogue.live import LiveCatalogue
from outfitter.schemas import Event, Interaction
from outfitter.shop import day_number
from outfitter.shop.sales.lines import KINDS
from outfitter.stores.erasure import key_of
from outfitter.stores.journal.interface import Entry, EventRow, visitor_key
from outfitter.stores.journal.outcomes import Action
from outfitter.stores.merging import DATED, UNDATED, UNDATED_MIDDAY
from outfitter_models.data.history import DAY_S

EARLIEST = date(1990, 1, 1)
LAST_TIME_ZONE = timedelta(hours=12)


def entries_of(actions: Sequence[Interaction], now: int, time_zone: str) -> Iterator[Entry]:
    """A date that cannot be right counts as none. What has none has just happened, in the order given."""
    clock = datetime.now(UTC)
    for place, done in enumerate(actions):
        stamp = done.timestamp
        day = stamp.date() if isinstance(stamp, datetime) else stamp
        if day and day >= EARLIEST and day_number(day) <= max(day_number(clock.date()), now) + 1:
            number, origin = day_number(day), DATED
        else:
            stamp, number = clock, now
            origin = UNDATED_MIDDAY if day_number((clock - LAST_TIME_ZONE).date()) < now else UNDATED
        seconds = 0.0
        if isinstance(stamp, datetime):
            seconds = stamp.replace(tzinfo=stamp.tzinfo or ZoneInfo(time_zone)).timestamp() + place * 1e-6
        yield Entry(KINDS[done.type], number, done.article_id, origin, done.quantity, done.price or 0, seconds)


def row_of(event: Event, entry: Entry, action: Action | None) -> EventRow:
    visitor = visitor_key(event.visitor_id or "")
    if event.customer_id:
        return EventRow(event.event_id, event.customer_id, entry, visitor if event.visitor_id else None, action)
    return EventRow(event.event_id, visitor, entry, None, action)


def action_of(event: Event, entry: Entry, live: LiveCatalogue) -> Action | None:
    """What the event counts as for placements. Without a price, a purchase has the catalogue's."""
    if event.type == "view":
        return None
    (row,), price = live.view.find([event.article_id]), event.price
    if price is None and row >= 0 and event.type == "purchase":
        price = float(f"{live.articles['price'][row] or 0:.7g}")
    people = [key_of(name) for name in (event.customer_id, event.visitor_id and visitor_key(event.visitor_id)) if name]
    moment, article_id = (
        min(entry.time or (entry.day + 1) * DAY_S, time.time()),
        live.view.ids[row] if row >= 0 else event.article_id,
    )
    order = key_of(event.order_id) if event.order_id else None
    return Action(event.type, moment, people, article_id, event.request_id, order, event.quantity, price or 0)
