"""Finding the variant or article that an order line or an event means: by its SKU, or else by its name."""

from collections.abc import Iterator

import polars as pl

from outfitter.importers.catalogue.listing import UNIT, Catalogue
from outfitter.importers.reading.text import joined, slug, with_missing

NAMING = dict.fromkeys(("article_id", "sku", "prod_name"), pl.String)
SKU, NAME = pl.col("sku"), slug(pl.col("prod_name"))
SKU_AND_NAME = pl.concat_str(SKU, NAME, separator=UNIT)
# `Linen Shirt`, of `Linen Shirt - M / Navy`.
PRODUCT_NAME = slug(pl.col("prod_name").str.replace(r"^(.+) - .*$", "$1"))


def own_id() -> pl.Expr:
    """What a row is called until the catalogue has it."""
    return pl.coalesce(SKU, NAME)


def matched(rows: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Rows keep their SKU and name, so that a catalogue imported later is matched as if it had come first."""
    rows = with_missing(rows, NAMING).with_columns(pl.col("article_id").fill_null(own_id()))
    if rows.is_empty() or catalogue.articles.is_empty():
        return rows
    # Browsing is about the product, and often names no colour.
    is_browsing = pl.col("type").is_in(["view", "click"]) if "type" in rows else pl.lit(False)
    is_open = ~is_known(rows, catalogue) | (pl.col("article_id") == own_id()).fill_null(False)
    rows = rows.with_columns(is_open=is_open, is_browsing=is_browsing)
    keys = [*NAMING, "is_open", "is_browsing"]
    asked = rows.filter("is_open").select(keys).unique().with_columns(found=pl.lit(None, pl.String))
    for key, candidates, in_any_colour in _attempts(_variants(catalogue)):
        if not asked["found"].has_nulls():
            break
        asked = asked.with_columns(
            key=pl.when(pl.col("found").is_null() & (pl.col("is_browsing") | (not in_any_colour))).then(key)
        )
        answers = _answers(candidates.filter(pl.col("key").is_in(asked["key"].drop_nulls().implode())), in_any_colour)
        asked = (
            asked.join(answers, on="key", how="left").with_columns(found=pl.coalesce("found", "answer")).drop("answer")
        )
    rows = rows.join(asked.select(*keys, "found"), on=keys, how="left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(article_id=pl.coalesce("found", "article_id")).drop("found", "is_open", "is_browsing")


def is_known(rows: pl.DataFrame, catalogue: Catalogue) -> pl.Series:
    ids = pl.concat([catalogue.articles["article_id"], catalogue.variants["variant_id"]])
    return rows["article_id"].is_in(ids.implode()).fill_null(False)


def _variants(catalogue: Catalogue) -> pl.LazyFrame:
    """With their articles' names and codes. An article with no variants stands for itself."""
    articles = with_missing(catalogue.articles, {"prod_name": pl.String}).lazy()
    articles = articles.select("article_id", "product_code", "prod_name", product_alias="_alias")
    variants = articles.join(catalogue.variants.lazy(), on="article_id", how="left")
    return variants.with_columns(
        pl.col("variant_id").fill_null(pl.col("article_id")), name=pl.coalesce("_name", "prod_name")
    )


def _attempts(variants: pl.LazyFrame) -> Iterator[tuple[pl.Expr, pl.LazyFrame, bool]]:
    """A row's key, the variants under theirs, and whether any colour will do. The surest comes first."""

    def by(*keys: pl.Expr | str) -> pl.LazyFrame:
        return pl.concat(variants.select("variant_id", "article_id", key=key) for key in keys)

    name, full_name = slug(pl.col("name")), slug(joined("name", "_title", by=" "))
    codes = by("product_code", "product_alias")
    yield SKU_AND_NAME, by(pl.concat_str(SKU, full_name, separator=UNIT)), False
    yield SKU, by("sku"), False
    yield SKU, by("variant_id", "article_id"), False
    yield SKU, by("_alias"), False
    yield NAME, by(full_name), False
    yield SKU, codes, False
    yield NAME, by(name, slug(joined("name", pl.col("_article").str.extract(f"{UNIT}([^{UNIT}]+)$"), by=" "))), False
    yield pl.when(SKU.is_null()).then(PRODUCT_NAME), by(name), False
    yield SKU, codes, True
    yield NAME, by(name), True


def _answers(candidates: pl.LazyFrame, in_any_colour: bool) -> pl.DataFrame:
    """For each key the one variant that has it, or else the one article."""
    variant, article = pl.col("variant_id"), pl.col("article_id")
    answer = (
        pl.when(variant.n_unique() == 1)
        .then(variant.first())
        .when((article.n_unique() == 1) | in_any_colour)
        .then(article.min())
    )
    return candidates.group_by("key").agg(answer=answer).collect(engine="streaming")
