"""Feast's offline data: each view's features on the morning of every training cut-off, and of the present."""

import shutil
from datetime import UTC, date, datetime, time
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.shop import Shop, day_of
from outfitter.shop.clean import CUSTOMER_COLUMNS
from outfitter.stores.packing import article_keys, pack
from outfitter_features.definitions import TIMESTAMP
from outfitter_models.arrays import Array, spans
from outfitter_models.data.history import Histories
from outfitter_models.market.sales import SALES_FEATURES
from outfitter_models.market.state import Market

CUSTOMERS_PER_FILE = 200_000


def midnight(day: int) -> datetime:
    return datetime.combine(day_of(day), time(), UTC)


class SnapshotWriter:
    """`histories` are those of the shop's files alone, by variant: the journal's events have a view of their own."""

    def __init__(self, folder: Path, shop: Shop, histories: Histories, traits: list[str]) -> None:
        self.folder, self.shop, self.histories = folder, shop, histories
        self.keys = article_keys([*shop.articles["article_id"], *shop.variants["variant_id"]])
        # Only what a model reads goes online: no addresses or names.
        kept = [name for name in traits if name in shop.customers.drop(CUSTOMER_COLUMNS).columns]
        attributes = pl.struct(kept).struct.json_encode() if kept else pl.lit("{}")
        self.customers = shop.customers.select("customer_id", attributes.alias("attributes"))
        self._write("customer_recent", 0, 0, pl.DataFrame(schema={"customer_id": pl.String, "recent": pl.Binary}))

    def write(self, market: Market, customers: Array) -> None:
        features = pl.DataFrame(market.features[:, : len(SALES_FEATURES)], list(SALES_FEATURES), orient="row")
        self._write("article_sales", market.now, 0, features.insert_column(0, self.shop.articles["article_id"]))
        customers = customers[customers < self.customers.height]
        for part, span in enumerate(list(spans(len(customers), CUSTOMERS_PER_FILE)) or [slice(0)]):
            history = pack(self.histories.before(market.now, customers[span]), self.keys)
            self._write(
                "customer_history", market.now, part, self.customers[customers[span]].with_columns(history=history)
            )

    def write_present(self, market: Market) -> Path:
        """Returns the file of the articles' features."""
        self.write(market, np.arange(self.customers.height))
        return self._path("article_sales", market.now, 0)

    def keep_past(self, earlier: Path, trained: date) -> None:
        """Carry over the cut-offs of a model that is kept, without the customers who have gone since."""
        for view in ("article_sales", "customer_history"):
            (self.folder / view).mkdir(parents=True, exist_ok=True)
            for path in (path for path in (earlier / view).iterdir() if path.name < str(trained)):
                if view == "article_sales":
                    shutil.copy(path, self.folder / view)
                else:
                    rows = pl.read_parquet(path, glob=False).join(self.customers, "customer_id", "semi")
                    rows.write_parquet(self.folder / view / path.name)

    def _write(self, view: str, day: int, part: int, rows: pl.DataFrame) -> None:
        (self.folder / view).mkdir(parents=True, exist_ok=True)
        rows = rows.with_columns(pl.lit(midnight(day)).alias(TIMESTAMP))
        rows.write_parquet(self._path(view, day, part), row_group_size=20_000)

    def _path(self, view: str, day: int, part: int) -> Path:
        return self.folder / view / f"{day_of(day)}-{part:04d}.parquet"


def present_day(shop_folder: Path) -> date:
    return date.fromisoformat(max((shop_folder / "snapshots" / "article_sales").iterdir()).name[:10])


def present(shop_folder: Path, view: str) -> pl.LazyFrame:
    """A view's latest snapshot, in the order of its ids."""
    files = sorted((shop_folder / "snapshots" / view).glob(f"{present_day(shop_folder)}-*"))
    return pl.scan_parquet(files, glob=False)
