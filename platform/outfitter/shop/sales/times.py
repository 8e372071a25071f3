"""The time of day in a table's timestamps."""

import polars as pl

from outfitter.shop import values
from outfitter.shop.table import Table
from outfitter_models.data.history import DAY_S

CLOCK = (
    r"(?i)[T ,](?<hour>\d{1,2}):(?<minute>\d{2})(?::(?<second>\d{2})(?:[.,]\d+)?)?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?<utc>Z|UTC|GMT)?\s*(?:(?<sign>[+-])(?<hours_off>\d{2}):?(?<minutes_off>\d{2})?)?"
)


def times(table: Table, column: str, days: pl.Series, time_zone: str) -> pl.Series:
    """Seconds since 1970, or 0 where there is only a date. A time that names no zone is in `time_zone`."""
    clocks = table.mapped(column, _clocks).struct.unnest()
    if not clocks["unix"].count() and not clocks["seconds"].max():
        # A spreadsheet writes every date as its midnight.
        return pl.zeros(len(days), pl.UInt32, eager=True)
    written = days.cast(pl.Int64) * DAY_S + clocks["seconds"]
    local = (
        (1000 * written)
        .cast(pl.Datetime("ms"))
        .dt.replace_time_zone(time_zone, ambiguous="earliest", non_existent="null")
    )
    found = pl.select(pl.coalesce(clocks["unix"], written - clocks["offset"], local.dt.epoch("s"), written)).to_series()
    return found.cast(pl.UInt32, strict=False).fill_null(0)


def _clocks(texts: pl.Series) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64)

    half = pl.col("half").str.to_lowercase().replace_strict({"a": 0, "p": 12}, default=None, return_dtype=pl.Int64)
    hour = pl.coalesce(number("hour") % 12 + half, number("hour"))
    offset = (3600 * number("hours_off") + 60 * number("minutes_off").fill_null(0)) * (pl.col("sign") + "1").cast(
        pl.Int64
    )
    parts = texts.str.extract_groups(CLOCK).struct.unnest()
    return parts.select(
        seconds=3600 * hour + 60 * number("minute") + number("second").fill_null(0),
        offset=pl.coalesce(offset, pl.when(pl.col("utc").is_not_null()).then(0)),
        unix=values.unix_seconds(texts),
    ).to_struct()
