"""The catalogue: its table and its pictures."""

import os
from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

from outfitter.names import AUDIENCES, NONE, SLOTS
from outfitter.settings import Settings
from outfitter.shop import hm, values
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.delimited import ROW
from outfitter.shop.labels import labels
from outfitter.shop.sales.currencies import Prices
from outfitter.shop.table import Layout, Table

ARTICLES = Layout("articles", ARTICLE_COLUMNS[:1], ARTICLE_COLUMNS[1:], takes_attributes=True)
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff"}


def clean_articles(
    table: Table, shop: Path, prices: Prices, settings: Settings, left_out: Counter[str], remarks: list[str]
) -> pl.DataFrame:
    table.require("article_id")
    values.ids(table, "article_id")
    given, files = table.cells.drop(ROW).cast(pl.String), picture_files(shop, "images")
    articles = given.with_columns(
        table.mapped("article_id", values.without_fraction),
        *(table.text(name).cast(pl.String) for name in ("product_code", "prod_name")),
        table.mapped("detail_desc", values.prose),
        labels(table, "slot", (*SLOTS, NONE), settings.slots, hm.SLOTS, remarks),
        labels(table, "audience", AUDIENCES, settings.audiences, hm.AUDIENCES, remarks),
        prices.read(table),
        values.availability(table, "available").fill_null(True),
        values.dates(table, "launched", settings),
        table.parsed(
            "image", lambda paths: _pictures_by_path(table, shop, files, paths), "a path inside the shop folder"
        ),
    )
    articles = one_row_each(table, articles, "article_id", left_out)
    found = _pictures_by_name(files, articles["article_id"])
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


def _pictures_by_name(files: list[Path], article_ids: pl.Series) -> pl.Series:
    found: list[str | None] = [None] * len(article_ids)
    rows = values.rows_of(pl.Series([path.stem for path in files], dtype=pl.String), article_ids)
    for row, path in zip(rows, files, strict=True):
        if row is not None:
            found[row] = found[row] or str(path)
    return pl.Series(found, dtype=pl.String)


def _pictures_by_path(table: Table, shop: Path, files: list[Path], paths: pl.Series) -> pl.Series:
    """A path starts at the shop's folder. Failing that it is the end of a path under `images`, such as a bare name."""
    if paths.is_empty():
        return paths
    roots, listed, by_name = (shop, (shop / "images").resolve()), set(files), defaultdict[str, list[Path]](list)
    for file in files:
        by_name[file.name.lower()].append(file)

    def located(text: str) -> str | None:
        if "://" in text or "\0" in text:
            return None
        written = Path(text.replace("\\", "/"))
        path = (shop / written).resolve()
        if not any(map(path.is_relative_to, roots)):
            return None
        # Unlike Path.exists, this takes a name that is too long for one that is missing.
        if os.path.exists(path):  # noqa: PTH110
            return str(path)
        if (under_images := shop / "images" / written) in listed:
            return str(under_images)
        ending = f"/{written.as_posix().lower()}"
        found = [file for file in by_name.get(written.name.lower(), ()) if file.as_posix().lower().endswith(ending)]
        if len(found) > 1:
            either = " or ".join(str(file.relative_to(shop)) for file in found[:2])
            table.refuse_values(pl.Series([text]), "image", f"could be {either}. Give the whole path.")
        return str(found[0] if found else path)

    return pl.Series([located(text) for text in paths], dtype=pl.String)
