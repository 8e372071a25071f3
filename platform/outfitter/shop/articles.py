"""The catalogue: its table, its slots and audiences, and its pictures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.names import AUDIENCES, SLOTS
from outfitter.settings import Settings
from outfitter.shop import hm, values
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.table import ROW, Layout, Table, attribute_name

Label = TypeVar("Label", bound=str)

ARTICLES = Layout("articles", ARTICLE_COLUMNS[:1], ARTICLE_COLUMNS[1:], takes_attributes=True)
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff"}


def clean_articles(table: Table, shop: Path, settings: Settings, left_out: Counter[str]) -> pl.DataFrame:
    table.require("article_id")
    values.ids(table, "article_id")
    given = table.cells.drop(ROW).cast(pl.String)
    articles = given.with_columns(
        table.mapped("article_id", values.without_fraction),
        *(table.text(name).cast(pl.String) for name in ("product_code", "prod_name", "detail_desc")),
        _labels(table, "slot", SLOTS, settings.slots, hm.SLOTS),
        _labels(table, "audience", AUDIENCES, settings.audiences, hm.AUDIENCES),
        values.numbers(table, "price", settings),
        values.flags(table, "available").fill_null(True),
        values.dates(table, "launched", settings),
        table.parsed("image", lambda paths: _inside(shop, paths), "a path inside the shop folder"),
    )
    articles = one_row_each(table, articles, "article_id", left_out)
    found = _pictures_by_name(shop, articles["article_id"])
    return articles.with_columns(pl.col("image").fill_null(found)).select(
        *ARTICLE_COLUMNS, *sorted(set(articles.columns) - set(ARTICLE_COLUMNS))
    )


def one_row_each(table: Table, rows: pl.DataFrame, key: str, left_out: Counter[str]) -> pl.DataFrame:
    """Drop exact repeats, refuse contradictions, and sort by `key`."""
    first = rows[key].is_first_distinct()
    if not first.all():
        differs = rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        table.refuse(differs & ~first, key, "is listed earlier with other values. Keep one row.")
        left_out[f"repeated rows in {table.path.name}"] += len(first) - int(first.sum())
    return rows.filter(first).sort(key)


def picture_files(shop: Path, folder: str) -> list[Path]:
    """Pictures under one of the shop's folders. That folder may be a link; links in it may not lead elsewhere."""
    roots = (shop, (shop / folder).resolve())
    return sorted(
        path
        for path in (shop / folder).rglob("*")
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not path.name.startswith(".")
        and (not path.is_symlink() or any(map(path.resolve().is_relative_to, roots)))
    )


def _pictures_by_name(shop: Path, article_ids: pl.Series) -> pl.Series:
    files = picture_files(shop, "images")
    found: list[str | None] = [None] * len(article_ids)
    rows = values.rows_of(pl.Series([path.stem for path in files], dtype=pl.String), article_ids)
    for row, path in zip(rows, files, strict=True):
        if row is not None:
            found[row] = found[row] or str(path)
    return pl.Series(found, dtype=pl.String)


def _inside(shop: Path, paths: pl.Series) -> pl.Series:
    roots = (shop, (shop / "images").resolve())
    resolved = [(shop / path.replace("\\", "/")).resolve() if "://" not in path else None for path in paths]
    return pl.Series(
        [str(path) if path and any(map(path.is_relative_to, roots)) else None for path in resolved], dtype=pl.String
    )


def _labels(
    table: Table,
    column: str,
    names: Sequence[Label],
    mapping: Mapping[str, Mapping[Label, list[str]]],
    built_in: Mapping[str, Mapping[Label, list[str]]],
) -> pl.Series:
    """A slot or audience from the column of that name, then from the shop's categories, then from H&M's."""

    def through(source: str, categories: Mapping[Label, list[str]]) -> pl.Series:
        label_of = {value.lower(): label for label, listed in categories.items() for value in listed}
        return table.mapped(
            source,
            lambda texts: texts.str.to_lowercase().replace_strict(label_of, default=None, return_dtype=pl.String),
        )

    mapping = {attribute_name(source): categories for source, categories in mapping.items()}
    if unknown := set(mapping) - set(table.cells.columns):
        raise OutfitterError(f"outfitter.toml maps [{column}s.{min(unknown)}], but {table.path} has no such column")
    own = through(column, {name: [name] for name in names})
    if column not in mapping:
        table.refuse(
            own.is_null() & table.text(column).is_not_null(),
            column,
            f"is not one of {', '.join(names)}. Map it under [{column}s.{column}] in outfitter.toml.",
        )
    # A shop that labels its own articles may leave some blank on purpose.
    sources = mapping or ({} if own.is_not_null().any() else built_in)
    return pl.select(pl.coalesce(own, *(through(*source) for source in sources.items())).alias(column)).to_series()
