"""Google Analytics 4's BigQuery export: nested, as JSON or Parquet, or flattened to a row for each item."""

import polars as pl

from outfitter.importers.exports import Events, Format, leave_out
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import joined

COLUMNS = {
    **{name: name for name in ("event_timestamp", "event_name", "user_id", "user_pseudo_id")},
    "transaction_id": "ecommerce.transaction_id|transaction_id",
    **{name: f"items.{name}|{name}" for name in ("item_id", "item_name", "item_variant")},
    **{name: f"items.{name}|{name}|item_{name}" for name in ("price", "quantity")},
}
TYPES = {
    "view_item": "view",
    "select_item": "click",
    "add_to_cart": "add-to-cart",
    "purchase": "purchase",
    "refund": "return",
}
NOT_SET = ["(not set)", "<Other>", "null", "NULL", "undefined"]


def read(sheet: Sheet, report: Report) -> Events:
    names = sheet.words("event_name")
    sheet = leave_out(sheet, ~names.is_in(list(TYPES)), f"GA4 rows for events other than {', '.join(TYPES)}", report)
    sheet.table.require("event_timestamp")
    rows = pl.DataFrame(
        {
            "timestamp": sheet.times("event_timestamp"),
            "type": sheet.words("event_name").replace(TYPES),
            "customer_id": sheet.ids("user_id"),
            # Two numbers with a point between them, of which the second may well be 0.
            "visitor_id": sheet.text("user_pseudo_id"),
            "order_id": sheet.ids("transaction_id"),
            "sku": sheet.ids("item_id"),
            "prod_name": sheet.text("item_name"),
            "variant": sheet.text("item_variant"),
            "quantity": sheet.numbers("quantity", blank=NOT_SET).abs(),
            "price": sheet.numbers("price", blank=NOT_SET),
        }
    ).with_columns(pl.col(pl.String).replace(NOT_SET, None))
    variant = pl.col("variant").replace("Default Title", None)
    return Events(rows.with_columns(prod_name=joined("prod_name", variant, by=" - ")).drop("variant"))


EVENTS = Format("GA4 events", COLUMNS, ("event_timestamp", "event_name", "user_pseudo_id|user_id"), read)
