"""Stopping a build whose export was cut short, before it changes anything."""

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.lifecycle import notes
from outfitter.shop import Shop, day_of
from outfitter.stores import shop_folders
from outfitter_models.data.history import PURCHASE

# An export with less than this share of the last one's rows was probably cut short.
SHRINKS_TO = 0.7


def check_follows(shop: Shop, home: Home) -> None:
    """Customers' online rows serve every release, so they must never go back in time or lose most of their past."""
    with shop_folders.reading(home) as folder:
        sales, articles = (
            pl.scan_parquet(folder / "tables" / f"{name}.parquet", glob=False) for name in ("sales", "articles")
        )
        last_day, purchases = sales.select(pl.max("day"), (pl.col("kind") == PURCHASE).sum()).collect().row(0)
        held = {"articles": articles.select(pl.len()).collect().item(), "purchases": purchases}
    if last_day is not None and shop.days and shop.days[-1] < last_day:
        raise OutfitterError(
            f"These sales end on {day_of(shop.days[-1])}, but the home already holds sales up to "
            f"{day_of(last_day)}. Use another --home for an earlier date, or --force if they are right."
        )
    counts = notes.counts(shop)
    for what, count in held.items():
        if counts[what] < SHRINKS_TO * count:
            raise OutfitterError(
                f"The shop has {counts[what]:,} {what}, down from {count:,} in the home. "
                "If the export is not truncated, build again with --force."
            )
