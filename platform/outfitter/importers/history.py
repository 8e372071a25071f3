"""Adding orders and events to those already imported, so that an overlap is counted once."""

import polars as pl

from outfitter.importers.matching import NAMING, own_id
from outfitter.importers.options import Report
from outfitter.importers.reading.text import with_missing

ORDER_IDS = dict.fromkeys(("order_id", "status"), pl.String)
EVENT_IDS = dict.fromkeys(("timestamp", "type", "customer_id", "visitor_id"), pl.String)


def with_orders(old: pl.DataFrame, new: pl.DataFrame, report: Report) -> pl.DataFrame:
    """An order's new lines replace its old ones, unless the old show more of it cancelled or returned.

    Nothing undoes those, so such an export is the older one.
    """
    old, new = with_missing(old, ORDER_IDS | NAMING), with_missing(new, ORDER_IDS | NAMING)
    # A line keeps its match. The product may have been renamed since, or the owner may have made the match.
    line = ["order_id", "sku", "prod_name"]
    matches = old.select(*line, "article_id").unique(line, keep="first")
    new = new.drop("article_id").join(matches, on=line, how="left", nulls_equal=True, maintain_order="left")

    def undone(lines: pl.DataFrame) -> pl.DataFrame:
        return lines.group_by("order_id").agg(undone=pl.col("status").is_in(["cancelled", "returned"]).sum())

    both = undone(old).join(undone(new), on="order_id", suffix="_now")
    report.note(both.height, "Orders that were imported before. Each is counted once.")
    new = new.join(
        both.filter(pl.col("undone") > pl.col("undone_now")), on="order_id", how="anti", maintain_order="left"
    )
    old = old.join(new, on="order_id", how="anti", maintain_order="left")
    return pl.concat([old, new], how="diagonal").sort("t_dat", "order_id", maintain_order=True)


def with_events(old: pl.DataFrame, new: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Rows that are the same in one file are separate events. In two files they are the same event."""

    def numbered(events: pl.DataFrame) -> pl.DataFrame:
        events = with_missing(events, EVENT_IDS | NAMING | {"order_id": pl.String}).with_columns(
            item=pl.coalesce(own_id(), "article_id")
        )
        return events.with_columns(repeat=pl.int_range(pl.len()).over(*EVENT_IDS, "item"))

    old, new = numbered(old), numbered(new)
    unseen = new.join(old, on=[*EVENT_IDS, "item", "repeat"], how="anti", nulls_equal=True, maintain_order="left")
    report.note(new.height - unseen.height, "Events that were imported before. Each is counted once.")
    events = pl.concat([old, unseen], how="diagonal").sort("timestamp", maintain_order=True)

    # Reloading the page that confirms an order sends its purchase again.
    is_order = (pl.col("type") == "purchase") & pl.col("order_id").is_not_null()
    first_sent = pl.col("timestamp").first().over("order_id", "type", "item", "prod_name", "visitor_id", "customer_id")
    once = events.filter(~is_order | (pl.col("timestamp") == first_sent))
    report.left_out["purchase events that were sent twice"] += events.height - once.height
    return once.drop("item", "repeat")


def with_order_names(events: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """Analytics may know an order by the platform's id for it. Under its name, the build counts the sale once."""
    if "order_id" not in events or "platform_order_id" not in lines:
        return events
    orders = lines.drop_nulls("platform_order_id").unique("platform_order_id")
    return events.with_columns(pl.col("order_id").replace(orders["platform_order_id"], orders["order_id"]))
