"""Order lines and event logs that come from no known system, but have the usual headers."""

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.importers.exports import Events, Format, Orders
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.shop.sales.words import IGNORE, NAMED_WORDS, STATUSES, TYPES, Words
from outfitter.shop.table import name_key

SHARED = {
    "item": "variant_id|sku|article_id|product_id|item_id",
    "customer": "customer_id|user_id|customer_email|email",
    "order": "order_id|order_number|transaction_id",
    "quantity": "quantity|qty",
    "price": "unit_price|sale_price|price",
}
EVENT_COLUMNS = SHARED | {
    "time": "timestamp|event_time",
    "type": "event_type|event",
    "visitor": "visitor_id|session_id",
}
ORDER_COLUMNS = SHARED | {
    "time": "order_created_at|order_date|created_at|t_dat|date|timestamp",
    "status": "item_status|line_status|status|order_status",
    "name": "product_name|prod_name|item_name",
    "currency": "currency",
}


def read_events(sheet: Sheet, report: Report) -> Events:
    sheet.table.require("time")
    types = _in_our_words(sheet.text("type"), TYPES, report).fill_null(pl.lit(sheet.options.event_type, pl.String))
    if types.has_nulls():
        raise OutfitterError(
            f"{sheet.table.path} does not say what all its events are. Give --event-type, such as purchase or view."
        )
    rows = pl.DataFrame({"timestamp": sheet.times("time"), "type": types, "visitor_id": sheet.ids("visitor")})
    report.left_out["events that show no interest in a product"] += int((types == IGNORE).sum())
    return Events(rows.with_columns(**_shared(sheet)).filter(types != IGNORE))


def read_orders(sheet: Sheet, report: Report) -> Orders:
    sheet.table.require("time")
    sheet.table.require("order")
    lines = {"t_dat": sheet.times("time"), "status": _in_our_words(sheet.text("status"), STATUSES, report)}
    lines |= {"prod_name": sheet.text("name"), "currency": sheet.text("currency")}
    return Orders(pl.DataFrame(lines | _shared(sheet)))


def _in_our_words(texts: pl.Series, words: Words, report: Report) -> pl.Series:
    """A shop's own words stay, for outfitter.toml to map."""
    common = {name_key(word): meaning for meaning, known in words.common.items() for word in known.split()}
    meanings = {text: common.get(name_key(text)) for text in texts.drop_nulls().unique().sort()}
    if unknown := [text for text, meaning in meanings.items() if meaning is None]:
        report.notes.append(f"Say under [{words.section}] in outfitter.toml what these mean: {unknown[:NAMED_WORDS]}.")
    return texts.replace({text: meaning or text for text, meaning in meanings.items()})


def _shared(sheet: Sheet) -> dict[str, pl.Series]:
    ids = {"customer_id": sheet.ids("customer"), "order_id": sheet.ids("order"), "sku": sheet.ids("item")}
    return ids | {"quantity": sheet.numbers("quantity"), "price": sheet.numbers("price")}


EVENT_LOG = Format("an event log", EVENT_COLUMNS, ("time", "type", "item", "customer|visitor"), read_events)
ORDER_LINES = Format("order lines", ORDER_COLUMNS, ("time", "order", "item"), read_orders)
