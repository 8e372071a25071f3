"""The catalogue in the shop's latest files. Its prices and availability hold whichever release answers."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outfitter.settings import Settings
from outfitter.shop.clean import saved_settings
from outfitter.stores.shop_variants import ShopVariants
from outfitter_models.arrays import Array

# The one field that a variant has to itself. The file gives a count, and an edit says whether any is left.
STOCK = "__stock"
# The journal's fields for correcting a label. The file's value is what it states, whatever a build inferred.
CORRECTIONS = {"__slot": "slot", "__audience": "audience"}
VECTORS = pl.Schema({"article_id": pl.String, "picture": pl.Binary, "text": pl.Binary})


class Arrival(NamedTuple):
    """An article that a release was built without. The vectors are float32, from the `encoders` named."""

    fields: dict[str, Any]
    encoders: str
    picture: bytes
    text: bytes
    decisions: Mapping[str, Any] = {}  # How its slot and audience were inferred, if it was added while serving.


class ShopCatalogue:
    """Here `available` says whether an article is offered at all. One that has only run out still is."""

    def __init__(
        self,
        articles: pl.DataFrame,
        variants: ShopVariants,
        settings: Settings,
        vectors: pl.DataFrame,
        decisions: pl.DataFrame,
    ) -> None:
        run_out = np.zeros(articles.height, bool)
        run_out[variants.article], run_out[variants.article[variants.stock > 0]] = True, False
        self.articles = articles.with_columns(pl.col("available") | pl.Series(run_out))
        self.variants, self.settings, self.vectors, self.decisions = variants, settings, vectors, decisions
        self.rows = {article_id: row for row, article_id in enumerate(articles["article_id"].to_list())}

    @classmethod
    def load(cls, shop_folder: Path) -> "ShopCatalogue":
        tables = shop_folder / "tables"
        articles = pl.read_parquet(tables / "articles.parquet", glob=False)
        if (features := tables / "article_features.parquet").exists():
            articles = articles.join(pl.read_parquet(features, glob=False), "article_id", "left", maintain_order="left")
        has_vectors = (path := tables / "vectors.parquet").exists()
        vectors = pl.read_parquet(path, glob=False) if has_vectors else pl.DataFrame(schema=VECTORS)
        # Format 1 inferred nothing.
        stated = articles.select("article_id", pl.col(*CORRECTIONS.values()).name.suffix("_stated"))
        decisions = pl.read_parquet(path, glob=False) if (path := tables / "decisions.parquet").exists() else stated
        return cls(articles, ShopVariants.load(tables), saved_settings(tables), vectors, decisions)

    def values(self, field: str, article_ids: Sequence[str]) -> list[Any]:
        """What the file says. Of an article or field that it lacks, it says nothing, or "available"."""
        if field == STOCK:
            return [
                self.variants.stock.item(row) if row >= 0 else None for row in self.variants.rows(article_ids).tolist()
            ]
        table, field = (
            (self.decisions, f"{CORRECTIONS[field]}_stated") if field in CORRECTIONS else (self.articles, field)
        )
        if field not in table:
            return [None] * len(article_ids)
        found = table[field].gather(pl.Series(list(map(self.rows.get, article_ids)), dtype=pl.UInt32)).to_list()
        return [value is not False for value in found] if field == "available" else found

    def arrivals_since(self, known: pl.Series) -> dict[str, Arrival]:
        """The articles that are not among those `known`."""
        new = self.articles.filter(~pl.col("article_id").is_in(known.implode()))
        vectors = new.select("article_id").join(self.vectors, "article_id", "left", maintain_order="left")
        encoders = self.settings.encoders.fingerprint()
        return {
            article_id: Arrival(fields, encoders, picture or b"", text or b"")
            for fields, (article_id, picture, text) in zip(new.iter_rows(named=True), vectors.iter_rows(), strict=True)
        }


def save_decisions(tables: Path, decisions: pl.DataFrame) -> None:
    """What the files stated of each article's slot and audience, and how the build decided them."""
    decisions.write_parquet(tables / "decisions.parquet")


def save_features(tables: Path, features: pl.DataFrame) -> None:
    """The shop's own Feast features, which become attributes of its articles."""
    features.write_parquet(tables / "article_features.parquet")


def save_vectors(tables: Path, article_ids: pl.Series, pictures: Array, texts: Array, skip: Collection[str]) -> None:
    """The encoders' vectors, with which earlier releases can offer the articles that are new to them."""
    rows = [
        (article_id, pictures[row].astype("<f4").tobytes(), texts[row].astype("<f4").tobytes())
        for row, article_id in enumerate(article_ids.to_list())
        if article_id not in skip
    ]
    pl.DataFrame(rows, VECTORS, orient="row").write_parquet(tables / "vectors.parquet")
