"""Adding exports to the catalogue of earlier ones. Nothing is removed, so old orders still find their article."""

from collections.abc import Sequence
from functools import reduce

import polars as pl

from outfitter.importers.catalogue.ids import with_ids
from outfitter.importers.catalogue.listing import Catalogue
from outfitter.importers.options import Report
from outfitter.importers.reading.text import as_written

VARIANT_TEXTS = (
    *("variant_id", "article_id", "sku", "size", "price", "available", "stock"),
    *("_source", "_product", "_article", "_variant", "_alias", "_name", "_title"),
)
EMPTY = Catalogue(
    pl.DataFrame(schema=dict.fromkeys(("article_id", "product_code", "_article", "_alias"), pl.String)),
    pl.DataFrame(schema=dict.fromkeys(VARIANT_TEXTS, pl.String) | dict.fromkeys(("_on_sale", "_is_gone"), pl.Boolean)),
)


def updated(old: Catalogue, exports: Sequence[Catalogue], whole: bool | None, report: Report) -> Catalogue:
    """`exports` are oldest first."""
    new = _without_copies(reduce(_overlaid, exports), old, report)
    gone = _gone(old.variants, new.variants, whole, report)
    new = with_ids(new, old, gone)
    _describe_ids(new.variants, report)

    gone = gone.filter(~pl.col("variant_id").is_in(new.variants["variant_id"].implode()))
    report.note((~gone["_is_gone"]).sum(), "Variants that are no longer listed. They are kept as unavailable.")
    retired = gone.with_columns(available=pl.lit("false"), stock=pl.lit(None, pl.String), _is_gone=True)
    variants = pl.concat([new.variants.with_columns(_is_gone=False), retired], how="diagonal")
    variants = _replaced(old.variants, variants, "variant_id")
    articles = _replaced(old.articles, new.articles, "article_id")
    articles = articles.drop("price", "available", "on_sale", strict=False).join(_offers(variants), on="article_id")
    return Catalogue(articles.sort("article_id"), variants.sort("article_id", maintain_order=True))


def _overlaid(older: Catalogue, newer: Catalogue) -> Catalogue:
    """A product that both have is the newer's, unless they share none of its variants and so are two parts."""
    in_both = older.variants.join(newer.variants, on="_variant", how="semi")
    kept = older.variants.join(in_both, on=["_source", "_product"], how="anti", maintain_order="left")
    articles = older.articles.join(kept, on="_article", how="semi", maintain_order="left")
    return Catalogue(_replaced(articles, newer.articles, "_article"), pl.concat([kept, newer.variants]))


def _replaced(old: pl.DataFrame, new: pl.DataFrame, key: str) -> pl.DataFrame:
    return pl.concat([old.join(new.select(key), on=key, how="anti", maintain_order="left"), new], how="diagonal")


def _without_copies(new: Catalogue, old: Catalogue, report: Report) -> Catalogue:
    """A shop's feed lists the same garments as its product export."""
    skus = pl.concat([old.variants.select("sku", "_source"), new.variants.select("sku", "_source")])
    if len(sources := skus["_source"].unique(maintain_order=True)) < 2:
        return new
    report.notes.append(f"The catalogue comes from {' and '.join(sources)}. A product under two SKUs is in it twice.")
    owners = skus.drop_nulls().unique("sku", keep="first")
    is_copy = pl.col("sku").replace_strict(owners["sku"], owners["_source"], default=None) != pl.col("_source")
    variants = new.variants.filter(~is_copy.fill_null(False))
    report.left_out["variants whose SKU came in another format before"] += new.variants.height - variants.height
    return Catalogue(new.articles.join(variants, on="_article", how="semi"), variants)


def _gone(old: pl.DataFrame, new: pl.DataFrame, whole: bool | None, report: Report) -> pl.DataFrame:
    """The old variants that the shop no longer has. An export of a few products says nothing of the others."""

    def is_in_new(column: str) -> pl.Expr:
        return pl.col(column).is_in(new[column].unique().implode()).fill_null(False)

    old = old.filter(is_in_new("_source"))
    if old.is_empty():
        return old
    current = old.filter(~pl.col("_is_gone"))
    products = current.select("_product", is_there=is_in_new("_product") | is_in_new("sku"))
    is_there = products.group_by("_product").agg(pl.col("is_there").any())["is_there"]
    if whole is None:
        whole = 2 * is_there.sum() >= len(is_there)
        if whole:
            report.note((~is_there).sum(), "Products missing from the export. If it is only a part, give --partial.")
        else:
            report.note(
                (~is_there).sum(), "Products missing from the export. If the shop has dropped them, give --whole."
            )
    return old.filter(~is_in_new("_variant") & (pl.col("_is_gone") | is_in_new("_product") | whole))


def _describe_ids(variants: pl.DataFrame, report: Report) -> None:
    causes = {
        "Variants with no SKU": variants["sku"].null_count(),
        "Variants whose SKU is shared, or has changed": (variants["sku"] != variants["variant_id"]).sum(),
    }
    for cause, count in causes.items():
        report.note(count, f"{cause}. Their ids are in variants.csv.")


def _offers(variants: pl.DataFrame) -> pl.DataFrame:
    """An article's price is the lowest at which it can be bought."""
    cheapest = variants.select("article_id", "price", "available", "_on_sale", "_is_gone").sort(
        pl.col("available") != "true",
        "_is_gone",
        pl.col("price").cast(pl.Float64),
        nulls_last=True,
        maintain_order=True,
    )
    on_sale = pl.when(pl.col("_on_sale").any()).then(as_written(pl.col("_on_sale").fill_null(False)))
    return cheapest.unique("article_id", keep="first").select("article_id", "price", "available", on_sale=on_sale)
