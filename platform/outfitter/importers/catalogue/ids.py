"""Ids for articles and variants. A row keeps the id that it had, and a new one's does not depend on the file's order.

An article's id is its product's code and its look, as `linen-shirt-navy`. A variant's is its SKU if that is its own,
and otherwise its article's id and its size.
"""

from hashlib import blake2b

import polars as pl

from outfitter.importers.catalogue.listing import Catalogue
from outfitter.importers.reading.text import joined, positions, slug


def with_ids(new: Catalogue, old: Catalogue, gone: pl.DataFrame) -> Catalogue:
    """`gone` are the old variants that the shop no longer lists. One whose SKU is still there was only renamed."""
    variants = _look_up(new.variants, old.variants, "_variant", "variant_id")
    unknown = variants.select("_source", "sku", "_variant", "_article").filter(variants["variant_id"].is_null())
    renamed = _by_sku(unknown).join(_by_sku(gone), on=["_source", "sku"], suffix="_old")
    variants = _fill_in(variants, renamed, "_variant", "variant_id")

    articles = _look_up(new.articles, old.articles, "_article", "article_id")
    heirs = renamed.filter(~pl.col("_article_old").is_in(articles["_article"].implode())).sort("_variant")
    heirs = heirs.unique("article_id", keep="first", maintain_order=True).unique("_article", keep="first")
    articles = _name_articles(_fill_in(articles, heirs, "_article", "article_id"), variants, old)
    variants = _look_up(variants, articles, "_article", "article_id")
    return Catalogue(articles, variants.with_columns(_name_variants(variants, articles, old)))


def _name_articles(articles: pl.DataFrame, variants: pl.DataFrame, old: Catalogue) -> pl.DataFrame:
    code, look = pl.col("product_code"), pl.col("_look")
    says_look = ("-" + slug(code)).str.ends_with("-" + look)
    articles = articles.with_columns(proposed=joined(code, pl.when(~says_look).then(look), by="-"))
    taken = pl.concat([old.articles["article_id"], old.variants["variant_id"]])
    same_as_sku = articles.select("proposed", "_article").join(
        variants.select("sku", other="_article"), left_on="proposed", right_on="sku"
    )
    taken.append(same_as_sku.filter(pl.col("_article") != pl.col("other"))["proposed"])
    articles = articles.sort(pl.col("proposed") != code, "_article")
    return _settle(articles, "article_id", "_article", articles["proposed"].is_in(taken.implode()))


def _name_variants(variants: pl.DataFrame, articles: pl.DataFrame, old: Catalogue) -> pl.Series:
    taken, article_ids = old.variants["variant_id"], pl.concat([articles["article_id"], old.articles["article_id"]])

    def is_taken(ids: pl.Expr) -> pl.Expr:
        return ids.is_in(taken.implode()) | (ids.is_in(article_ids.implode()) & (ids != pl.col("article_id")))

    sku = pl.col("sku")
    rows = variants.select("variant_id", "article_id", "_variant", "sku", "size", is_own=sku.is_unique())
    rows = rows.with_row_index().filter(pl.col("variant_id").is_null())
    own_sku = pl.when(pl.col("is_own") & ~is_taken(sku)).then(sku)
    rows = rows.with_columns(proposed=pl.coalesce(own_sku, joined("article_id", slug(pl.col("size")), by="-")))
    rows = rows.sort(pl.col("proposed").ne_missing(sku), "_variant")
    rows = _settle(rows, "variant_id", "_variant", rows.select(is_taken(pl.col("proposed"))).to_series())
    return variants["variant_id"].scatter(rows["index"], rows["variant_id"])


def _settle(rows: pl.DataFrame, id_: str, key: str, is_taken: pl.Series) -> pl.DataFrame:
    """Rows with no id get the proposed one. Where another has it, or gets it first, a hash of the key is added."""
    is_new = rows[id_].is_null()
    proposed = rows["proposed"].set(~is_new, None)
    clashes = (is_new & (is_taken | ~proposed.is_first_distinct())).arg_true()
    marks = [f"-{blake2b(text.encode(), digest_size=4).hexdigest()}" for text in rows[key].gather(clashes)]
    proposed = proposed.scatter(clashes, proposed.gather(clashes) + pl.Series(marks, dtype=pl.String))
    return rows.with_columns(pl.col(id_).fill_null(proposed)).drop("proposed")


def _by_sku(variants: pl.DataFrame) -> pl.DataFrame:
    return variants.drop_nulls("sku").unique(["_source", "sku"], keep="none")


def _look_up(rows: pl.DataFrame, among: pl.DataFrame, key: str, column: str) -> pl.DataFrame:
    return rows.with_columns(among[column].gather(positions(rows[key], among[key])))


def _fill_in(rows: pl.DataFrame, among: pl.DataFrame, key: str, column: str) -> pl.DataFrame:
    return rows.with_columns(pl.col(column).fill_null(_look_up(rows.select(key), among, key, column)[column]))
