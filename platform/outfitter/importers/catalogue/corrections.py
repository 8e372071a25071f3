"""Keeping what the shop's owner changed in `articles.csv` and `variants.csv`."""

import polars as pl

from outfitter.importers.options import Report
from outfitter.importers.reading.text import positions, with_missing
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
    edited = edited.with_columns(old[key].gather(values.rows_of(edited[key], old[key])).fill_null(edited[key]))
    in_old, in_edited = positions(new[key], old[key]), positions(new[key], edited[key])
    names = dict.fromkeys(edited.drop(key).columns, pl.String)
    rows, old, kept, overruled = with_missing(new, names), with_missing(old, names), 0, 0
    for name in names:
        before, mine = old[name].gather(in_old), edited[name].gather(in_edited)
        is_corrected, is_changed = in_edited.is_not_null() & _differs(mine, before), rows[name].ne_missing(before)
        overruled += int((is_corrected & is_changed & rows[name].ne_missing(mine)).sum())
        if count := int((is_corrected & ~is_changed).sum()):
            rows = rows.with_columns(mine.zip_with(is_corrected & ~is_changed, rows[name]))
            # Exports have no `image`, and most of its cells are the import's own.
            kept += count * (name != "image")

    is_deleted = in_old.is_not_null() & in_edited.is_null()
    report.left_out[f"{key.removesuffix('_id')}s that you deleted"] += int(is_deleted.sum())
    is_added = pl.repeat(True, edited.height, eager=True).scatter(in_edited.drop_nulls(), False)
    table = f"{key.removesuffix('_id')}s.csv"
    report.note(kept, f"Cells that you changed in {table}. They were kept.")
    report.note(
        overruled, f"Cells that you changed in {table}, and that have changed in the export too. The export's count."
    )
    return pl.concat([rows.filter(~is_deleted), edited.filter(is_added)], how="diagonal")


def _differs(mine: pl.Series, before: pl.Series) -> pl.Series:
    """Other than by what saving it from a spreadsheet does: `TRUE` for `true`, `7` for `007` and `9,5` for `9.5`."""
    differs = mine.ne_missing(before)
    rows = differs.arg_true()
    mine, before = mine.gather(rows), before.gather(rows)
    is_same_flag = before.is_in(["true", "false"]) & (mine.str.to_lowercase() == before)
    is_same_number = values.attribute_numbers(mine) == values.attribute_numbers(before)
    return differs.scatter(rows, ~(is_same_flag | is_same_number).fill_null(False))
