"""Giving customers what they did in a shop's files before they logged in."""

import polars as pl


def linked(events: pl.DataFrame, is_sale: pl.Expr) -> pl.DataFrame:
    """A visitor's anonymous rows go to the next customer seen with that id, unless another was seen before.

    Browsing after the last one is theirs too, so that erasing them covers it. Between two customers it is nobody's, and
    is left out. A customer's rows keep no visitor number.
    """
    customer, visitor = pl.col("customer"), pl.col("visitor")
    named = pl.when(customer >= 0, visitor >= 0).then(customer)
    if events.select(named.count()).item():
        order = ["day", (pl.col("time") == 0), "time", "customer"]
        before, after = (fill.over(visitor, order_by=order) for fill in (named.forward_fill(), named.backward_fill()))
        events = events.with_columns(before=before, after=after)
        before, after = pl.col("before"), pl.col("after")
        owner = pl.when(before.is_null() | (before == after)).then(after).when(after.is_null(), ~is_sale).then(before)
        events = events.with_columns(customer=pl.coalesce(owner, customer))
        events = events.with_columns(visitor=pl.when(before.is_null()).then(visitor).otherwise(-1)).drop(
            "before", "after"
        )
    return events.with_columns(visitor=pl.when(customer < 0).then(visitor).otherwise(-1))
