"""The clean tables of a shop."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.files import replacing, write_text
from outfitter.settings import Settings
from outfitter_models.arrays import Array

EPOCH = date(1970, 1, 1)
TABLES = ("articles", "customers", "sales", "outfits", "ratings", "variants")
ARTICLE_COLUMNS = (
    *("article_id", "product_code", "prod_name", "detail_desc", "slot", "audience"),
    *("price", "available", "launched", "image"),
)
CUSTOMER_COLUMNS = ("customer_id", "consent")
SALES_SCHEMA = pl.Schema(
    {
        "customer": pl.Int32,
        "day": pl.Int32,
        "article": pl.Int32,
        "kind": pl.Int8,
        "quantity": pl.Float32,
        "price": pl.Float32,
        "channel": pl.Int8,
        "order": pl.Int32,
        "time": pl.UInt32,
        "visitor": pl.Int32,
    }
)
# `stock` is 0 for a variant that is not available, and at least 1 for one that is.
VARIANTS_SCHEMA = pl.Schema(
    {"variant_id": pl.String, "article": pl.Int32, "size": pl.String, "price": pl.Float32, "stock": pl.Int32}
)


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_of(number: int) -> date:
    return EPOCH + timedelta(int(number))


@dataclass(frozen=True)
class Shop:
    """`articles` and `customers` are sorted by id, and the other tables name them by row.

    `sales` is sorted by customer, day and article; a guest is customer -1, and has a `visitor` number or -1. `time`
    is in seconds since 1970, or 0. In a shop with `variants`, which are sorted by article, `sales` also has each row's
    `variant`, or -1. Columns of `articles` and `customers` beyond the known ones are attributes, kept as text.
    `remarks` tell the user what in the files looks like a mistake.
    """

    settings: Settings
    articles: pl.DataFrame
    customers: pl.DataFrame
    sales: pl.DataFrame
    outfits: pl.DataFrame
    ratings: pl.DataFrame
    photos: list[str]
    has_catalogue: bool
    asks_consent: bool = False
    variants: pl.DataFrame = field(default_factory=VARIANTS_SCHEMA.to_frame)
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def days(self) -> range:
        """From the first sale or view to the last sale; or to the last view, in a shop without sales."""
        days = self.sales["day"].to_numpy()
        return range(int(days.min()), int(days.max()) + 1) if len(days) else range(0)

    @cached_property
    def now(self) -> int:
        """The morning after the last sale. A shop without sales has only the calendar to go by."""
        return self.days.stop if self.days else day_number(date.today())

    def before(self, day: int) -> "Shop":
        """The shop as it could have been exported on the morning of `day`."""
        sales = self.sales.filter(pl.col("day") < day)
        if self.has_catalogue:
            return replace(self, sales=sales)
        sold = np.bincount(sales["article"], minlength=self.articles.height) > 0
        return replace(
            self,
            articles=self.articles.filter(sold),
            sales=renumbered(sales, sold, "article"),
            outfits=renumbered(self.outfits, sold, "article"),
            ratings=renumbered(self.ratings, sold, "article", "complement"),
        )

    def save(self, folder: Path) -> None:
        for name in TABLES:
            with replacing(folder / f"{name}.parquet") as scratch:
                getattr(self, name).write_parquet(scratch)
        facts = {"settings": self.settings.model_dump(), "photos": self.photos, "has_catalogue": self.has_catalogue}
        write_text(folder / "shop.json", json.dumps(facts | {"asks_consent": self.asks_consent}))

    @classmethod
    def load(cls, folder: Path) -> "Shop":
        facts = json.loads((folder / "shop.json").read_text("utf-8"))
        # Format 1 has no variants, times or visitors.
        paths = (path for name in TABLES if (path := folder / f"{name}.parquet").exists())
        tables = {path.stem: pl.read_parquet(path, glob=False) for path in paths}
        if "time" not in tables["sales"]:
            tables["sales"] = tables["sales"].with_columns(time=pl.lit(0, pl.UInt32), visitor=pl.lit(-1, pl.Int32))
        return cls(**facts | tables | {"settings": saved_settings(folder)})


def saved_consent(folder: Path) -> tuple[pl.DataFrame, bool]:
    """The customers' ids and consent, and whether that of anyone else may be assumed."""
    customers = pl.read_parquet(folder / "customers.parquet", columns=list(CUSTOMER_COLUMNS), glob=False)
    asked = json.loads((folder / "shop.json").read_text("utf-8")).get("asks_consent")
    return customers, not asked and customers["consent"].all()


def saved_settings(folder: Path) -> Settings:
    return Settings.model_validate(json.loads((folder / "shop.json").read_text("utf-8"))["settings"])


def renumbered(table: pl.DataFrame, kept: Array, *columns: str) -> pl.DataFrame:
    """Follow the rows that `columns` point at when only those `kept` remain."""
    new_row = np.cumsum(kept, dtype=np.int32) - 1
    for column in columns:
        table = table.filter(kept[table[column].to_numpy()])
        table = table.with_columns(pl.Series(column, new_row[table[column].to_numpy()]))
    return table
