"""Variants: an article in one size, which is what is sold and kept in stock."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from outfitter.settings import Settings
from outfitter.shop import values
from outfitter.shop.articles import one_row_each
from outfitter.shop.clean import SALES_SCHEMA, VARIANTS_SCHEMA
from outfitter.shop.sales.currencies import Prices
from outfitter.shop.table import Layout, Table

VARIANTS = Layout(
    "variants",
    ("variant_id", "article_id"),
    ("size", "price", "currency", "available", "stock"),
    # Without its stock, every variant would pass for available.
    headers={
        "available": ("available", "availability", "in_stock", "stock_status"),
        "stock": ("stock", "stock_quantity", "inventory", "inventory_quantity", "quantity", "qty"),
    },
)
MAX_STOCK = 10**9


def clean_variants(
    table: Table, article_ids: pl.Series, prices: Prices, settings: Settings, left_out: Counter[str]
) -> pl.DataFrame:
    table.require("variant_id")
    table.require("article_id")
    values.ids(table, "variant_id")
    variant_ids = values.without_fraction(table.text("variant_id").cast(pl.String))
    articles = values.rows_in(table, "article_id", article_ids)
    table.refuse(
        variant_ids.is_in(article_ids.implode()) & variant_ids.ne_missing(article_ids.gather(articles)),
        "variant_id",
        "is also the id of another article. Either may stand in a transaction or a request, so they must differ.",
    )
    sizes = table.mapped("size", lambda texts: texts.str.replace_all(r"\s+", " "))
    counted = values.numbers(table, "stock", settings)
    available = values.availability(table, "available").fill_null(counted > 0).fill_null(True)
    variants = pl.DataFrame([variant_ids, sizes, prices.read(table)]).with_columns(
        article=articles, stock=pl.when(available).then(counted.fill_null(1).clip(1, MAX_STOCK)).otherwise(0)
    )
    variants = one_row_each(table, variants, "variant_id", left_out)
    left_out["variants that name no article of the catalogue"] += variants["article"].null_count()
    variants = variants.drop_nulls("article").sort("article", maintain_order=True)
    return variants.select(VARIANTS_SCHEMA.names()).cast(VARIANTS_SCHEMA)


def with_variants(articles: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    """An article is available while any of its variants is. Without a price of its own, it has their lowest."""
    summed = variants.group_by("article").agg(in_stock=pl.max("stock") > 0, lowest=pl.min("price"))
    rows = pl.select(article=pl.int_range(articles.height, dtype=pl.Int32))
    rows = rows.join(summed, "article", "left", maintain_order="left")
    return articles.with_columns(
        pl.col("available") & rows["in_stock"].fill_null(True), pl.col("price").fill_null(rows["lowest"])
    )


@dataclass(frozen=True)
class Sellables:
    """Every id that names an article: its variants', and its own. `rows` has the `article` and `variant` of each."""

    ids: pl.Series
    rows: pl.DataFrame

    @classmethod
    def of(cls, article_ids: pl.Series, variants: pl.DataFrame) -> "Sellables":
        rows = pl.DataFrame({"id": article_ids}).with_columns(article=pl.int_range(pl.len(), dtype=pl.Int32))
        if not variants.is_empty():
            sized = variants.select("article", id="variant_id", variant=pl.int_range(pl.len(), dtype=pl.Int32))
            rows = rows.join(sized, "id", "anti").with_columns(variant=pl.lit(-1, pl.Int32))
            rows = pl.concat([sized, rows], how="diagonal")
        return cls(rows["id"], rows.drop("id"))

    @property
    def sales_schema(self) -> pl.Schema:
        """A shop without variants does not pay for their column."""
        columns = list(SALES_SCHEMA.items())
        variant = [("variant", pl.Int32())] if "variant" in self.rows else []
        return pl.Schema([*columns[:4], *variant, *columns[4:]])

    def named_in(self, table: Table, column: str) -> pl.DataFrame:
        """What each of the table's rows names, or nulls."""
        return self.rows.select(pl.all().gather(values.rows_in(table, column, self.ids)))
