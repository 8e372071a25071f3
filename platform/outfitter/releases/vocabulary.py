"""Turning a shop's own words into the numbers that models take, the same way at build and at serving."""

import re
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from outfitter.shop import Shop
from outfitter.shop.clean import ARTICLE_COLUMNS, CUSTOMER_COLUMNS
from outfitter.shop.values import DECIMAL_COMMA, NOT_A_VALUE, attribute_numbers
from outfitter_models.arrays import Array

MAX_ATTRIBUTES = 12
MAX_TRAITS = 8
MAX_TRAIT_LEVELS = 40
BANDS = 8
SEGMENT_SALES = 500_000
IDENTIFYING = re.compile(r"phone|postcode|itude|(^|[^a-z])(mobile|tel|fax|id|zip|postal|lat|lon|lng)($|[^a-z])")


class Trait(BaseModel):
    """A customer attribute. A number has `edges` between its bands; a category has `levels`, commonest first."""

    name: str
    edges: list[float] = []
    levels: list[str] = []

    def encode(self, text: str | None) -> tuple[float, int]:
        """The value that the ranker reads and the segment that it falls in. Both are zero when unknown."""
        if self.levels:
            number = self.levels.index(text) + 1 if text in self.levels else 0
            return number, number
        try:
            value = float(re.sub(DECIMAL_COMMA, r"\1.\2", text or "nan"))
        except ValueError:
            return 0, 0
        return (value, 1 + sum(value > edge for edge in self.edges)) if abs(value) < 1e30 else (0, 0)

    def encode_all(self, texts: pl.Series) -> tuple[Array, Array]:
        distinct = texts.drop_nulls().unique()
        codes = np.array([self.encode(None), *map(self.encode, distinct)])
        rows = codes[texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy() + 1]
        return rows[:, 0].astype(np.float32), rows[:, 1].astype(np.int32)


class Vocabulary(BaseModel):
    """`levels` lists each article attribute's values. The first of `traits` divides customers into segments."""

    levels: dict[str, list[str]]
    traits: list[Trait]

    @classmethod
    def of(cls, shop: Shop) -> "Vocabulary":
        levels = _attribute_levels(_with_range(shop.articles).drop(ARTICLE_COLUMNS))
        traits = [trait for column in shop.customers.drop(CUSTOMER_COLUMNS) if (trait := _trait(column))]
        traits.sort(key=lambda trait: -_telling(trait, shop))
        return cls(levels=levels, traits=traits[:MAX_TRAITS])

    def attributes(self, articles: pl.DataFrame) -> Array:
        """(articles, attributes) of level numbers that are unique across attributes; 0 is missing or unheard of."""
        codes, first = np.zeros((articles.height, len(self.levels)), np.int32), 1
        articles = _with_range(articles)
        for column, (name, levels) in enumerate(self.levels.items()):
            if name in articles.columns:
                numbers = articles[name].cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32) + first
                codes[:, column] = numbers.fill_null(0).to_numpy()
            first += len(levels)
        return codes

    def all_traits(self, customers: pl.DataFrame) -> tuple[Array, Array]:
        """Every customer's traits and segment."""
        traits = np.zeros((customers.height, len(self.traits)), np.float32)
        segments = np.zeros(customers.height, np.int32)
        for column, trait in reversed(list(enumerate(self.traits))):
            if trait.name in customers.columns:
                traits[:, column], bands = trait.encode_all(customers[trait.name])
                segments = bands if column == 0 else segments
        return traits, segments

    def traits_of(self, attributes: dict[str, Any]) -> tuple[list[float], int]:
        encoded = [trait.encode(attributes.get(trait.name)) for trait in self.traits]
        return [value for value, _ in encoded], encoded[0][1] if encoded else 0


def _with_range(articles: pl.DataFrame) -> pl.DataFrame:
    """The first word of a name often names a range, whose pieces are bought together."""
    return articles.with_columns(name_first_word=pl.col("prod_name").str.to_lowercase().str.extract(r"(\w{3,})"))


def _attribute_levels(attributes: pl.DataFrame) -> dict[str, list[str]]:
    """Columns that group articles, finest first. Of a code and its name, only the name is kept."""
    sizes = {name: attributes[name].drop_nulls().n_unique() for name in attributes.columns}
    grouping = [name for name, size in sizes.items() if 1 < size <= max(attributes.height // 4, 12)]
    kept: list[str] = []
    for name in sorted(grouping, key=lambda name: (_is_numeric(attributes[name]), -sizes[name], name)):
        if not any(attributes.n_unique([name, other]) < 1.25 * min(sizes[name], sizes[other]) + 1 for other in kept):
            kept.append(name)
    return {name: attributes[name].drop_nulls().unique().sort().to_list() for name in kept[:MAX_ATTRIBUTES]}


def _is_numeric(texts: pl.Series) -> bool:
    given = texts.filter(~texts.str.to_lowercase().is_in(NOT_A_VALUE))
    return bool(len(given)) and not attribute_numbers(given).has_nulls()


def _trait(texts: pl.Series) -> Trait | None:
    """None for a column that says nothing or nearly names the customer, such as an address."""
    counts = texts.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    if counts.height > 2 and _is_numeric(texts):
        if IDENTIFYING.search(texts.name.lower()) or _is_long_number(texts, counts.height):
            return None
        values = attribute_numbers(texts).drop_nulls().drop_nans().to_numpy()
        return Trait(name=texts.name, edges=np.unique(np.quantile(values, np.arange(1, BANDS) / BANDS)).tolist())
    if 0 < counts.height <= min(MAX_TRAIT_LEVELS, texts.count() // 2):
        return Trait(name=texts.name, levels=counts["level"].to_list())
    return None


def _is_long_number(texts: pl.Series, distinct: int) -> bool:
    """Such as a phone or card number, whatever its column is called."""
    return 2 * texts.str.contains(r"^\+?\d{7,}$").sum() > texts.count() and 2 * distinct > texts.count()


def _telling(trait: Trait, shop: Shop) -> float:
    """How much more often than by chance two buyers of one article share a segment."""
    sales = shop.sales.filter(pl.col("customer") >= 0).head(SEGMENT_SALES).select("customer", "article").unique()
    segments = trait.encode_all(shop.customers[trait.name])[1]
    sales = sales.with_columns(segment=segments[sales["customer"].to_numpy()]).filter(pl.col("segment") > 0)

    def twos(*keys: str) -> float:
        sizes = sales.group_by(keys).len()["len"].to_numpy().astype(np.int64)
        return float((sizes * (sizes - 1)).sum())

    by_chance = twos("segment") / max(sales.height * (sales.height - 1), 1)
    return (twos("article", "segment") + 100 * by_chance) / max((twos("article") + 100) * by_chance, 1e-9)
