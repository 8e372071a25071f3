"""A file's cells, read as text, ids, numbers and times."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.importers.options import Options
from outfitter.importers.reading.text import one_line, or_null
from outfitter.settings import Settings
from outfitter.shop import values
from outfitter.shop.table import Table

Tidy = Callable[[pl.Expr], pl.Expr]
THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+$"
ISO_DAY = r"^(\d{4}-\d\d-\d\d)(?:[T ]|$)"
CLOCK = r"[T ,]+(\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?(?: ?[AaPp][Mm])?)"
CLOCK_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
ZONE = r":\d\d(?:\.\d+)? ?([+-]\d\d:?\d\d|Z|UTC)$"
# Seconds, milliseconds or microseconds since 1970, of any day from 2001 on.
UNIX_TIME = r"^(\d{10}|\d{13}|\d{16})(\.\d+)?$"


@dataclass(frozen=True)
class Sheet:
    """A column that the file lacks reads as empty."""

    table: Table
    options: Options

    def has(self, column: str) -> bool:
        return column in self.table.cells.columns

    def columns(self, prefix: str) -> list[str]:
        return [name for name in self.table.cells.columns if name.startswith(prefix)]

    def where(self, wanted: pl.Series) -> "Sheet":
        return replace(self, table=replace(self.table, cells=self.table.cells.filter(wanted)))

    def with_column(self, texts: pl.Series) -> "Sheet":
        return replace(self, table=replace(self.table, cells=self.table.cells.with_columns(texts.cast(pl.Categorical))))

    def text(self, column: str, tidy: Tidy = one_line) -> pl.Series:
        """Without the apostrophe that keeps a spreadsheet from running a cell."""
        cell = tidy(pl.first().str.replace(r"^'([=+@-])", "$1"))
        return self.table.mapped(column, lambda texts: texts.to_frame().select(cell).to_series())

    def words(self, column: str) -> pl.Series:
        """In lower case, and empty where the cell is, so that comparing them never gives null."""
        return self.text(column, lambda text: one_line(text).str.to_lowercase()).fill_null("")

    def ids(self, column: str) -> pl.Series:
        """Without the apostrophe that keeps a spreadsheet from taking an id for a number, or what it does to one."""
        values.ids(self.table, column)
        bare = self.table.text(column).cast(pl.String).str.strip_prefix("'").str.strip_chars()
        id_ = pl.lit(values.without_fraction(bare))
        id_ = pl.when(id_.str.contains(THOUSANDS)).then(id_.str.replace_all(",", "")).otherwise(or_null(id_))
        return pl.select(id_.alias(column)).to_series()

    def required_ids(self, column: str) -> pl.Series:
        self.table.require(column)
        return self.ids(column)

    def numbers(self, column: str, blank: Sequence[str] = ()) -> pl.Series:
        """`blank` has the format's own words for no number."""
        texts = self.text(column, lambda text: pl.when(~text.is_in(list(blank))).then(text))
        with _pointing_at_options():
            return values.numbers(self.with_column(texts).table, column, self._settings)

    def flags(self, column: str, own: Mapping[str, bool | None] | None = None) -> pl.Series:
        """`own` has the format's own words for true and false."""
        meanings = {**values.FLAGS, **(own or {})}
        words = self.words(column)
        expected = " or ".join(own or ("true", "false"))
        self.table.refuse(~words.is_in([*meanings, ""]), column, f"is not {expected}")
        return words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)

    def days(self, column: str) -> pl.Series:
        """`--date-format` is for dates that need it. The folder's own, and those of other files, may be ISO."""
        texts = self.table.text(column).cast(pl.String)
        iso = texts.str.extract(ISO_DAY).str.to_date("%Y-%m-%d", strict=False)
        others = self.with_column(texts.set(iso.is_not_null(), None))
        with _pointing_at_options():
            return iso.fill_null(values.dates(others.table, column, self._settings))

    def times(self, column: str) -> pl.Series:
        """As ISO 8601 text, in the zone that they were written in. A Unix time is in UTC."""
        texts = self.table.text(column).cast(pl.String)
        is_unix = texts.str.contains(UNIX_TIME)
        text, days = pl.lit(texts), pl.lit(self.with_column(texts.set(is_unix, None)).days(column))
        digits = pl.when(is_unix).then(text.str.replace(".", "", literal=True).str.pad_end(16, "0").str.head(16))
        unix = digits.cast(pl.Int64).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        clock = pl.coalesce(text.str.extract(CLOCK).str.to_time(form, strict=False) for form in CLOCK_FORMATS)
        zone = text.str.extract(ZONE).str.replace(r"UTC|\+00:?00", "Z").str.replace(r"(\d\d)(\d\d)", "$1:$2")
        parts = (days.dt.to_string("%Y-%m-%d"), clock.dt.to_string("T%H:%M:%S%.f"), zone)
        return pl.select(pl.coalesce(unix, or_null(pl.concat_str(parts, ignore_nulls=True))).alias(column)).to_series()

    def sale_prices(self, column: str, starts: str, ends: str) -> pl.Series:
        """Null where the sale is not on today."""
        today = date.today()
        is_off = (self.days(starts) > today).fill_null(False) | (self.days(ends) < today).fill_null(False)
        return self.numbers(column).set(is_off, None)

    @property
    def _settings(self) -> Settings:
        return Settings.model_validate(
            {"date_format": self.options.date_format, "decimal_mark": self.options.decimal_mark}
        )


@contextmanager
def _pointing_at_options() -> Iterator[None]:
    """`outfitter.toml` describes the shop folder's tables, so an export's formats are given as options instead."""
    try:
        yield
    except OutfitterError as error:
        setting = r"(?:Put|set) (date|decimal)_(format|mark)(?: =)?(.*?) in outfitter\.toml"
        raise OutfitterError(re.sub(setting, r"Give --\1-\2\3", str(error)).replace("or Give", "or give")) from error
