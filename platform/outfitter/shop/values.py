"""Reading a table's text as dates, numbers, flags and ids, or refusing it where it is ambiguous."""

import polars as pl

from outfitter.settings import Settings
from outfitter.shop.table import Table

TIME_OF_DAY = r"[T ,]+\d{1,2}:\d{2}.*$"
UNAMBIGUOUS_DATES = ("%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
AMBIGUOUS_DATE = 'could be day first or month first. Put date_format = "%d/%m/%Y" or "%m/%d/%Y" in outfitter.toml.'
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
NOT_A_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-")
# A comma before three digits could be one of thousands.
DECIMAL_COMMA = r"^(-?\d+),(\d{1,2}|\d{4,})$"


def dates(table: Table, column: str, settings: Settings) -> pl.Series:
    def parse(texts: pl.Series) -> pl.Series:
        days, ambiguous = read_dates(texts, settings.date_format)
        if table.separator is None:
            # A workbook's or a Parquet file's own dates come as ISO, whatever the format of those written as text.
            days = days.fill_null(_as_dates(texts.str.replace(TIME_OF_DAY, ""), "%Y-%m-%d"))
        table.refuse_values(ambiguous, column, AMBIGUOUS_DATE)
        return days

    return table.parsed(column, parse, "a date. Use YYYY-MM-DD, or set date_format in outfitter.toml.")


def read_dates(texts: pl.Series, date_format: str | None) -> tuple[pl.Series, pl.Series]:
    """Each text's date or null, and the texts that could be day first or month first.

    The date is the calendar day as written: a time or zone after it is dropped, so a sale stays on the shop's own day.
    """
    bare = texts.str.replace(TIME_OF_DAY, "")
    if date_format:
        days = bare.str.to_date(date_format, strict=False)
        return days.fill_null(texts.str.to_date(date_format, strict=False)), texts.clear()
    tidy = bare.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3").str.replace_all(r"[/., ]+", "-")
    day_first, month_first = (_as_dates(tidy, form) for form in ("%d-%m-%Y", "%m-%d-%Y"))
    undecided = day_first.null_count() == month_first.null_count()
    readings = [_as_dates(tidy, form) for form in UNAMBIGUOUS_DATES]
    days = pl.select(pl.coalesce(*readings, min(day_first, month_first, key=pl.Series.null_count))).to_series()
    return days, texts.filter(day_first != month_first) if undecided else texts.clear()


def attribute_dates(texts: pl.Series, date_format: str | None) -> tuple[pl.Series, pl.Series]:
    """Like `read_dates`, for an attribute. It may come from another system than the dates that have a format."""
    formatted = read_dates(texts, date_format)[0] if date_format else pl.Series([None] * len(texts), dtype=pl.Date)
    days, ambiguous = read_dates(texts.set(formatted.is_not_null(), None), None)
    return formatted.fill_null(days), ambiguous


def _as_dates(texts: pl.Series, form: str) -> pl.Series:
    days = texts.str.to_date(form, strict=False)
    # %Y also accepts a two-digit year, as a year of the first century.
    return days.set(days.dt.year() < 1900, None)


def numbers(table: Table, column: str, settings: Settings) -> pl.Series:
    """Numbers with either decimal mark, thousands separators and currency signs. `N/A` and its kin are NaN."""

    def parse(texts: pl.Series) -> pl.Series:
        bare = (
            texts.str.replace_all(r"[\s'\p{Sc}]", "")
            .str.replace("\N{MINUS SIGN}", "-")
            .str.replace(r"^\((.*)\)$|^([\d.,]+)-$", "-$1$2")
        )
        by_mark = {".": _as_numbers(bare, ".", ","), ",": _as_numbers(bare, ",", ".")}
        point, comma = by_mark.values()
        mark = settings.decimal_mark or ("," if comma.null_count() < point.null_count() else ".")
        if table.separator is None and not bare.str.contains(",").any():
            mark = "."  # A workbook's or a Parquet file's own numbers, which no setting describes.
        elif not settings.decimal_mark and comma.null_count() == point.null_count():
            # With nothing else to go by, 1.234 is a decimal only where commas separate the columns.
            doubtful = (point != comma) & (bare.str.contains(",") | (table.separator == ";"))
            table.refuse_values(
                texts.filter(doubtful),
                column,
                'could be a decimal or thousands. Put decimal_mark = "." or "," in outfitter.toml.',
            )
        return by_mark[mark].set(texts.str.to_lowercase().is_in(NOT_A_VALUE), float("nan"))

    return table.parsed(column, parse, "a number").fill_nan(None)


def _as_numbers(texts: pl.Series, mark: str, thousands: str) -> pl.Series:
    shape = rf"^[-+]?(\d*|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d\d?)?$"
    plain = texts.str.replace_all(thousands, "", literal=True).str.replace(mark, ".", literal=True)
    values = plain.cast(pl.Float32, strict=False)
    return values.set(~texts.str.contains(shape) | values.is_infinite(), None)


def attribute_numbers(texts: pl.Series) -> pl.Series:
    """Attributes are kept as text. This reads those that are numbers, and leaves the others null."""
    return texts.cast(pl.String).str.replace(DECIMAL_COMMA, "$1.$2").cast(pl.Float64, strict=False)


def flags(table: Table, column: str) -> pl.Series:
    return table.parsed(
        column,
        lambda texts: texts.str.to_lowercase().replace_strict(FLAGS, default=None, return_dtype=pl.Boolean),
        "true or false",
    )


def ids(table: Table, column: str) -> pl.Series:
    """The column's distinct ids, once it is known that a spreadsheet has not rounded them."""
    texts = table.distinct(column)
    table.refuse_values(
        texts.filter(texts.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$")),
        column,
        "was rounded by a spreadsheet, which lost its digits. Export the column as text.",
    )
    return texts


def without_fraction(texts: pl.Series) -> pl.Series:
    """A numeric column with gaps is exported as floats: 17850.0 is the id 17850."""
    return texts.str.replace(r"^(\d+)\.0$", "$1")


def as_number_reads(texts: pl.Series) -> pl.Series:
    """What is left of ids after a program has taken them for numbers."""
    return texts.str.replace(r"^0*(\d+?)(\.0)?$", "$1")


def rows_of(texts: pl.Series, known: pl.Series) -> pl.Series:
    """Each id's row in `known`, or null. Leading zeros are ignored where that leaves exactly one match."""
    rows = pl.DataFrame({"id": known, "row": pl.int_range(len(known), dtype=pl.Int32, eager=True)})
    loose = rows.with_columns(id=as_number_reads(known)).unique("id", keep="none")

    def look_up(keys: pl.Series, among: pl.DataFrame) -> pl.Series:
        return keys.alias("id").to_frame().join(among, on="id", how="left", maintain_order="left")["row"]

    return look_up(texts, rows).fill_null(look_up(as_number_reads(texts), loose))
