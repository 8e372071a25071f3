"""Filters and boosts: `attribute:value`, where a value is text, `a|b`, or a range `10..30`, and `-` negates."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

import numpy as np
import polars as pl

from outfitter.catalogue.filter_columns import NUMBER, column_filter
from outfitter.errors import OutfitterError
from outfitter.shop.table import attribute_name
from outfitter_models.arrays import Array

MAX_BOOST = 1000
MASKS_PER_COLUMN = 32
HIDDEN = ("image",)


class Matcher:
    """Masks over one article table. They are shared between requests, so they are read-only."""

    def __init__(self, articles: pl.DataFrame, date_format: str | None = None) -> None:
        """`date_format` is the shop's, for attributes that hold dates."""
        self.articles, self.date_format = articles, date_format
        self._columns: dict[str, Callable[[str], Array]] = {}
        self._codes: dict[str, Array] = {}
        self._passing = lru_cache(MASKS_PER_COLUMN)(self._combined)

    def with_changes(self, articles: pl.DataFrame, changed: Collection[str]) -> "Matcher":
        """A matcher for the same rows, which keeps this one's indexes and masks of the columns not `changed`."""
        matcher = Matcher(articles, self.date_format)
        # A request on another thread may be adding a column, hence the copy.
        matcher._columns = {name: column for name, column in self._columns.copy().items() if name not in changed}
        matcher._codes = {name: codes for name, codes in self._codes.copy().items() if name not in changed}
        return matcher

    def passing(self, filters: Iterable[str]) -> Array:
        """Filters on different attributes must all hold; of several that name values of one, any may."""
        return self._passing(tuple(filters))

    def _combined(self, filters: Iterable[str]) -> Array:
        passing, wanted = np.ones(self.articles.height, bool), dict[str, Array]()
        for text in filters:
            if text.startswith("-"):
                passing &= ~self.mask(text[1:])
            else:
                name = attribute_name(text.partition(":")[0])
                wanted[name] = wanted.get(name, False) | self.mask(text)
        for mask in wanted.values():
            passing &= mask
        return passing

    def boosts(self, boosts: Iterable[str]) -> Array:
        """What to add to each article's log-odds. `colour:red^3` triples the odds of red articles."""
        added = np.zeros(self.articles.height, np.float32)
        for text in boosts:
            condition, _, factor = text.rpartition("^")
            if not re.fullmatch(NUMBER, factor, re.ASCII) or not 1 / MAX_BOOST <= float(factor) <= MAX_BOOST:
                raise OutfitterError(
                    f"A boost is attribute:value^factor, with a factor from {1 / MAX_BOOST} to {MAX_BOOST}"
                )
            added += np.float32(np.log(float(factor))) * self.passing([condition])
        return added

    def codes(self, name: str) -> Array:
        """A number for each article's exact value, or -1. A filter would also read lists, `|` and `..`."""
        if name not in self._codes:
            self._codes[name] = self.articles[name].rank("dense").cast(pl.Int32).fill_null(-1).to_numpy()
        return self._codes[name]

    def mask(self, text: str) -> Array:
        header, colon, value = text.partition(":")
        name = attribute_name(header)
        if not colon or name not in self.articles.columns or name in HIDDEN:
            known = ", ".join(column for column in self.articles.columns if column not in HIDDEN)
            raise OutfitterError(f"A filter is attribute:value, not {text[:60]!r}. The attributes are {known}.")
        if name not in self._columns:
            self._columns[name] = lru_cache(MASKS_PER_COLUMN)(column_filter(self.articles[name], self.date_format))
        return self._columns[name](value.lower())
