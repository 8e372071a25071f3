"""Products become articles, one for each colour, and variants, one for each size."""

from typing import NamedTuple

import polars as pl

from outfitter.importers.catalogue import attributes
from outfitter.importers.exports import Products
from outfitter.importers.options import Report
from outfitter.importers.reading.text import as_written, joined, with_missing

VARIANT_COLUMNS = {
    **dict.fromkeys(("sku", "alias"), pl.String),
    **dict.fromkeys(("price", "sale_price", "stock"), pl.Float32),
    **dict.fromkeys(("available", "is_published"), pl.Boolean),
}
PRODUCT_COLUMNS = {
    **dict.fromkeys(("prod_name", "alias", "size", "gender", "age_group"), pl.String),
    "is_published": pl.Boolean,
}
# Between the parts of a key.
UNIT = "\x1f"


class Catalogue(NamedTuple):
    """As text. Columns that start with `_` are kept for the next import, and are not in the shop's tables.

    `_article` and `_variant` are keys that say what a row is, whatever its id: its format, product, look and size.
    """

    articles: pl.DataFrame
    variants: pl.DataFrame


def listed(export: Products, source: str, report: Report) -> Catalogue:
    """The rows have keys, and no ids yet."""
    products = _filled(
        export.products, attributes.as_columns(attributes.named(export.attributes), export.products.height)
    )
    products = with_missing(products, PRODUCT_COLUMNS)
    variants = with_missing(export.variants, VARIANT_COLUMNS)
    options, looks = attributes.split_options(export.options, variants["product_code"])
    of_product = variants.select("product_code").join(
        products.select("product_code", *PRODUCT_COLUMNS), on="product_code", how="left", maintain_order="left"
    )
    is_published = of_product["is_published"].fill_null(True) & variants["is_published"].fill_null(True)
    report.note((~is_published).sum(), "Unpublished variants. They are kept as unavailable, so that their sales count.")
    report.left_out["products with no variants"] += products.height - variants["product_code"].n_unique()

    # A product with no options may still state its one size.
    stated_size = of_product["size"].set(of_product["size"].str.contains(", "), None)
    rows = variants.select(
        pl.lit(source).alias("_source"),
        pl.col("product_code").alias("_product"),
        "sku",
        size=options["size"].fill_null(stated_size),
        price=as_written(pl.min_horizontal("price", "sale_price")),
        available=as_written(pl.col("available").fill_null(True) & is_published),
        stock=as_written(pl.col("stock")),
        _on_sale=pl.col("sale_price") < pl.col("price"),
        _alias="alias",
        _name=variants.get_column("prod_name", default=of_product["prod_name"]),
        _title=options["title"],
        _article=pl.concat_str(pl.lit(source), "product_code", options["look"].fill_null(""), separator=UNIT),
    )
    described = variants.drop(*VARIANT_COLUMNS).with_columns(
        rows["_article"], _look=options["look"], **attributes.as_columns(looks, variants.height)
    )
    return Catalogue(_articles(described, products), _keyed(rows, report))


def _keyed(variants: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Two variants of an article may have one size, and then their SKUs tell them apart."""
    variants = variants.with_columns(_variant=joined("_article", pl.col("size").str.to_lowercase(), by=UNIT))
    other_id = pl.when(pl.col("_variant").is_duplicated()).then(pl.coalesce("sku", "_alias"))
    distinct = variants.with_columns(_variant=joined("_variant", other_id, by=UNIT))
    distinct = distinct.filter(pl.col("_variant").is_first_distinct())
    report.left_out["variants that repeat an earlier row"] += variants.height - distinct.height
    return distinct


def _articles(variants: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """An article has the first value that any of its variants has, or else its product's."""
    own = variants.group_by("_article", maintain_order=True).agg(pl.all().first(ignore_nulls=True))
    inherited = own.select("product_code").join(products, on="product_code", how="left", maintain_order="left")
    articles = _filled(own, inherited.to_dict()).rename({"alias": "_alias"}).drop("size", "is_published")
    return articles.with_columns(audience=attributes.audience(pl.col("gender"), pl.col("age_group")))


def _filled(rows: pl.DataFrame, others: dict[str, pl.Series]) -> pl.DataFrame:
    return rows.with_columns(
        **{name: rows[name].fill_null(other) if name in rows else other for name, other in others.items()}
    )
