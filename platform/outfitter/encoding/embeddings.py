"""What the encoders see in a shop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from outfitter.encoding.cache import digest
from outfitter.encoding.jobs import (
    RESULTS,
    Task,
    file_keys,
    fill_caches,
    photo_task,
    picture_task,
    text_task,
    vectors_of,
)
from outfitter.runtime.workers import Workers
from outfitter.shop import Shop
from outfitter_models.arrays import Array


class Worn(NamedTuple):
    """The garments found in the shop's photos."""

    photo: Array
    slot: Array
    pictures: Array


@dataclass(frozen=True)
class Embeddings:
    """`pictures` and `texts` have a row for each of the shop's articles, zero where it has none."""

    pictures: Array
    texts: Array
    worn: Worn
    unreadable: dict[str, str]

    def of_rows(self, rows: Array) -> "Embeddings":
        return replace(self, pictures=self.pictures[rows], texts=self.texts[rows])


def descriptions(articles: pl.DataFrame) -> pl.Series:
    return articles.select(pl.coalesce("detail_desc", "prod_name")).to_series()


def embed(shop: Shop, workers: Workers, also: Sequence[Task] = ()) -> Embeddings:
    """The same job fills the caches of the tasks in `also`."""
    encoders = shop.settings.encoders
    images, texts = shop.articles["image"].to_list(), descriptions(shop.articles).to_list()
    text_keys = pl.Series([text and digest(text.encode()) for text in texts], dtype=pl.String)
    picture_keys, photo_keys = file_keys(images), file_keys(shop.photos)
    tasks = (
        picture_task(encoders, _by_key(picture_keys, images)),
        photo_task(encoders, _by_key(photo_keys, shop.photos)),
        text_task(encoders, _by_key(text_keys, texts)),
    )
    fill_caches([*tasks, *also], workers)
    pictures, photos, words = map(_results, tasks, (picture_keys, photo_keys, text_keys))

    worn = photos.with_row_index("photo").filter(pl.col("slots").list.len() > 0, pl.col("key").is_first_distinct())
    garments = worn.select("photo", "slots").explode("slots")
    cut_outs = worn["vector"].explode().to_numpy().reshape(garments.height, -1) if worn.height else np.zeros((0, 0))
    return Embeddings(
        vectors_of(pictures),
        vectors_of(words),
        Worn(garments["photo"].to_numpy(), garments["slots"].to_numpy(), cut_outs),
        _unreadable(images, pictures) | _unreadable(shop.photos, photos),
    )


def _by_key(keys: pl.Series, inputs: list[str]) -> dict[str, str]:
    return {key: value for key, value in zip(keys, inputs, strict=True) if key}


def _results(task: Task, keys: pl.Series) -> pl.DataFrame:
    return task.cache.get(keys) if task.inputs else pl.DataFrame(schema=RESULTS).clear(len(keys)).with_columns(key=keys)


def _unreadable(paths: list[str], results: pl.DataFrame) -> dict[str, str]:
    rows = zip(paths, results["key"], results["problem"], strict=True)
    return {path: problem or "no such file" for path, key, problem in rows if path and (problem or not key)}
