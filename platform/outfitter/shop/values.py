"""Reading a table's text as dates, numbers, flags, ids and prose, or refusing it where it is ambiguous."""

import html
import re
from collections.abc import Sequence

import polars as pl

from outfitter.settings import Settings
from outfitter.shop.table import Table

TIME_OF_DAY = r"[T ,]+\d{1,2}:\d{2}.*$"
UNAMBIGUOUS_DATES = ("%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
AMBIGUOUS_DATE = 'could be day first or month first. Put date_format = "%d/%m/%Y" or "%m/%d/%Y" in outfitter.toml.'
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
# As feeds and shop systems write it, less spaces and underscores. What can be ordered ahead is available.
AVAILABILITY = (
    FLAGS
    | dict.fromkeys(("instock", "available", "lowstock", "limitedavailability", "availablefororder"), True)
    | dict.fromkeys(("preorder", "presale", "backorder", "onbackorder"), True)
    | dict.fromkeys(("outofstock", "soldout", "unavailable", "notavailable", "discontinued"), False)
)
# Listed, because any three letters would let a date such as 12-Jan pass for a price.
CURRENCY_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW KWD LKR MAD "
    "MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
CURRENCY = rf"(?i){CURRENCY_CODES.replace(' ', '|')}|(?:US|CA?|AU?|NZ|HK|R)\$|kr\.?|zł|kč|\p{{Sc}}"
# Seconds, or their thousandths and so on, from 2001 to 2064. Ten digits could also be a date with an hour.
UNIX_TIME, DATE_AND_HOUR = r"^([12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?$", r"^20[0-3]\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d$"
HIDDEN_HTML = r"(?is)<!--.*?-->|<script\b.*?</script\s*>|<style\b.*?</style\s*>"
INLINE_TAG = r"(?i)</?(a|b|i|u|em|strong|span|font|small|sub|sup)(\s[^<>]*)?>"
TAG, ENTITY = r"</?[a-zA-Z][\w:-]*(\s[^<>]*)?/?>", re.compile(r"&#?\w+;")
NOT_A_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-")
# A comma before three digits could be one of thousands.
DECIMAL_COMMA = r"^(-?\d+),(\d{1,2}|\d{4,})$"


def dates(table: Table, column: str, settings: Settings) -> pl.Series:
    def parse(texts: pl.Series) -> pl.Series:
        unix = _unix_dates(texts, settings.time_zone)
        days, ambiguous = read_dates(texts.set(unix.is_not_null(), None), settings.date_format)
        if table.separator is None:
            # A workbook's or a Parquet file's own dates come as ISO, whatever the format of those written as text.
            days = days.fill_null(_as_dates(texts.str.replace(TIME_OF_DAY, ""), "%Y-%m-%d"))
        table.refuse_values(ambiguous, column, AMBIGUOUS_DATE)
        return days.fill_null(unix)

    return table.parsed(column, parse, "a date. Use YYYY-MM-DD, or set date_format in outfitter.toml.")


def unix_seconds(texts: pl.Series) -> pl.Series:
    return texts.str.extract(UNIX_TIME).set(texts.str.contains(DATE_AND_HOUR), None).cast(pl.Int64)


def _unix_dates(texts: pl.Series, time_zone: str) -> pl.Series:
    return (1000 * unix_seconds(texts)).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(time_zone).dt.date()


def read_dates(texts: pl.Series, date_format: str | None) -> tuple[pl.Series, pl.Series]:
    """Each text's date or null, and the texts that could be day first or month first.

    The date is the calendar day as written: a time or zone after it is dropped, so a sale stays on the shop's own day.
    """
    bare = texts.str.replace(TIME_OF_DAY, "")
    if date_format:
        days = bare.str.to_date(date_format, strict=False)
        return days.fill_null(texts.str.to_date(date_format, strict=False)), texts.clear()
    # A log has many times to a day.
    distinct = bare.drop_nulls().unique()
    rows = bare.cast(pl.Enum(distinct)).to_physical()
    tidy = distinct.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3").str.replace_all(r"[/., ]+", "-")
    day_first, month_first = (_as_dates(tidy, form) for form in ("%d-%m-%Y", "%m-%d-%Y"))
    undecided = day_first.null_count() == month_first.null_count()
    readings = [_as_dates(tidy, form) for form in UNAMBIGUOUS_DATES]
    days = pl.select(pl.coalesce(*readings, min(day_first, month_first, key=pl.Series.null_count))).to_series()
    return days.gather(rows), texts.filter((day_first != month_first).gather(rows)) if undecided else texts.clear()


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
    """Numbers with either decimal mark, thousands separators and currencies. `N/A` and its kin are NaN."""

    def parse(texts: pl.Series) -> pl.Series:
        bare = (
            texts.str.replace_all(rf"{CURRENCY}|[\s']", "")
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


def availability(table: Table, column: str) -> pl.Series:
    def parse(texts: pl.Series) -> pl.Series:
        words = texts.str.to_lowercase().str.replace_all(r"^https?://schema\.org/|[\s_]|\b-\b", "")
        return words.replace_strict(AVAILABILITY, default=None, return_dtype=pl.Boolean)

    return table.parsed(column, parse, "true or false, nor in stock or out of stock")


def prose(texts: pl.Series) -> pl.Series:
    """The words that a browser would show. A text without tags or entities stays as it is."""
    marked = texts.str.contains(f"{TAG}|{ENTITY.pattern}|<!--").arg_true()
    bare = texts[marked].str.replace_all(HIDDEN_HTML, " ").str.replace_all(INLINE_TAG, "").str.replace_all(TAG, " ")
    words = (ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split() for text in bare)
    return texts.clone().scatter(marked, pl.Series([" ".join(text) or None for text in words], dtype=pl.String))


def ids(table: Table, column: str) -> pl.Series:
    """The column's distinct ids, once it is known that a spreadsheet has not rounded them."""
    texts = table.distinct(column)
    table.refuse_values(
        texts.filter(texts.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$")),
        column,
        "was rounded by a spreadsheet, which lost its digits. Export the column as text.",
    )
    return texts


def all_ids(tables: Sequence[Table], column: str) -> pl.Series:
    found = [without_fraction(ids(table, column)) for table in tables]
    return pl.concat([pl.Series(column, [], pl.String), *found]).unique().sort()


def without_fraction(texts: pl.Series) -> pl.Series:
    """A numeric column with gaps is exported as floats: 17850.0 is the id 17850."""
    return texts.str.replace(r"^(\d+)\.0$", "$1")


def as_number_reads(texts: pl.Series) -> pl.Series:
    """What is left of ids after a program has taken them for numbers."""
    return texts.str.replace(r"^0*(\d+?)(\.0)?$", "$1")


def rows_of(texts: pl.Series, known: pl.Series) -> pl.Series:
    """Each id's row in `known`, or null. Leading zeros are ignored where that leaves exactly one match."""
    rows = pl.DataFrame({"id": known, "row": pl.int_range(len(known), dtype=pl.Int32, eager=True)})

    def look_up(keys: pl.Series, among: pl.DataFrame) -> pl.Series:
        return keys.alias("id").to_frame().join(among, on="id", how="left", maintain_order="left")["row"]

    if not (exact := look_up(texts, rows)).has_nulls():
        return exact
    loose = rows.with_columns(id=as_number_reads(known)).unique("id", keep="none")
    return exact.fill_null(look_up(as_number_reads(texts), loose))


def rows_in(table: Table, column: str, known: pl.Series) -> pl.Series:
    """The same for each of a table's rows."""
    ids(table, column)
    return table.mapped(column, lambda texts: rows_of(without_fraction(texts), known))
