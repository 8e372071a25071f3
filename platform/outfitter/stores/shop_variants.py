"""The variants in the shop's latest files. They are found by a hash of their id, so a million take little memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.shop.clean import VARIANTS_SCHEMA
from outfitter.stores.packing import Keys, article_keys
from outfitter_models.arrays import Array


def with_keys(variants: pl.DataFrame) -> pl.DataFrame:
    """Hashing takes a second for a million ids, so the build does it for every process that serves."""
    return variants.with_columns(key=pl.Series(article_keys(variants["variant_id"])))


class ShopVariants:
    """`article` is each one's row in the shop's articles, in order. `label` is the place of its size in `labels`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.count, self.article, self.stock = table.height, table["article"].to_numpy(), table["stock"].to_numpy()
        sizes = table["size"].fill_null("")
        self.labels: list[str] = sizes.unique().sort().to_list()
        self.label = sizes.cast(pl.Enum(self.labels)).to_physical().cast(pl.Int32).to_numpy()
        self.keys = Keys.of(table["key"].to_numpy())

    @classmethod
    def none(cls) -> "ShopVariants":
        return cls(with_keys(VARIANTS_SCHEMA.to_frame()))

    @classmethod
    def load(cls, tables: Path) -> "ShopVariants":
        if not (path := tables / "variants.parquet").exists():
            return cls.none()
        return cls(pl.read_parquet(path, columns=["article", "size", "stock", "key"], glob=False))

    def rows(self, ids: Sequence[str]) -> Array:
        """-1 for an id that is not a variant's."""
        return self.keys.find(article_keys(ids)) if self.count else np.full(len(ids), -1, np.int32)
