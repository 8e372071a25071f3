"""Tidying what exports put in their cells."""

from collections.abc import Mapping

import polars as pl

from outfitter.shop import values

# WordPress's shortcodes and Magento's directives.
MACRO = r"\[/[a-z_]+\]|\[[a-z]+_[a-z_]+\]|\[[a-z_]+ [^\[\]]*=[^\[\]]*\]|\{\{[^{}]*\}\}"
SEVERAL = ", "


def or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def one_line(text: pl.Expr) -> pl.Expr:
    return or_null(text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars())


def without_html(text: pl.Expr) -> pl.Expr:
    words = one_line(text.str.replace_all(MACRO, " ").map_batches(values.prose, pl.String))
    return or_null(words.str.replace(r"^[-•*] ", ""))


def slug(text: pl.Expr) -> pl.Expr:
    """`Navy / Off-White` becomes `navy-off-white`."""
    return or_null(text.str.to_lowercase().str.replace_all(r"[^\p{L}\p{M}\p{N}]+", "-").str.strip_chars("-"))


def joined(*parts: pl.Expr | str, by: str) -> pl.Expr:
    return or_null(pl.concat_str(parts, separator=by, ignore_nulls=True))


def several(text: pl.Expr, separator: str = ",") -> pl.Expr:
    """A list as the shop folder writes it. A comma inside one of its values, written `\\,`, becomes a space."""
    parts = text.str.replace_all(r"\\,\s*", " ").str.split(separator).list.eval(one_line(pl.element()))
    return or_null(parts.list.drop_nulls().list.unique(maintain_order=True).list.join(SEVERAL))


def deepest_category(categories: pl.Expr) -> pl.Expr:
    """`Tees`, of `Sale, Men > Tops > Tees`."""
    paths = categories.str.split(SEVERAL)
    depths = paths.list.eval(pl.element().str.count_matches(">"))
    return paths.list.get(depths.list.arg_max()).str.extract(r"([^>]*)$").str.strip_chars()


def as_written(cells: pl.Expr) -> pl.Expr:
    """Numbers and flags as the shop folder has them: `50`, `29.99` and `true`."""
    return cells.cast(pl.String).str.strip_suffix(".0")


def with_missing(rows: pl.DataFrame, columns: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
    """With an empty column for each of these that it lacks."""
    empty = (
        pl.repeat(None, rows.height, dtype=kind, eager=True).alias(name)
        for name, kind in columns.items()
        if name not in rows
    )
    return rows.with_columns(empty)


def positions(keys: pl.Series, among: pl.Series) -> pl.Series:
    """Each key's row in `among`, which has no key twice, or null."""
    rows = among.to_frame("key").with_row_index()
    return keys.to_frame("key").join(rows, on="key", how="left", maintain_order="left")["index"]
