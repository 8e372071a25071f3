"""Which variants are in stock, and so which articles can be had in which sizes."""

import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter.catalogue.release_view import ReleaseView
from outfitter.catalogue.sizes.chart import Fit, SizeChart
from outfitter.catalogue.sizes.spellings import size_of
from outfitter_models.arrays import Array, compiled
from outfitter_models.data.history import PURCHASE, RETURN

CACHED_SIZES = 64


class Variants(NamedTuple):
    """Article `a` has the variants `first[a]:end[a]`. Each has its `entry` in the size chart."""

    first: Array
    end: Array
    entry: Array
    in_stock: Array


class InSize(NamedTuple):
    """Masks of the articles that a size says nothing about, and of those in stock in it."""

    fit: Fit
    unconcerned: Array
    stocked: Array


class Stock:
    """Changed in place, so that an update costs in proportion to itself however many variants there are."""

    def __init__(self, view: ReleaseView, in_stock: Array) -> None:
        self.view, self.chart = view, SizeChart(view.variants, view.variant_articles, view.catalogue)
        self.has_sizes = any(self.chart.labels)
        articles, self.every_row = view.variant_articles, np.arange(view.catalogue.size, dtype=np.int32)
        first, starts = np.zeros(view.catalogue.size, np.int64), np.flatnonzero(np.diff(articles, prepend=-1))
        first[articles[starts]] = starts
        self.variants = Variants(first, first + np.bincount(articles, minlength=len(first)), self.chart.entry, in_stock)
        self._any_size = np.ones(len(self.chart.sizes), bool)
        self._cached, self._lock = OrderedDict[str, InSize](), threading.Lock()

    def update(self, variants: Array, in_stock: Array) -> Array:
        """Returns the variants' articles."""
        articles = self.view.variant_articles[variants]
        with self._lock:
            self.variants.in_stock[variants] = in_stock
            for size in self._cached.values():
                if len(rows := articles[size.fit.suits[self.chart.entry[variants]]]):
                    size.stocked[rows] = _has(self.variants, rows, size.fit.suits, True)
        return np.asarray(articles)

    def is_left(self, rows: Array) -> Array:
        """Whether any of each article's variants is in stock. One that has none cannot run out."""
        unsized: Array = self.variants.first[rows] == self.variants.end[rows]
        return unsized if unsized.all() else unsized | _has(self.variants, rows.astype(np.int32), self._any_size, True)

    def sizes_left(self, row: int) -> list[str] | None:
        """Smallest first, as the shop writes them. None for an article without sizes."""
        span, chart = slice(self.variants.first[row], self.variants.end[row]), self.chart
        if not any(chart.labels[entry] for entry in chart.entry[span]):
            return None
        left = sorted(set(chart.entry[span][self.variants.in_stock[span]].tolist()), key=chart.sizes.__getitem__)
        return [chart.labels[entry] for entry in left if chart.labels[entry]]

    def in_sizes(self, allowed: Array, labels: Sequence[str]) -> Array:
        """Those `allowed` that are in stock in one of the sizes, or that none of them says anything about."""
        if not self.has_sizes or not (sizes := [self._in_size(label) for label in labels if label.strip()]):
            return allowed
        kept = sizes[0].unconcerned.copy()
        for size in sizes[1:]:
            kept &= size.unconcerned
        for size in sizes:
            kept |= size.stocked
        kept &= allowed
        return kept

    def usual_fit(self, history: bytes, asked: Sequence[str] = ()) -> Fit | None:
        """A customer's usual sizes, from their packed history, for the garments that no `asked` size is about."""
        if not self.has_sizes or not history or not (fit := self.chart.usual_fit(self._kept(history))):
            return None
        for label in filter(str.strip, asked):
            fit.concerns[self._in_size(label).fit.concerns] = False
        return fit

    def is_sold_out(self, rows: Array, fit: Fit) -> Array:
        """Whether each article is sized like those of `fit`, and cannot be had in them."""
        rows = rows.astype(np.int32)
        return np.asarray(_has(self.variants, rows, fit.concerns, False) & ~_has(self.variants, rows, fit.suits, True))

    def _kept(self, history: bytes) -> Counter[int]:
        """How many of each of the chart's entries were bought and not returned."""
        by_article, sized_returns = defaultdict[int, Counter[int]](Counter), Counter[int]()
        for article, variant, kind, quantity in self.view.unpacker.by_variant(history):
            if variant >= 0 and kind in (PURCHASE, RETURN):
                by_article[article][self.chart.entry.item(variant)] += quantity if kind == PURCHASE else -quantity
                sized_returns[article] += quantity * (kind == RETURN)
            # A return that names no size could be of any, unless an event has said which.
            elif kind == RETURN and quantity > sized_returns[article]:
                by_article.pop(article, None)
        kept = Counter[int]()
        for counts in by_article.values():
            for entry, count in counts.items():
                if count > 0:
                    kept[entry] += count
        return kept

    def _in_size(self, label: str) -> InSize:
        name = size_of(label).name
        with self._lock:
            if name not in self._cached:
                fit, variants, rows = self.chart.fit_of(label), self.variants, self.every_row
                self._cached[name] = InSize(
                    fit, ~_has(variants, rows, fit.concerns, False), _has(variants, rows, fit.suits, True)
                )
                if len(self._cached) > CACHED_SIZES:
                    self._cached.popitem(last=False)
            self._cached.move_to_end(name)
            return self._cached[name]


@compiled
def _has(variants: Variants, rows: Array, entries: Array, in_stock: bool) -> Array:
    """Whether each article has a variant in one of the chart's `entries` and, if that is asked, `in_stock`."""
    found = np.zeros(len(rows), np.bool_)
    for i, row in enumerate(rows):
        for variant in range(variants.first[row], variants.end[row]):
            found[i] |= entries[variants.entry[variant]] and (variants.in_stock[variant] or not in_stock)
    return found
