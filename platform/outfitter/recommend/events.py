"""What callers say that a shopper did, as the journal's entries."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from outfitter.schemas import Event, Interaction
from outfitter.shop import day_number
from outfitter.shop.sales.lines import KINDS
from outfitter.stores.journal.interface import Entry, EventRow, visitor_key
from outfitter.stores.merging import DATED, UNDATED, UNDATED_MIDDAY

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


def row_of(event: Event, entry: Entry) -> EventRow:
    visitor = visitor_key(event.visitor_id or "")
    if event.customer_id:
        return EventRow(event.event_id, event.customer_id, entry, visitor if event.visitor_id else None)
    return EventRow(event.event_id, visitor, entry)
