"""Keeping what the shop's owner changed in `articles.csv` and `variants.csv`."""

import polars as pl

from outfitter.importers.options import Report
from outfitter.importers.reading.text import with_missing
from outfitter.shop import values


def with_corrections(
    new: pl.DataFrame, old: pl.DataFrame, edited: pl.DataFrame, key: str, report: Report
) -> pl.DataFrame:
    """`edited` is what the owner made of `old`, and `new` what the exports now say.

    A cell that the owner changed stays so until the exports change it too. Added rows and columns stay, and so do
    deleted rows.
    """
    if edited.is_empty():
        return new
    # A spreadsheet drops an id's leading zeros.
    known = pl.concat([old[key], new[key]]).unique()
    edited = edited.with_columns(known.gather(values.rows_of(edited[key], known)).fill_null(edited[key]).alias(key))
    deleted = old.join(edited, on=key, how="anti")
    added = edited.join(new, on=key, how="anti").join(old, on=key, how="anti")
    rows = new.join(deleted, on=key, how="anti", maintain_order="left")
    report.left_out[f"{key.removesuffix('_id')}s that you deleted"] += new.height - rows.height

    names = dict.fromkeys(edited.drop(key).columns, pl.String)
    rows = with_missing(rows, names)
    before, mine = (
        rows.select(key).join(with_missing(table, names).select(key, *names), on=key, how="left", maintain_order="left")
        for table in (old, edited)
    )
    is_listed, kept, overruled = rows[key].is_in(edited[key].implode()), 0, 0
    for name in names:
        is_corrected, is_changed = is_listed & _differs(mine[name], before[name]), rows[name].ne_missing(before[name])
        kept += int((is_corrected & ~is_changed).sum())
        overruled += int((is_corrected & is_changed & rows[name].ne_missing(mine[name])).sum())
        rows = rows.with_columns(mine[name].zip_with(is_corrected & ~is_changed, rows[name]))
    table = f"{key.removesuffix('_id')}s.csv"
    report.note(kept, f"Cells that you changed in {table}. They were kept.")
    report.note(
        overruled, f"Cells that you changed in {table}, and that have changed in the export too. The export's count."
    )
    return pl.concat([rows, added], how="diagonal")


def _differs(mine: pl.Series, before: pl.Series) -> pl.Series:
    """Other than by what saving it from a spreadsheet does: `TRUE` for `true`, `7` for `007` and `9,5` for `9.5`."""
    differs = mine.ne_missing(before)
    rows = differs.arg_true()
    mine, before = mine.gather(rows), before.gather(rows)
    is_same_flag = before.is_in(["true", "false"]) & (mine.str.to_lowercase() == before)
    is_same_number = values.attribute_numbers(mine) == values.attribute_numbers(before)
    return differs.scatter(rows, ~(is_same_flag | is_same_number).fill_null(False))
