"""Counting once what is both in a shop's transactions and in its events."""

import polars as pl

from outfitter_models.data.history import PURCHASE

ANY, NO_ORDER, KNOWN = pl.lit(True), pl.col("order") < 0, pl.col("customer") >= 0
# Which events are matched with which transactions, and by what. Where both name an order, that decides.
MATCHES = (
    (~NO_ORDER, ~NO_ORDER, ["order"]),
    (KNOWN, NO_ORDER, ["customer", "day"]),
    (KNOWN & NO_ORDER, ANY, ["customer", "day"]),
    (~KNOWN, NO_ORDER, ["day"]),
    (~KNOWN & NO_ORDER, ANY, ["day"]),
)


def beyond(events: pl.DataFrame, transactions: pl.DataFrame, orders: pl.Series) -> pl.DataFrame:
    """The purchases and returns that the transactions lack. `orders` are all of theirs, cancelled ones too."""
    spare = transactions.join(events, ["article", "kind"], "semi")
    for own, other, keys in MATCHES:
        keys = [*keys, "article", "kind"]
        events, spare = _less(events, own, spare.filter(other), keys), _less(spare, other, events.filter(own), keys)
    filed = (pl.col("kind") == PURCHASE) & ~NO_ORDER & pl.col("order").is_in(orders.implode())
    return events.filter(pl.col("quantity") > 0, ~filed)


def _less(rows: pl.DataFrame, matchable: pl.Expr, others: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Takes what `others` hold off the quantities of the first rows with the same keys."""
    held = others.group_by(keys).agg(held=pl.sum("quantity"))
    quantity = pl.when(matchable).then("quantity").otherwise(0)
    left = (quantity.cum_sum().over(keys) - pl.col("held").fill_null(0)).clip(0, quantity)
    rows = rows.join(held, keys, "left", maintain_order="left")
    return rows.with_columns(quantity=pl.col("quantity") - quantity + left).drop("held")
