"""What the journal means for a build: its events join the sales, and erased customers leave them."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.files import replacing
from outfitter.home import Home
from outfitter.shop import Shop
from outfitter.shop.clean import SALES_SCHEMA, renumbered
from outfitter.shop.variants import Sellables
from outfitter.stores import erasure, shop_folders
from outfitter.stores.journal.edits import by_field, retirements
from outfitter.stores.journal.interface import VISITOR
from outfitter.stores.journal.opening import open_edits, open_events
from outfitter.stores.merging import unfiled
from outfitter.stores.shop_catalogue import CORRECTIONS, ShopCatalogue
from outfitter_models.arrays import offsets_of
from outfitter_models.data.history import ENTRY, VIEW, Histories

# An event that the files have held this long is not needed again, even if a later export is cut short.
SETTLED_AFTER_DAYS = 28


def without_erased(shop: Shop, home: Home) -> Shop:
    kept = ~erasure.erased_among(home, shop.customers["customer_id"])
    if kept.all():
        return shop
    guests, known = shop.sales.filter(pl.col("customer") < 0), shop.sales.filter(pl.col("customer") >= 0)
    left_out = shop.left_out + type(shop.left_out)({"erased customers, with their purchases": int((~kept).sum())})
    sales = pl.concat([guests, renumbered(known, kept, "customer")], rechunk=True)
    return replace(shop, customers=shop.customers.filter(kept), sales=sales, left_out=left_out)


def remove_erased_from(shop_folder: Path, home: Home) -> None:
    """Take those who were erased since a build read the shop out of its tables and snapshots."""
    tables, done = shop_folder / "tables", set[str]()
    while done != (done := erasure.marks(home)):
        ids = pl.read_parquet(tables / "customers.parquet", columns=["customer_id"], glob=False).to_series()
        if (erased := ids.filter(erasure.erased_among(home, ids))).is_empty():
            continue
        for path in (shop_folder / "snapshots" / "customer_history").iterdir():
            with replacing(path) as scratch:
                rows = pl.read_parquet(path, glob=False).filter(~pl.col("customer_id").is_in(erased.implode()))
                rows.write_parquet(scratch, row_group_size=20_000)
        without_erased(Shop.load(tables), home).save(tables)


def with_events(shop: Shop, home: Home, until: int | None) -> tuple[Shop, pl.DataFrame]:
    """Also returns the journal's entries that the files have long held.

    Only the shop's files set its clock, so an event from outside their days counts on the nearest one. Customers known
    only from events are added after the others, so that the rows of those stay the same.
    """
    with closing(open_events(home)) as journal:
        events = journal.entries()
    events = events.filter(~erasure.erased_among(home, events["customer_id"]))
    sellables = Sellables.of(shop.articles["article_id"], shop.variants)
    events = events.join(sellables.rows.with_columns(article_id=sellables.ids), "article_id")
    if until is not None:
        events = events.filter(pl.col("day") < until)
    if events.is_empty():
        return shop, events
    is_visitor = pl.col("customer_id").str.starts_with(VISITOR)
    visits, events = _visits(events.filter(is_visitor), shop), events.filter(~is_visitor)
    newcomers = events.select("customer_id").unique().join(shop.customers, "customer_id", "anti").sort("customer_id")
    customers = pl.concat([shop.customers, newcomers], how="diagonal")
    events = events.join(customers.select("customer_id").with_row_index("customer"), "customer_id")
    sales = events.with_columns(channel="origin", order=-1, visitor=-1).select(SALES_SCHEMA.names()).cast(SALES_SCHEMA)
    left = _unfiled(sales, filed := shop.sales.select(SALES_SCHEMA.names()))
    excess = pl.concat([sales.with_columns(quantity=left).filter(left > 0), visits])
    excess = excess.with_columns(pl.col("day").clip(shop.days.start, shop.now - 1), channel=0)
    sales = pl.concat([filed, excess.cast(SALES_SCHEMA)]).sort(SALES_SCHEMA.names()).rechunk()
    settled = events.filter(left == 0, pl.col("day") < shop.now - SETTLED_AFTER_DAYS)
    if "variant" in settled:
        # The files may hold the purchase and not its size.
        keys = ["customer", "variant", "kind"]
        sized = settled.join(shop.sales, keys, "semi")
        settled = pl.concat([settled.filter(pl.col("variant") < 0), sized.filter(pl.col("variant") >= 0)])
    return replace(shop, customers=customers, sales=sales), settled


def _visits(events: pl.DataFrame, shop: Shop) -> pl.DataFrame:
    """Visitors' browsing from after that in the files, which keep no ids to match by. Their purchases are filed too."""
    filed = shop.sales.filter(pl.col("visitor") >= 0)
    last_time, last_day, last_number = filed.select(pl.max("time", "day", "visitor").fill_null(-1)).row(0)
    is_later = pl.when(pl.col("time") > 0).then(pl.col("time") > last_time).otherwise(pl.col("day") > last_day)
    visitor = pl.col("customer_id").rank("dense").cast(pl.Int32) + last_number
    events = events.filter(is_later, pl.col("kind") >= VIEW)
    events = events.with_columns(customer=-1, channel=0, order=-1, visitor=visitor)
    return events.select(SALES_SCHEMA.names()).cast(SALES_SCHEMA)


def _unfiled(events: pl.DataFrame, filed: pl.DataFrame) -> pl.Series:
    both = pl.concat([events, filed.join(events, ["customer", "article", "kind"], "semi")])
    order = np.argsort(customer := both["customer"].to_numpy(), kind="stable")
    entries, left = np.zeros(both.height, ENTRY), np.zeros(both.height, np.float32)
    for name in ENTRY.names or ():
        entries[name] = both[name].to_numpy()[order]
    left[order] = unfiled(Histories(offsets_of(np.bincount(customer)), entries))
    return pl.Series(left[: events.height])


def corrections_of(shop: Shop, home: Home) -> dict[str, dict[str, str]]:
    """By field and article id, the corrected slots and audiences that the shop's files have not since changed."""
    if not (edits := [edit for edit in open_edits(home).standing() if edit.field in CORRECTIONS]):
        return {}
    with shop_folders.reading(home) as folder:
        overtaken = {(edit.article_id, edit.field) for edit in retirements(ShopCatalogue.load(folder), edits)}
    found = {}
    for name, listed in by_field(edit for edit in edits if (edit.article_id, edit.field) not in overtaken).items():
        stated = dict(shop.articles.select("article_id", field := CORRECTIONS[name]).iter_rows())
        found[field] = {edit.article_id: edit.value for edit in listed if edit.was == stated.get(edit.article_id)}
    return found


def retire_edits(home: Home) -> None:
    """Withdraw the edits that the home's catalogue has overtaken. No reply changes by it."""
    with shop_folders.reading(home) as folder, home.exclusively("write", wait=True):
        edits = open_edits(home)
        if standing := edits.standing():
            edits.commit(retirements(ShopCatalogue.load(folder), standing))
