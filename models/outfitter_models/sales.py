"""The ranker's features of an article: how it, its product and its kind have been selling."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from outfitter_models import tallies as column
from outfitter_models.arrays import Array, Neighbours
from outfitter_models.catalogue import Catalogue

SALES_FEATURES = (
    *("sales_today", "sales_2d", "sales_7d", "sales_28d", "sales_180d", "sales_last_week"),
    *("baskets_today", "baskets_2d", "baskets_7d", "baskets_28d", "first_baskets_2d"),
    *("product_sales_2d", "product_sales_28d", "share_of_product", "look_alike_sales", "trend", "in_season"),
    *("days_on_sale", "days_unsold", "product_days_on_sale", "product_days_unsold", "colourways"),
    *("price", "discount", "channel", "buyer_segment", "repeat_rate", "return_rate", "usual_quantity"),
    *("reorder_rate", "recolour_rate", "kind_reorder_rate", "kind_recolour_rate"),
    *("id_newness", "id_neighbour_sales", "colourway_newness", "colourway_neighbour_sales"),
)
SALES_7D, SALES_28D, LAST_WEEK, PRICE, CHANNEL, BUYER_SEGMENT = map(
    SALES_FEATURES.index, ("sales_7d", "sales_28d", "sales_last_week", "price", "channel", "buyer_segment")
)

ID_NEIGHBOURS = 301


def sales_features(tallies: Array, first: Array, last: Array, catalogue: Catalogue, look_alikes: Neighbours) -> Array:
    """(articles, SALES_FEATURES). `first` and `last` are the days since each article's first and last sale.

    Sales are shares of the whole shop's, so that a ranker carries over from a quiet week to a busy one.
    """
    product, attributes = catalogue.product, catalogue.attributes
    share = 1e4 * tallies[:, : column.COUNT] / np.maximum(tallies[:, : column.COUNT].sum(axis=0), 1e-9)
    days_2, days_7, days_28 = (share[:, half_life] for half_life in (column.DAYS_2, column.DAYS_7, column.DAYS_28))

    def of_product(values: Array) -> Array:
        return np.bincount(product, values)[product]

    def over_product(extreme: np.ufunc, days: Array, start: int) -> Array:
        found = np.full(catalogue.size, start, days.dtype)
        extreme.at(found, product, days)
        return np.asarray(found[product])

    def mean(total: int, over: int, prior: float) -> Array:
        """Shrunk towards the product's mean, and that towards the shop's."""
        overall = tallies[:, total].sum() / max(tallies[:, over].sum(), 1e-9)
        in_product = (of_product(tallies[:, total]) + prior * overall) / (of_product(tallies[:, over]) + prior)
        return np.asarray((tallies[:, total] + prior * in_product) / (tallies[:, over] + prior))

    def lift_of_kind(total: int, over: int, prior: float) -> Array:
        """How much more of `total` than of `over` falls to the article's attribute levels, as a summed log."""
        own, usual = (level_shares(tallies[:, part], attributes) for part in (total, over))
        return np.asarray(np.log((own + prior) / (usual + prior))[attributes].sum(axis=1))

    usual_price = mean(column.PAID, column.PRICED, 1e-3)
    price = np.where(tallies[:, column.PRICED_NOW] > 1e-6, mean(column.PAID_NOW, column.PRICED_NOW, 1e-9), usual_price)
    listed = (tallies[:, column.PRICED] == 0) & (catalogue.price > 0)
    next_visit = (column.REORDERED, column.RECOLOURED)
    features = (
        *np.log1p(share).T,
        np.log1p(of_product(days_2)),
        np.log1p(of_product(days_28)),
        days_7 / (of_product(days_7) + 1e-3),
        np.log1p(borrowed(days_7[:, None], look_alikes)[:, 0]),
        np.log((days_2 + 1) / (days_28 + 1)),
        lift_of_kind(column.DAYS_7, column.DAYS_180, 1e-3),
        *np.log1p([first, last, over_product(np.maximum, first, 0), over_product(np.minimum, last, column.NEVER)]),
        np.log1p(of_product(tallies[:, column.COUNT] > 0)),
        np.where(listed, np.log(np.maximum(catalogue.price, 1e-9)), price),
        price - usual_price,
        mean(column.CHANNELS, column.COUNT, 2),
        mean(column.SEGMENTS, column.SEGMENTED, 2),
        mean(column.REPEATS, column.COUNT, 10),
        mean(column.RETURNS, column.COUNT, 10),
        mean(column.QUANTITY, column.COUNT, 5),
        *(np.log(mean(total, column.CAME_BACK, 20) + 1e-4) for total in next_visit),
        *(lift_of_kind(total, column.CAME_BACK, 5 / max(tallies[:, total].sum(), 1)) for total in next_visit),
        *_by_id(days_28, share[:, column.DAYS_180], product),
    )
    return np.stack(features, axis=1, dtype=np.float32)


def _by_id(recent: Array, lasting: Array, product: Array) -> tuple[Array, ...]:
    """Most shops number articles in the order of launch, so ids tell which unsold articles are this season's."""
    order = np.argsort(product, kind="stable")
    same, beside = product[order[1:]] == product[order[:-1]], np.zeros(len(product))
    beside[order[1:]] += same * recent[order[:-1]]
    beside[order[:-1]] += same * recent[order[1:]] / 2
    rank = np.argsort(order)
    selling_rank = (np.bincount(product, rank * lasting)[product] + 1e-9 * rank) / (
        np.bincount(product, lasting)[product] + 1e-9
    )
    nearby = np.maximum(uniform_filter1d(recent, ID_NEIGHBOURS), 0) * len(product) / 1e4
    return np.cumsum(recent) / 1e4, np.log(nearby + 0.01), np.arcsinh(rank - selling_rank), np.log1p(beside)


def level_shares(sales: Array, attributes: Array) -> Array:
    """Each attribute level's share of `sales`."""
    counts = np.bincount(attributes.ravel(), np.repeat(sales, attributes.shape[1]), minlength=1)
    return np.asarray(counts / max(sales.sum(), 1e-9))


def borrowed(values: Array, look_alikes: Neighbours) -> Array:
    """The mean over each article's five closest look-alikes: how a new article is expected to sell."""
    closest = look_alikes.article[:, :5]
    known = (closest >= 0)[:, :, None]
    return np.asarray((values[closest] * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))
