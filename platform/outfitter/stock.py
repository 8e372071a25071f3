"""The catalogue as it stands: a release with the journal's edits, in memory."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl
from scipy import sparse

from outfitter.arrays_of import catalogue_of, products_of
from outfitter.edits import edited, read_edits
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.filters import Matcher
from outfitter.home import Home
from outfitter.model import Moment
from outfitter.packing import Unpacker
from outfitter.release import Release
from outfitter_models.arrays import Array
from outfitter_models.arrivals import with_arrivals
from outfitter_models.complements import Complements
from outfitter_models.pictures import COLOUR_WIDTH
from outfitter_models.sales import PRICE

RELEASES_IN_MEMORY = 3


class Range:
    """Which articles there are and what the models make of them. It outlives edits of price or availability."""

    def __init__(self, release: Release, articles: pl.DataFrame, vectors: list[str]) -> None:
        self.release, self.vectors = release, vectors
        self.added = articles.slice(release.articles.height).drop("available")
        self.ids: list[str] = articles["article_id"].to_list()
        self.rows = {article_id: row for row, article_id in enumerate(self.ids)}
        self.unpacker = Unpacker(self.ids)
        self.moment = _extended(release, articles, vectors) if vectors else release.moment
        self.catalogue, self.market = self.moment.catalogue, self.moment.market
        self.personal = release.model.personal(self.moment)
        self.prepared = release.prepared
        if self.prepared and vectors:
            self.prepared = self.prepared.after_arrivals(self.catalogue, release.articles.height)
        self.shortlists: OrderedDict[Any, Any] = OrderedDict()

    @cached_property
    def complements(self) -> Complements | None:
        return self.release.model.complements(self.moment)

    def row(self, article_id: str) -> int:
        if article_id not in self.rows:
            raise NotFoundError(f"There is no article {article_id[:60]!r} in the catalogue")
        return self.rows[article_id]


@dataclass(frozen=True)
class Stock:
    range: Range
    articles: pl.DataFrame
    available: Array
    matcher: Matcher

    @classmethod
    def of(cls, release: Release, edits: pl.DataFrame, before: "Stock | None" = None) -> "Stock":
        articles, vectors = edited(release.articles, edits)
        added = articles.slice(release.articles.height).drop("available")
        unchanged = before and before.range.vectors == vectors and (not vectors or before.range.added.equals(added))
        known = before.range if before and unchanged else Range(release, articles, vectors)
        # Where the catalogue names no price, filters go by what the article last sold for.
        prices = known.market.features[:, PRICE]
        sold_for = pl.Series(np.where(prices != 0, np.exp(prices), np.nan), dtype=pl.Float32, nan_to_null=True)
        articles = articles.with_columns(pl.col("price").fill_null(sold_for.round_sig_figs(4)))
        return cls(known, articles, articles["available"].to_numpy(writable=True), Matcher(articles))

    @property
    def release(self) -> Release:
        return self.range.release

    @cached_property
    def labels(self) -> list[str]:
        """What a reason calls each article."""
        kind = pl.col("product_type_name").str.to_lowercase() if "product_type_name" in self.articles.columns else None
        names = pl.coalesce(kind, "prod_name", "slot", pl.lit("article ") + pl.col("article_id"))
        return self.articles.select(names).to_series().to_list()


class Stocks:
    """Gives the current stock of a home, noticing promotions and edits by the files that they replace."""

    def __init__(self, home: Home) -> None:
        self.home, self.lock = home, threading.Lock()
        self.loaded: OrderedDict[str, tuple[object, Stock]] = OrderedDict()
        self.pointer: tuple[object, str] = (None, "")

    def live_name(self) -> str:
        version = _version(self.home.live_pointer)
        if version is None or version != self.pointer[0]:
            self.pointer = version, self.home.live()
        return self.pointer[1]

    def get(self, name: str | None = None) -> Stock:
        """The live release's stock, or that of a release named. Whether that may be served is for the caller to say."""
        name, version = name or self.live_name(), _version(self.home.edits)
        if (found := self.loaded.get(name)) and found[0] == version:
            return found[1]
        with self.lock:
            if not (found := self.loaded.get(name)) or found[0] != version:
                release = found[1].release if found else Release.load(self.home, name)
                found = self.loaded[name] = version, Stock.of(release, read_edits(self.home), found and found[1])
                for old in [old for old in self.loaded if old not in (name, self.pointer[1])][: 2 - RELEASES_IN_MEMORY]:
                    del self.loaded[old]
            return found[1]

    def servable(self, name: str | None) -> Stock:
        if name and name != self.live_name() and name not in self.home.servable():
            self.home.release_folder(name)
            raise OutfitterError(
                f"Release {name} is not servable. An operator can run `outfitter promote {name} --servable`."
            )
        return self.get(name)


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def _extended(release: Release, articles: pl.DataFrame, vectors: list[str]) -> Moment:
    model, known = release.model, release.articles.height
    encoded = [orjson.loads(text) for text in vectors]

    def matrix(part: str, width: int) -> Array:
        """Vectors from other encoders than this release's would mean nothing to it."""
        usable: Iterator[list[float]] = (
            row[part] if row["encoders"] == model.settings.encoders.fingerprint() else [] for row in encoded
        )
        return np.array([values if len(values) == width else [0] * width for values in usable], np.float32)

    pictures = matrix("picture", len(model.space.picture.mean) + COLOUR_WIDTH)
    arrivals = catalogue_of(
        articles.slice(known), pictures, matrix("text", len(model.space.text.mean)), model.vocabulary, model.space
    )
    arrivals = arrivals._replace(product=products_of(articles)[known:])
    catalogue, market = with_arrivals(release.moment.catalogue, release.moment.market, arrivals)
    old = release.moment.pairings
    starts = np.pad(old.indptr, (0, len(vectors)), "edge")
    return Moment(catalogue, market, sparse.csr_array((old.data, old.indices, starts), (catalogue.size,) * 2))
