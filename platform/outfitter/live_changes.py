"""What the journal means for a build: its events join the sales, and erased customers leave them."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl

from outfitter import erasure
from outfitter.edits import outdated
from outfitter.home import Home
from outfitter.journal import Journal
from outfitter.shop import Shop
from outfitter.shop.clean import SALES_SCHEMA, renumbered

ENTRY_KEY = ("customer", "day", "article", "kind")


def without_erased(shop: Shop, home: Home) -> Shop:
    kept = ~erasure.erased_among(home, shop.customers["customer_id"])
    if kept.all():
        return shop
    guests, known = shop.sales.filter(pl.col("customer") < 0), shop.sales.filter(pl.col("customer") >= 0)
    left_out = shop.left_out + type(shop.left_out)({"erased customers, with their purchases": int((~kept).sum())})
    sales = pl.concat([guests, renumbered(known, kept, "customer")], rechunk=True)
    return replace(shop, customers=shop.customers.filter(kept), sales=sales, left_out=left_out)


def with_events(shop: Shop, home: Home, until: int | None) -> Shop:
    """Only the shop's files set its clock, so an event from outside their days counts on the nearest one.

    Customers known only from events are added after the others, so that the rows of those stay the same.
    """
    with closing(Journal(home)) as journal:
        events = journal.entries()
    events = events.filter(~erasure.erased_among(home, events["customer_id"]))
    events = events.join(shop.articles.select("article_id").with_row_index("article"), "article_id")
    if until is not None:
        events = events.filter(pl.col("day") < until)
    if events.is_empty():
        return shop
    newcomers = events.select("customer_id").unique().join(shop.customers, "customer_id", "anti").sort("customer_id")
    customers = pl.concat([shop.customers, newcomers], how="diagonal")
    events = events.join(customers.select("customer_id").with_row_index("customer"), "customer_id")
    events = events.with_columns(channel=0, order=-1).select(SALES_SCHEMA.names()).cast(SALES_SCHEMA)

    # The larger count stands, so of an event that has arrived in the files only the excess is added.
    theirs = shop.sales.filter(np.isin(shop.sales["customer"].to_numpy(), events["customer"].to_numpy()))
    in_files = theirs.group_by(ENTRY_KEY).agg(filed=pl.col("quantity").sum())
    excess = events.join(in_files, ENTRY_KEY, "left").with_columns(pl.col("quantity") - pl.col("filed").fill_null(0))
    excess = excess.filter(pl.col("quantity") > 0).drop("filed")
    excess = excess.with_columns(pl.col("day").clip(shop.days.start, shop.now - 1))
    return replace(
        shop, customers=customers, sales=pl.concat([shop.sales, excess]).sort(SALES_SCHEMA.names()).rechunk()
    )


def retire_edits(home: Home, articles: pl.DataFrame) -> None:
    """Forget the edits that the shop's file has overtaken, or they would come back if it changed again."""
    with home.exclusively("write", wait=True), closing(Journal(home)) as journal:
        edits = journal.edits()
        journal.change_edits(drop=edits.filter(outdated(edits, articles)).select("article_id", "field").iter_rows())
