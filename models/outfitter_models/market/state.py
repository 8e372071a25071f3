"""What is selling on the morning of a day, worked out from earlier days only."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, Neighbours, best, offsets_of
from outfitter_models.data.catalogue import UNDATED, Catalogue
from outfitter_models.data.history import Customers, Histories
from outfitter_models.market.attention import LAST_SEEN, PEOPLE_7, PEOPLE_28, count_people
from outfitter_models.market.sales import Sales, borrowed, level_shares, sales_features
from outfitter_models.market.tallies import BASKETS_2, DAYS_7, DAYS_180, NEVER, sum_sales
from outfitter_models.sequence.index import ScanIndex
from outfitter_models.sequence.model import Sequence

SELLING = 1500
SEGMENT_BEST = 100
NEW_FOR_DAYS = 28
FADE_HALF_LIFE = 28


class Market(NamedTuple):
    now: int
    features: Array  # (articles, SALES_FEATURES and then any of the shop's own)
    freshness: Array  # 1 for an article that sells or is new, falling to 0 for old stock.
    by_sales: Array  # Every article, best seller first.
    selling: Array  # The head of `by_sales`, and new arrivals.
    selling_look: Array
    segment_lift: Array  # (segments, articles)
    segment_best: Array  # (segments, SEGMENT_BEST), padded with -1
    colourway_offsets: Array  # By product, into `colourways`.
    colourways: Array  # Best seller first within each product.
    level_share: Array  # Each attribute level's share of sales.
    links: Array  # (the sources' LINK_TABLES, articles, LINKS), padded with -1
    link_scores: Array
    sequence: Sequence
    sequence_index: ScanIndex


class LinkInputs(NamedTuple):
    """What a source can work out its link table from. `histories` may run past `now`, and it must not read those."""

    histories: Histories
    catalogue: Catalogue
    now: int
    lead: Array  # For each article, its product's best-selling colour.
    look_alikes: Neighbours
    complements: Neighbours


# Gives LINKS neighbours for each article.
LinkFinder = Callable[[LinkInputs], Neighbours]


def market_on(
    everyone: Customers,
    catalogue: Catalogue,
    now: int,
    look_alikes: Neighbours,
    complements: Callable[[Array, Array], Neighbours],
    link_finders: Iterable[LinkFinder],
    sequence: Sequence | None = None,
) -> Market:
    """`complements` is given the articles that are selling, and each article's days since its last sale."""
    # Browsing would count towards the size of a basket.
    totals, first, last, by_segment = sum_sales(everyone.histories.sales(), everyone.segment, catalogue.product, now)
    people, sequence = count_people(everyone.histories, catalogue.size, now), sequence or Sequence.none(catalogue.size)
    is_new = (last == NEVER) & (catalogue.launched >= now - NEW_FOR_DAYS) & (catalogue.launched <= now)
    totals[is_new] = borrowed(totals, Neighbours(*(part[is_new] for part in look_alikes)))
    first[is_new], last[is_new] = now - catalogue.launched[is_new], 1
    features = sales_features(Sales(totals, first, last, people, catalogue, look_alikes))

    demand = totals[:, DAYS_7] + 2 * totals[:, BASKETS_2] + 1e-3 * totals[:, DAYS_180]
    # Views order what has not sold.
    demand += 1e-9 * people[:, PEOPLE_7] * (totals[:, DAYS_180] == 0)
    by_sales = np.argsort(-demand, kind="stable").astype(np.int32)
    selling = np.union1d(by_sales[: min(SELLING, np.count_nonzero(demand))], by_sales[is_new[by_sales]][:SELLING])
    colourway_offsets, colourways = colourway_index(catalogue.product, by_sales)
    lead = colourways[colourway_offsets[catalogue.product]]
    known = LinkInputs(everyone.histories, catalogue, now, lead, look_alikes, complements(selling, last))
    tables = [find(known) for find in link_finders]

    expected = by_segment.sum(axis=0) * by_segment.sum(axis=1, keepdims=True) / max(by_segment.sum(), 1e-9)
    return Market(
        now=now,
        features=features,
        freshness=_freshness(people[:, LAST_SEEN] if (last == NEVER).all() else last, catalogue.launched, now),
        by_sales=by_sales,
        selling=selling.astype(np.int32),
        selling_look=catalogue.look[selling],
        segment_lift=np.log((by_segment + 1) / (expected + 1)).astype(np.float32),
        segment_best=np.stack([_best_sellers(sales) for sales in by_segment]),
        colourway_offsets=colourway_offsets,
        colourways=colourways,
        level_share=level_shares(totals[:, DAYS_180], catalogue.attributes).astype(np.float32),
        links=np.stack([table.article for table in tables]),
        link_scores=np.stack([table.score for table in tables]),
        sequence=sequence,
        sequence_index=ScanIndex.of(sequence, people[:, PEOPLE_28], is_new),
    )


def colourway_index(product: Array, by_sales: Array) -> tuple[Array, Array]:
    """A market's `colourway_offsets` and `colourways`."""
    offsets = offsets_of(np.bincount(product, minlength=len(product)))
    return offsets, by_sales[np.argsort(product[by_sales], kind="stable")]


def _best_sellers(sales: Array) -> Array:
    rows = best(np.where(sales > 0, sales, -np.inf), SEGMENT_BEST)
    return np.pad(rows, (0, SEGMENT_BEST - len(rows)), constant_values=-1)


def _freshness(days_unsold: Array, launched: Array, now: int) -> Array:
    if (days_unsold == NEVER).all():
        return np.ones(len(days_unsold), np.float32)
    idle = np.where(launched == UNDATED, days_unsold, np.minimum(days_unsold, np.abs(now - launched)))
    return np.asarray(np.exp2(-np.maximum(idle - 7, 0) / FADE_HALF_LIFE), np.float32)
