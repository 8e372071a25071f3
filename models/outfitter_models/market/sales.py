"""The ranker's features of an article: how it, its product and its kind have been selling."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

from outfitter_models.arrays import Array, Neighbours
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.market import attention
from outfitter_models.market import tallies as column

ID_NEIGHBOURS = 301


class Sales:
    """What the features are computed from. `first` and `last` are the days since each article's first and last sale."""

    def __init__(
        self, totals: Array, first: Array, last: Array, people: Array, catalogue: Catalogue, look_alikes: Neighbours
    ) -> None:
        self.totals, self.first, self.last, self.people = totals, first, last, people
        self.catalogue, self.product, self.look_alikes = catalogue, catalogue.product, look_alikes
        # Sales are shares of the whole shop's, so that a ranker carries over from a quiet week to a busy one.
        sold = totals[:, : column.COUNT]
        self.share = (1e4 * sold / np.maximum(sold.sum(axis=0), 1e-9)).T
        self.days_2, self.days_7, self.days_28 = self.share[[column.DAYS_2, column.DAYS_7, column.DAYS_28]]
        self.usual_price = self.mean(column.PAID, column.PRICED, 1e-3)
        priced_now = totals[:, column.PRICED_NOW] > 1e-6
        self.price_paid = np.where(priced_now, self.mean(column.PAID_NOW, column.PRICED_NOW, 1e-9), self.usual_price)
        self.by_product = np.argsort(self.product, kind="stable")

    def of_product(self, values: Array) -> Array:
        return np.bincount(self.product, values)[self.product]

    def over_product(self, extreme: np.ufunc, days: Array, start: int) -> Array:
        found = np.full(len(days), start, days.dtype)
        extreme.at(found, self.product, days)
        return np.asarray(found[self.product])

    def mean(self, total: int, over: int, prior: float) -> Array:
        """Shrunk towards the product's mean, and that towards the shop's."""
        sums, counts = self.totals[:, total], self.totals[:, over]
        overall = sums.sum() / max(counts.sum(), 1e-9)
        in_product = (self.of_product(sums) + prior * overall) / (self.of_product(counts) + prior)
        return np.asarray((sums + prior * in_product) / (counts + prior))

    def lift_of_kind(self, total: int, over: int, prior: float) -> Array:
        """How much more of `total` than of `over` falls to the article's attribute levels, as a summed log."""
        attributes = self.catalogue.attributes
        own, usual = (level_shares(self.totals[:, part], attributes) for part in (total, over))
        return np.asarray(np.log((own + prior) / (usual + prior))[attributes].sum(axis=1))


Feature = Callable[[Sales], Array]


def _log_share(total: int) -> Feature:
    return lambda sales: np.log1p(sales.share[total])


def _log_people(count: int) -> Feature:
    return lambda sales: np.log1p(sales.people[:, count])


def _share_of_viewers(count: int) -> Feature:
    """Shrunk towards the shop's."""

    def share(sales: Sales) -> Array:
        some, viewers = sales.people[:, count], sales.people[:, attention.VIEWERS]
        return np.asarray((some + 10 * some.sum() / max(viewers.sum(), 1)) / (viewers + 10))

    return share


def _on_next_visit(total: int) -> Feature:
    return lambda sales: np.log(sales.mean(total, column.CAME_BACK, 20) + 1e-4)


def _kind_on_next_visit(total: int) -> Feature:
    return lambda sales: sales.lift_of_kind(total, column.CAME_BACK, 5 / max(sales.totals[:, total].sum(), 1))


def _price(sales: Sales) -> Array:
    """The log of what was paid lately or, where nothing ever was, of the catalogue's price."""
    listed = (sales.totals[:, column.PRICED] == 0) & (sales.catalogue.price > 0)
    return np.where(listed, np.log(np.maximum(sales.catalogue.price, 1e-9)), sales.price_paid)


def _sales_of_nearby_ids(sales: Sales) -> Array:
    nearby = np.maximum(uniform_filter1d(sales.days_28, ID_NEIGHBOURS), 0) * len(sales.product) / 1e4
    return np.asarray(np.log(nearby + 0.01))


def _ids_after_selling_colours(sales: Sales) -> Array:
    rank, lasting = np.argsort(sales.by_product), sales.share[column.DAYS_180]
    selling_rank = (sales.of_product(rank * lasting) + 1e-9 * rank) / (sales.of_product(lasting) + 1e-9)
    return np.asarray(np.arcsinh(rank - selling_rank))


def _sales_of_adjacent_colours(sales: Sales) -> Array:
    later, earlier = sales.by_product[1:], sales.by_product[:-1]
    same, beside = sales.product[later] == sales.product[earlier], np.zeros(len(sales.product))
    beside[later] += same * sales.days_28[earlier]
    beside[earlier] += same * sales.days_28[later] / 2
    return np.log1p(beside)


_FEATURES: dict[str, Feature] = {
    "sales_today": _log_share(column.TODAY),
    "sales_2d": _log_share(column.DAYS_2),
    "sales_7d": _log_share(column.DAYS_7),
    "sales_28d": _log_share(column.DAYS_28),
    "sales_180d": _log_share(column.DAYS_180),
    "sales_last_week": _log_share(column.WEEK),
    "baskets_today": _log_share(column.BASKETS_TODAY),
    "baskets_2d": _log_share(column.BASKETS_2),
    "baskets_7d": _log_share(column.BASKETS_7),
    "baskets_28d": _log_share(column.BASKETS_28),
    "first_baskets_2d": _log_share(column.FIRST_BASKETS),
    "product_sales_2d": lambda sales: np.log1p(sales.of_product(sales.days_2)),
    "product_sales_28d": lambda sales: np.log1p(sales.of_product(sales.days_28)),
    "share_of_product": lambda sales: sales.days_7 / (sales.of_product(sales.days_7) + 1e-3),
    "look_alike_sales": lambda sales: np.log1p(borrowed(sales.days_7[:, None], sales.look_alikes)[:, 0]),
    "trend": lambda sales: np.log((sales.days_2 + 1) / (sales.days_28 + 1)),
    "in_season": lambda sales: sales.lift_of_kind(column.DAYS_7, column.DAYS_180, 1e-3),
    "days_on_sale": lambda sales: np.log1p(sales.first),
    "days_unsold": lambda sales: np.log1p(sales.last),
    "product_days_on_sale": lambda sales: np.log1p(sales.over_product(np.maximum, sales.first, 0)),
    "product_days_unsold": lambda sales: np.log1p(sales.over_product(np.minimum, sales.last, column.NEVER)),
    "colourways": lambda sales: np.log1p(sales.of_product(sales.totals[:, column.COUNT] > 0)),
    "price": _price,
    "discount": lambda sales: sales.price_paid - sales.usual_price,
    "channel": lambda sales: sales.mean(column.CHANNELS, column.COUNT, 2),
    "buyer_segment": lambda sales: sales.mean(column.SEGMENTS, column.SEGMENTED, 2),
    "repeat_rate": lambda sales: sales.mean(column.REPEATS, column.COUNT, 10),
    "return_rate": lambda sales: sales.mean(column.RETURNS, column.COUNT, 10),
    "usual_quantity": lambda sales: sales.mean(column.QUANTITY, column.COUNT, 5),
    "reorder_rate": _on_next_visit(column.REORDERED),
    "recolour_rate": _on_next_visit(column.RECOLOURED),
    "kind_reorder_rate": _kind_on_next_visit(column.REORDERED),
    "kind_recolour_rate": _kind_on_next_visit(column.RECOLOURED),
    # Most shops number articles in the order of launch, so ids tell which unsold articles are this season's.
    "id_newness": lambda sales: np.cumsum(sales.days_28) / 1e4,
    "id_neighbour_sales": _sales_of_nearby_ids,
    "colourway_newness": _ids_after_selling_colours,
    "colourway_neighbour_sales": _sales_of_adjacent_colours,
    "people_2d": _log_people(attention.PEOPLE_2),
    "people_7d": _log_people(attention.PEOPLE_7),
    "people_28d": _log_people(attention.PEOPLE_28),
    "viewers": _log_people(attention.VIEWERS),
    "days_seen": _log_people(attention.FIRST_SEEN),
    "days_unseen": _log_people(attention.LAST_SEEN),
    "view_again_rate": _share_of_viewers(attention.VIEWED_AGAIN),
    "cart_rate": _share_of_viewers(attention.CARTED),
    "exit_rate": _share_of_viewers(attention.LEFT_AFTER),
}
SALES_FEATURES = tuple(_FEATURES)
SALES_7D, SALES_28D, LAST_WEEK, PRICE, CHANNEL, BUYER_SEGMENT = map(
    SALES_FEATURES.index, ("sales_7d", "sales_28d", "sales_last_week", "price", "channel", "buyer_segment")
)
PEOPLE_2D, PEOPLE_28D, DAYS_SEEN = map(SALES_FEATURES.index, ("people_2d", "people_28d", "days_seen"))


def sales_features(sales: Sales) -> Array:
    """Shape (articles, SALES_FEATURES)."""
    return np.stack([feature(sales) for feature in _FEATURES.values()], axis=1, dtype=np.float32)


def level_shares(sales: Array, attributes: Array) -> Array:
    """Each attribute level's share of `sales`."""
    counts = np.bincount(attributes.ravel(), np.repeat(sales, attributes.shape[1]), minlength=1)
    return np.asarray(counts / max(sales.sum(), 1e-9))


def borrowed(values: Array, look_alikes: Neighbours) -> Array:
    """The mean over each article's five closest look-alikes: how a new article is expected to sell."""
    closest = look_alikes.article[:, :5]
    known = (closest >= 0)[:, :, None]
    return np.asarray((values[closest] * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))
