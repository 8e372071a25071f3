"""The catalogue as it stands, in memory: a release, the shop's latest files, and the journal's edits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from outfitter.catalogue.filters import Matcher
from outfitter.catalogue.release_view import ReleaseView
from outfitter.catalogue.stock import Stock
from outfitter.names import NONE
from outfitter.releases.release import Release
from outfitter.stores.journal.edits import ADDED, AS_ADDED, arrival_of, by_field, standing
from outfitter.stores.journal.interface import Edit
from outfitter.stores.shop_catalogue import CORRECTIONS, STOCK, ShopCatalogue
from outfitter_models.arrays import Array
from outfitter_models.market.sales import PRICE

# A release's lists are made by these, so its replies must agree with them.
FROM_RELEASE = ("article_id", "product_code", "slot", "audience")
LABEL_COLUMNS = {"product_type_name", "prod_name", "slot"}


@dataclass(frozen=True)
class LiveCatalogue:
    """An edit makes another, which shares all but the columns that it touches. Only `stock` changes in place.

    `articles` and `unedited` have a row for each of the view's articles. `labels` is what a reason calls each.
    An article is `available` while it is `offered` and has not run out.
    """

    view: ReleaseView
    shop: ShopCatalogue
    unedited: pl.DataFrame
    articles: pl.DataFrame
    stock: Stock
    offered: Array
    available: Array
    matcher: Matcher
    labels: list[str]

    @classmethod
    def of(cls, release: Release, shop: ShopCatalogue) -> "LiveCatalogue":
        view = ReleaseView(release, shop.arrivals_since(release.articles["article_id"]), shop)
        unedited = _unedited(view, shop)
        return cls._indexed(Stock(view, shop.variants.stock > 0), shop, unedited, unedited)

    @classmethod
    def _indexed(
        cls, stock: Stock, shop: ShopCatalogue, unedited: pl.DataFrame, articles: pl.DataFrame
    ) -> "LiveCatalogue":
        """The `available` of `articles` says which are offered."""
        view, offered = stock.view, articles["available"].to_numpy(writable=True)
        available = offered & stock.is_left(stock.every_row)
        articles = articles.with_columns(_priced(articles["price"], view, slice(None)), available=available)
        matcher = Matcher(articles, shop.settings.date_format)
        return cls(view, shop, unedited, articles, stock, offered, available, matcher, _labels(articles))

    @property
    def release(self) -> Release:
        return self.view.release

    def with_edits(self, edits: Iterable[Edit]) -> "LiveCatalogue":
        fields = by_field(edits)
        grown = self._with_added(fields.pop(ADDED, []), fields.pop(AS_ADDED, []))
        corrections = {name: fields.pop(name) for name in CORRECTIONS if name in fields}
        offered, available = grown._availability(fields.pop("available", []), fields.pop(STOCK, []))
        columns = [grown._edited(field, changes) for field, changes in fields.items()]
        columns += [] if available is grown.available else [pl.Series("available", available)]
        articles = grown.articles.clone()
        for column in columns:
            if column.name in articles:
                articles.replace_column(articles.get_column_index(column.name), column)
            else:
                articles.insert_column(articles.width, column)
        labels = _labels(articles) if LABEL_COLUMNS & fields.keys() else grown.labels
        matcher = grown.matcher.with_changes(articles, [column.name for column in columns])
        edited = replace(grown, articles=articles, offered=offered, available=available, matcher=matcher, labels=labels)
        return edited._with_corrections(corrections) if corrections else edited

    def _with_corrections(self, edits: Mapping[str, Sequence[Edit]]) -> "LiveCatalogue":
        view, articles = self.view, self.articles.with_columns(available=self.offered)
        corrections = {field: dict(view.corrections.get(field, {})) for field in CORRECTIONS.values()}
        for name, listed in edits.items():
            field, values = CORRECTIONS[name], {}
            for edit, stands in zip(listed, standing(self.shop, name, listed), strict=True):
                if (row := view.rows.get(edit.article_id)) is None:
                    continue
                if stands:
                    corrections[field][edit.article_id] = edit.value
                    values[row] = None if edit.value == NONE else edit.value
                elif corrections[field].pop(edit.article_id, None):
                    arrival = view.arrivals.get(edit.article_id)
                    values[row] = arrival.fields.get(field) if arrival else self.unedited[field][row]
            if values:
                column = (
                    articles[field].clone().scatter(list(values), pl.Series(list(values.values()), dtype=pl.String))
                )
                articles = articles.with_columns(column)
        if (corrections := {field: values for field, values in corrections.items() if values}) == view.corrections:
            return self
        view = ReleaseView(self.release, view.arrivals, self.shop, corrections)
        return self._indexed(Stock(view, self.stock.variants.in_stock.copy()), self.shop, self.unedited, articles)

    def _availability(self, of_articles: Sequence[Edit], of_variants: Sequence[Edit]) -> tuple[Array, Array]:
        """`offered` and `available` after these edits. Each is copied only if it changes."""
        offered, available, rows = self.offered, self.available, self._restock(of_variants)
        if of_articles:
            edited, values = self._values("available", of_articles)
            offered, rows = offered.copy(), np.concatenate([rows, edited])
            offered[edited] = values
        if (available[rows] != (now := offered[rows] & self.stock.is_left(rows))).any():
            available = available.copy()
            available[rows] = now
        return offered, available

    def _restock(self, edits: Sequence[Edit]) -> Array:
        """Returns the rows of the variants' articles."""
        variants = self.shop.variants.rows([edit.article_id for edit in edits])
        listed = variants >= 0
        edits, variants = list(compress(edits, listed)), variants[listed]
        edited = [bool(edit.value) for edit in edits]
        in_stock = np.where(standing(self.shop, STOCK, edits), edited, self.shop.variants.stock[variants] > 0)
        return self.stock.update(variants, in_stock)

    def _with_added(self, places: Sequence[Edit], added: Sequence[Edit]) -> "LiveCatalogue":
        view, built = self.view, self.release.articles.height
        arrivals = {
            edit.article_id: arrival_of(edit)
            for edit, stands in zip(added, standing(self.shop, AS_ADDED, added), strict=True)
            if stands and view.rows.get(edit.article_id, built) >= built
        }
        if not arrivals:
            return self
        new = {edit.article_id: arrivals[edit.article_id] for edit in places if edit.article_id in arrivals}
        view = ReleaseView(self.release, view.arrivals | new | arrivals, self.shop, view.corrections)
        rows = pl.DataFrame({"article_id": pl.Series(view.ids[len(self.view.ids) :], dtype=pl.String)})
        rows = rows.with_columns(available=False)
        tables = (self.unedited, self.articles.with_columns(available=self.offered))
        unedited, articles = (pl.concat([table, rows], how="diagonal", rechunk=True) for table in tables)
        return self._indexed(Stock(view, self.stock.variants.in_stock.copy()), self.shop, unedited, articles)

    def _edited(self, field: str, edits: Sequence[Edit]) -> pl.Series:
        rows, found = self._values(field, edits)
        blank = field not in self.articles
        column = pl.repeat(None, self.articles.height, dtype=pl.String, eager=True) if blank else self.articles[field]
        values = pl.Series(found, dtype=column.dtype)
        values = _priced(values, self.view, rows) if field == "price" else values
        return column.clone().scatter(rows, values).alias(field)

    def _values(self, field: str, edits: Sequence[Edit]) -> tuple[Array, list[Any]]:
        """The edited rows, and each one's value: the edit's if that stands, or else the file's."""
        edits = [edit for edit in edits if edit.article_id in self.view.rows]
        rows = np.array([self.view.rows[edit.article_id] for edit in edits], np.uint32)
        unedited = self.unedited[field].gather(rows).to_list() if field in self.unedited else [None] * len(rows)
        choices = zip(edits, standing(self.shop, field, edits), unedited, strict=True)
        return rows, [edit.value if stands else value for edit, stands, value in choices]


def _unedited(view: ReleaseView, shop: ShopCatalogue) -> pl.DataFrame:
    """The file's values. An article that it no longer lists keeps the release's, and is unavailable."""
    built = view.release.articles
    gone = built.filter(~pl.col("article_id").is_in(shop.articles["article_id"].implode())).with_columns(
        available=False
    )
    values = pl.concat([shop.articles, gone], how="diagonal")
    values = pl.DataFrame({"article_id": view.ids}).join(values, "article_id", "left", maintain_order="left")
    own = [name for name in built.columns if name in FROM_RELEASE or name not in shop.articles]
    return values.with_columns(pl.concat([built.select(own), values.select(own).slice(built.height)])).rechunk()


def _priced(prices: pl.Series, view: ReleaseView, rows: Array | slice) -> pl.Series:
    """Where the catalogue names no price, filters go by what the article last sold for."""
    if not prices.has_nulls():
        return prices
    logged = view.market.features[rows, PRICE]
    sold_for = pl.Series(np.where(logged != 0, np.exp(logged), np.nan), dtype=pl.Float32, nan_to_null=True)
    return prices.fill_null(sold_for.round_sig_figs(4))


def _labels(articles: pl.DataFrame) -> list[str]:
    kind = pl.col("product_type_name").str.to_lowercase() if "product_type_name" in articles else None
    names = pl.coalesce(kind, "prod_name", "slot", pl.lit("article ") + pl.col("article_id"))
    return articles.select(names).to_series().to_list()
