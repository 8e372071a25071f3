"""Which articles a filter's value matches, for each type of column.

A column is indexed once. After that a value costs one pass over the articles, however many alternatives it lists.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property, partial

import numpy as np
import polars as pl

from outfitter.errors import OutfitterError
from outfitter.names import AUDIENCES, SLOTS
from outfitter.shop import day_number
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.labels import LIST_MARK
from outfitter.shop.values import AMBIGUOUS_DATE, FLAGS, attribute_dates, attribute_numbers
from outfitter_models.arrays import Array

NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?"
DATE = r"\d{4}-\d\d-\d\d"
# A range has either end or both. A single value is a range too, so that the price 20 matches 20.0.
NUMBER_RANGE, DATE_RANGE = (re.compile(rf"({end})?\.\.({end})?|({end})", re.ASCII) for end in (NUMBER, DATE))
LONGEST_DATE = 40
# The commas in 38,5 and 1,200 and in September 13, 2026 do not make a list.
NO_LIST = r"^-?\d+,\d+$|^-?\d{1,3}(,\d{3})+(\.\d+)?$|^[a-z]{3,9}\.? \d\d?, \d{4}$"
CHOICES: dict[str, tuple[str, ...]] = {"slot": SLOTS, "audience": AUDIENCES}

Bounds = tuple[float, float]


def column_filter(column: pl.Series, date_format: str | None) -> Callable[[str], Array]:
    """A function from a value in lower case, such as `red|blue` or `10..30`, to a mask of the column's rows."""
    if column.dtype == pl.Boolean:
        return partial(_flag_mask, column)
    if column.dtype == pl.Date:
        expected = f"a date or a range such as {column.name}:2026-09-01..2026-09-30"
        return partial(_range_mask, RangeIndex(column), _date_bounds, column.name, expected)
    if column.name == "price":
        expected = "a number or a range such as price:10..30"
        return partial(_range_mask, RangeIndex(column), _number_bounds, column.name, expected)
    return TextColumn(column, date_format).mask


class RangeIndex:
    """Numbers or dates, with each one's rank among the distinct values. A null is in no range."""

    def __init__(self, values: pl.Series) -> None:
        numbers = (values if values.dtype.is_float() else values.to_physical().cast(pl.Float64)).to_numpy()
        # Nulls are NaN here, which sorts after every bound.
        self.distinct, self.ranks = np.unique(numbers, return_inverse=True)
        self.is_empty = bool(np.isnan(self.distinct).all())

    def within(self, ranges: list[Bounds]) -> Array:
        # Bounds are rounded as the values were, or 9.99 would miss a float32 price of 9.99.
        lows, highs = np.array(ranges, self.distinct.dtype).T
        starts, stops = np.searchsorted(self.distinct, lows, "left"), np.searchsorted(self.distinct, highs, "right")
        opened = np.zeros(len(self.distinct) + 1, np.int32)
        np.add.at(opened, starts, np.int32(1))
        np.add.at(opened, stops, np.int32(-1))
        return (opened.cumsum(dtype=np.int32) > 0).take(self.ranks)


class TextColumn:
    """Text, matched whole or by the items of a list. Values that are numbers or dates also fall in ranges."""

    def __init__(self, column: pl.Series, date_format: str | None) -> None:
        self.name, self.date_format = column.name, date_format
        lowered = column.cast(pl.String).str.to_lowercase()
        cells = lowered.drop_nulls().unique()
        pairs = _items(cells.clear() if self.name in ARTICLE_COLUMNS else cells)
        self.distinct = pl.concat([cells, pairs["item"]]).unique()
        self.lists, self.items = (part.cast(pl.Enum(self.distinct)).to_physical().to_numpy() for part in pairs)
        self.code_of: Mapping[str, int] = {text: code for code, text in enumerate(self.distinct.to_list())}
        codes = lowered.cast(pl.Enum(self.distinct)).to_physical()
        self.codes = codes.cast(pl.Int64).fill_null(len(self.distinct)).to_numpy()

    def mask(self, value: str) -> Array:
        options = _alternatives(value)
        if self.name in CHOICES and (unknown := [option for option in options if option not in CHOICES[self.name]]):
            raise _unexpected(self.name, f"one of {', '.join(CHOICES[self.name])}", unknown[0])
        matches = np.zeros(len(self.distinct) + 1, bool)  # The last is for nulls.
        matches[[self.code_of[text] for text in (value, *options) if text in self.code_of]] = True
        ranges: dict[RangeIndex, list[Bounds]] = {}
        for option in options:
            if ".." in option:
                try:
                    index, bounds = self._range(option)
                    ranges.setdefault(index, []).append(bounds)
                except OutfitterError:
                    if option not in self.code_of and value not in self.code_of:
                        raise
        for index, listed in ranges.items():
            matches[:-1] |= index.within(listed)
        matches[self.lists[matches[self.items]]] = True
        return matches.take(self.codes)

    def _range(self, option: str) -> tuple[RangeIndex, Bounds]:
        if bounds := _number_bounds(option):
            kind, index = "numbers", self._numbers
        elif bounds := _date_bounds(option):
            kind, (index, ambiguous) = "dates", self._dates
            if ambiguous:
                raise OutfitterError(f"{self.name} {ambiguous[0]!r} {AMBIGUOUS_DATE}")
        else:
            raise OutfitterError(
                f"{option[:60]!r} is not a value of {self.name}, nor a range such as 10..30 or 2026-09-01..2026-09-30"
            )
        if index.is_empty and self.code_of:
            raise OutfitterError(f"{self.name} holds no {kind}, so the range {option!r} cannot match")
        return index, bounds

    @cached_property
    def _numbers(self) -> RangeIndex:
        return RangeIndex(attribute_numbers(self.distinct))

    @cached_property
    def _dates(self) -> tuple[RangeIndex, list[str]]:
        """The index, and the first value whose day and month could be swapped, if any."""
        texts = self.distinct.set(self.distinct.str.len_bytes() > LONGEST_DATE, None).str.to_uppercase()
        days, ambiguous = attribute_dates(texts, self.date_format)
        return RangeIndex(days), ambiguous.sort().head(1).to_list()


def _items(cells: pl.Series) -> pl.DataFrame:
    """A row for each `item` of each `cell` that lists several."""
    lists = cells.filter(cells.str.contains(LIST_MARK.pattern) & ~cells.str.contains(NO_LIST))
    pairs = pl.DataFrame({"cell": lists, "item": lists.str.replace_all(LIST_MARK.pattern, ",").str.split(",")})
    return pairs.explode("item").with_columns(pl.col("item").str.strip_chars()).filter(pl.col("item") != "")


def _alternatives(value: str) -> list[str]:
    return list(dict.fromkeys(value.split("|")))


def _flag_mask(column: pl.Series, value: str) -> Array:
    options = _alternatives(value)
    if unknown := [option for option in options if option not in FLAGS]:
        raise _unexpected(column.name, "one of true, false", unknown[0])
    return column.is_in([FLAGS[option] for option in options]).fill_null(False).to_numpy()


def _range_mask(
    index: RangeIndex, parse: Callable[[str], Bounds | None], name: str, expected: str, value: str
) -> Array:
    ranges = []
    for option in _alternatives(value):
        if not (bounds := parse(option)):
            raise _unexpected(name, expected, option)
        ranges.append(bounds)
    return index.within(ranges)


def _bounds(pattern: re.Pattern[str], read: Callable[[str], float], option: str) -> Bounds | None:
    """The ends of a range, or None where the option is not written as one."""
    if not (found := pattern.fullmatch(option)):
        return None
    low, high, only = found.groups()
    if only:
        return (read(only),) * 2
    bounds = read(low) if low else -np.inf, read(high) if high else np.inf
    if bounds[0] > bounds[1]:
        raise OutfitterError(f"The range {option!r} is reversed. Put its low end first: {high}..{low}")
    return bounds


def _day(text: str) -> float:
    with suppress(ValueError):
        return day_number(date.fromisoformat(text))
    raise OutfitterError(f"The date {text!r} is not in the calendar. Dates are written YYYY-MM-DD.")


_number_bounds = partial(_bounds, NUMBER_RANGE, float)
_date_bounds = partial(_bounds, DATE_RANGE, _day)


def _unexpected(name: str, expected: str, option: str) -> OutfitterError:
    return OutfitterError(f"A filter on {name} is {expected}, not {option[:60]!r}")
