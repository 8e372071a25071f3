"""What an article's words say of its slot and audience, as points for each label."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from outfitter.labelling import audiences, phrases
from outfitter.labelling.phrases import Reading
from outfitter.names import AUDIENCES, NONE, SLOTS
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter_models.arrays import Array

# By source, (articles, labels) of points. They are added up like log-odds.
Evidence = dict[str, Array]

SLOT_LABELS = (*SLOTS, NONE)
SHAPES = [SLOTS.index(slot) for slot in ("top", "bottom", "dress")]
USES = [SLOTS.index(slot) for slot in ("swimwear", "underwear", "nightwear")]
CATEGORY_COLUMN = re.compile(r"categor|taxonomy|^(product|article|item|garment)_?(type|group|class)|^(sub_?)?type$")
AUDIENCE_COLUMN = re.compile(r"gender|^sex$|age_?group|department|division|section|collection")


def slot_evidence(articles: pl.DataFrame) -> Evidence:
    """A category outweighs a title, but not a title and a description together."""
    columns = _attributes(articles, CATEGORY_COLUMN)
    categories = sum(_points(articles, name, phrases.read_categories, SLOT_LABELS) for name in columns)
    categories += np.zeros((articles.height, len(SLOT_LABELS)), np.float32)
    title = _points(articles, "prod_name", phrases.read_title, SLOT_LABELS)
    description = _points(articles, "detail_desc", phrases.read_description, SLOT_LABELS)
    # A title's "top" does not contradict a description's "bikini top".
    title[(description[:, USES] == 1).any(axis=1) & title[:, SHAPES].any(axis=1)] = 0
    return {
        "category": 7 * categories / np.maximum(categories.max(axis=1, keepdims=True), 1),
        "title": 5 * title,
        "description": 4.5 * description,
        "tags": 1.5 * _points(articles, "tags", phrases.read_categories, SLOT_LABELS),
    }


def audience_evidence(articles: pl.DataFrame) -> Evidence:
    # Read as one text, because a gender of "female" with an age group of "kids" means children.
    columns = _attributes(articles, CATEGORY_COLUMN) + _attributes(articles, AUDIENCE_COLUMN)
    joined = pl.concat_str(pl.lit(""), *columns, separator=";", ignore_nulls=True)
    articles = articles.with_columns(category=joined)
    return {
        "category": 7 * _points(articles, "category", audiences.read_audience, AUDIENCES),
        "title": 6 * _points(articles, "prod_name", audiences.read_audience, AUDIENCES),
        "tags": 4 * _points(articles, "tags", audiences.read_audience, AUDIENCES),
        "description": 3 * _points(articles, "detail_desc", audiences.read_description, AUDIENCES),
    }


def cut_evidence(articles: pl.DataFrame) -> Array:
    return 5 * _points(articles, "prod_name", audiences.read_cut, AUDIENCES)


def _attributes(articles: pl.DataFrame, named: re.Pattern[str]) -> list[str]:
    return [name for name in articles.columns if name not in ARTICLE_COLUMNS and named.search(name.lower())]


def _points(articles: pl.DataFrame, column: str, read: Callable[[str], Reading], labels: Sequence[str]) -> Array:
    """Each distinct text is read once."""
    if column not in articles:
        return np.zeros((articles.height, len(labels)), np.float32)
    texts = articles[column].cast(pl.String).fill_null("")
    distinct = texts.unique()
    points = np.zeros((len(distinct), len(labels)), np.float32)
    for row, text in enumerate(distinct.to_list()):
        for label, weight in read(text).items():
            points[row, labels.index(label)] = weight
    return points.take(texts.cast(pl.Enum(distinct)).to_physical().to_numpy(), axis=0)
