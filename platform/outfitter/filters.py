"""Filters and boosts: `attribute:value`, where a value is text, `a|b`, or a range `10..30`, and `-` negates."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import polars as pl

from outfitter.errors import OutfitterError
from outfitter.shop.table import attribute_name
from outfitter.shop.values import attribute_numbers
from outfitter_models.arrays import Array

NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?"
RANGE = re.compile(rf"({NUMBER})?\.\.({NUMBER})?", re.ASCII)
MAX_BOOST = 1000
HIDDEN = ("image",)


class Matcher:
    """Masks over one article table. They are shared between requests, so they are read-only."""

    def __init__(self, articles: pl.DataFrame) -> None:
        self.articles = articles
        self.mask = lru_cache(maxsize=256)(self._mask)
        self._lowered = lru_cache(maxsize=None)(lambda name: articles[name].cast(pl.String).str.to_lowercase())

    def passing(self, filters: Iterable[str]) -> Array:
        """Filters on different attributes must all hold; of several that name values of one, any may."""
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

    def _mask(self, text: str) -> Array:
        header, colon, value = text.partition(":")
        name = attribute_name(header)
        if not colon or name not in self.articles.columns or name in HIDDEN:
            known = ", ".join(column for column in self.articles.columns if column not in HIDDEN)
            raise OutfitterError(f"A filter is attribute:value, not {text[:60]!r}. The attributes are {known}.")
        matches = self._lowered(name).is_in([value.lower(), *value.lower().split("|")])
        for option in value.split("|"):
            # A single price is a range too, so that 20 matches 20.0.
            if bounds := RANGE.fullmatch(f"{option}..{option}" if name == "price" and ".." not in option else option):
                low, high = (
                    np.float32(bound or end) for bound, end in zip(bounds.groups(), ("-inf", "inf"), strict=True)
                )
                numbers = attribute_numbers(self.articles[name]).cast(pl.Float32)
                matches = matches | numbers.is_between(float(low), float(high))
            elif name == "price":
                raise OutfitterError(f"A price filter is a number or a range such as price:10..30, not {text[:60]!r}")
        return np.asarray(matches.fill_null(False))
