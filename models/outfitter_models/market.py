"""What is selling on the morning of a day, worked out from earlier days only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from outfitter_models.arrays import Array, Neighbours, best, compiled, offsets_of
from outfitter_models.catalogue import LINKS, UNDATED, Catalogue
from outfitter_models.history import PURCHASE, RETURN, Customers, Histories

HALF_LIVES = (0.5, 2.0, 7.0, 28.0, 180.0)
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
ALSO_BOUGHT, RELATED, CRAFT, LOOK_ALIKE = range(4)

SELLING = 1500
SEGMENT_BEST = 100
NEW_FOR_DAYS = 28
FADE_HALF_LIFE = 28
NEVER = 2000
LINK_ENTRIES = 4_000_000
LINK_REACH = 16

_DECAYED = len(HALF_LIVES)
_WEEK, _BASKETS, _FIRST_BASKETS = _DECAYED, _DECAYED + 1, _DECAYED + 5
_COUNT, _PAID, _PRICED, _PAID_NOW, _PRICED_NOW = range(_FIRST_BASKETS + 1, _FIRST_BASKETS + 6)
_CHANNEL, _SEGMENT, _SEGMENTED, _REPEATS, _RETURNS, _QUANTITY = range(_PRICED_NOW + 1, _PRICED_NOW + 7)
_CAME_BACK, _REORDERED, _RECOLOURED, _TALLIES = range(_QUANTITY + 1, _QUANTITY + 5)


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
    links: Array  # (link kinds, articles, LINKS), padded with -1
    link_scores: Array


def survey(
    everyone: Customers,
    catalogue: Catalogue,
    now: int,
    look_alikes: Neighbours,
    complements: Callable[[Array, Array], Neighbours],
) -> Market:
    """`complements` is given the articles that are selling, and each article's days since its last sale."""
    tallies, first, last, by_segment = _tally(everyone.histories, everyone.segment, catalogue.product, now)
    is_new = (last == NEVER) & (catalogue.launched >= now - NEW_FOR_DAYS) & (catalogue.launched <= now)
    tallies[is_new] = borrowed(tallies, Neighbours(*(part[is_new] for part in look_alikes)))
    first[is_new], last[is_new] = now - catalogue.launched[is_new], 1
    features = _features(tallies, first, last, catalogue, look_alikes)

    demand = tallies[:, 2] + 2 * tallies[:, _BASKETS + 1] + 1e-3 * tallies[:, 4]
    by_sales = np.argsort(-demand, kind="stable").astype(np.int32)
    selling = np.union1d(by_sales[: min(SELLING, np.count_nonzero(demand))], by_sales[is_new[by_sales]][:SELLING])
    colourways = by_sales[np.argsort(catalogue.product[by_sales], kind="stable")]
    colourway_offsets = offsets_of(np.bincount(catalogue.product, minlength=catalogue.size))
    lead = colourways[colourway_offsets[catalogue.product]]
    since = _recent_enough(everyone.histories, now)
    also_bought = _bought_together(everyone.histories, np.arange(catalogue.size, dtype=np.int32), since, now)
    related = Neighbours(*(part[lead] for part in _bought_together(everyone.histories, lead, since, now)))
    kinds = (also_bought, related, complements(selling, last), look_alikes)

    expected = by_segment.sum(axis=0) * by_segment.sum(axis=1, keepdims=True) / max(by_segment.sum(), 1e-9)
    return Market(
        now=now,
        features=features,
        freshness=_freshness(last, catalogue.launched, now),
        by_sales=by_sales,
        selling=selling.astype(np.int32),
        selling_look=catalogue.look[selling],
        segment_lift=np.log((by_segment + 1) / (expected + 1)).astype(np.float32),
        segment_best=np.stack([_best_sellers(sales) for sales in by_segment]),
        colourway_offsets=colourway_offsets,
        colourways=colourways,
        level_share=_level_shares(tallies[:, 4], catalogue.attributes).astype(np.float32),
        links=np.stack([kind.article for kind in kinds]),
        link_scores=np.stack([kind.score for kind in kinds]),
    )


def borrowed(values: Array, look_alikes: Neighbours) -> Array:
    """The mean over each article's five closest look-alikes: how a new article is expected to sell."""
    closest = look_alikes.article[:, :5]
    known = (closest >= 0)[:, :, None]
    return np.asarray((values[closest] * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))


def _best_sellers(sales: Array) -> Array:
    rows = best(np.where(sales > 0, sales, -np.inf), SEGMENT_BEST)
    return np.pad(rows, (0, SEGMENT_BEST - len(rows)), constant_values=-1)


def _freshness(days_unsold: Array, launched: Array, now: int) -> Array:
    if (days_unsold == NEVER).all():
        return np.ones(len(days_unsold), np.float32)
    idle = np.where(launched == UNDATED, days_unsold, np.minimum(days_unsold, np.abs(now - launched)))
    return np.asarray(np.exp2(-np.maximum(idle - 7, 0) / FADE_HALF_LIFE), np.float32)


def _level_shares(sales: Array, attributes: Array) -> Array:
    counts = np.bincount(attributes.ravel(), np.repeat(sales, attributes.shape[1]), minlength=1)
    return np.asarray(counts / max(sales.sum(), 1e-9))


def _features(tallies: Array, first: Array, last: Array, catalogue: Catalogue, look_alikes: Neighbours) -> Array:
    """Sales are shares of the whole shop's, so that a ranker carries over from a quiet week to a busy one."""
    product, count = catalogue.product, tallies[:, _COUNT]
    share = 1e4 * tallies[:, :_COUNT] / np.maximum(tallies[:, :_COUNT].sum(axis=0), 1e-9)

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

    def of_kind(total: int) -> Array:
        """The log of a rate, against the shop's, averaged over the article's attribute levels."""
        shares = (_level_shares(tallies[:, column], catalogue.attributes) for column in (total, _CAME_BACK))
        prior = 5 / max(tallies[:, total].sum(), 1)
        lift = np.log((next(shares) + prior) / (next(shares) + prior))
        return np.asarray(lift[catalogue.attributes].sum(axis=1) / max(catalogue.attributes.shape[1], 1))

    # Most shops number articles in the order of launch, so ids say which unsold articles are this season's.
    newness = np.cumsum(share[:, 3]) / 1e4
    in_product = np.argsort(product, kind="stable")
    beside = np.zeros(catalogue.size)
    same = product[in_product[1:]] == product[in_product[:-1]]
    beside[in_product[1:]] += same * share[in_product[:-1], 3]
    beside[in_product[:-1]] += 0.5 * same * share[in_product[1:], 3]
    rank = np.empty(catalogue.size)
    rank[in_product] = np.arange(catalogue.size)
    ahead = rank - (of_product(rank * share[:, 4]) + 1e-9 * rank) / (of_product(share[:, 4]) + 1e-9)

    usual_price = mean(_PAID, _PRICED, 1e-3)
    price = np.where(tallies[:, _PRICED_NOW] > 1e-6, mean(_PAID_NOW, _PRICED_NOW, 1e-9), usual_price)
    listed = (tallies[:, _PRICED] == 0) & (catalogue.price > 0)
    recent, lasting = (_level_shares(tallies[:, column], catalogue.attributes) for column in (2, 4))
    season = np.log((recent + 1e-3) / (lasting + 1e-3))[catalogue.attributes].sum(axis=1)
    columns = (
        *np.log1p(share).T,
        np.log1p(of_product(share[:, 1])),
        np.log1p(of_product(share[:, 3])),
        share[:, 2] / (of_product(share[:, 2]) + 1e-3),
        np.log1p(borrowed(share[:, 2:3], look_alikes)[:, 0]),
        np.log((share[:, 1] + 1) / (share[:, 3] + 1)),
        season,
        *np.log1p([first, last, over_product(np.maximum, first, 0), over_product(np.minimum, last, NEVER)]),
        np.log1p(of_product(count > 0)),
        np.where(listed, np.log(np.maximum(catalogue.price, 1e-9)), price),
        price - usual_price,
        mean(_CHANNEL, _COUNT, 2),
        mean(_SEGMENT, _SEGMENTED, 2),
        mean(_REPEATS, _COUNT, 10),
        mean(_RETURNS, _COUNT, 10),
        mean(_QUANTITY, _COUNT, 5),
        np.log(mean(_REORDERED, _CAME_BACK, 20) + 1e-4),
        np.log(mean(_RECOLOURED, _CAME_BACK, 20) + 1e-4),
        of_kind(_REORDERED),
        of_kind(_RECOLOURED),
        newness,
        np.log(np.maximum(uniform_filter1d(share[:, 3], 301), 0) * catalogue.size / 1e4 + 0.01),
        np.arcsinh(ahead),
        np.log1p(beside),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


@compiled
def _tally(histories: Histories, segments: Array, product: Array, now: int) -> tuple[Array, Array, Array, Array]:
    """Sums for each article, the days since its first and last sale, and its recent sales in each segment."""
    articles = len(product)
    tallies = np.zeros((articles, _TALLIES))
    first, last = np.zeros(articles, np.int32), np.full(articles, NEVER, np.int32)
    by_segment = np.zeros((segments.max() + 1 if len(segments) else 1, articles))
    last_buyer = np.full(articles, -1, np.int32)
    decay = np.exp2(-np.arange(NEVER).reshape(-1, 1) / np.array(HALF_LIVES))
    for customer, segment in enumerate(segments):
        history = histories.entries[histories.offsets[customer] : histories.offsets[customer + 1]]
        visit_end = next_end = basket = 0
        for i, entry in enumerate(history):
            if entry.day >= now:
                break
            if i == visit_end:
                while visit_end < len(history) and history[visit_end].day == entry.day:
                    visit_end += 1
                basket, next_end = visit_end - i, visit_end
                while next_end < len(history) and history[next_end].day == history[visit_end].day < now:
                    next_end += 1
            article, age = entry.article, min(now - entry.day, NEVER - 1)
            tallies[article, _RETURNS] += entry.kind == RETURN
            if entry.kind != PURCHASE:
                continue
            for column in range(_DECAYED):
                tallies[article, column] += decay[age - 1, column]
            # Counted by basket, an article that people come for outranks one that pads large orders.
            for column in range(_FIRST_BASKETS - _BASKETS):
                tallies[article, _BASKETS + column] += decay[age - 1, column] / basket
            tallies[article, _FIRST_BASKETS] += decay[age - 1, 1] / basket * (entry.day == history[0].day)
            if entry.price > 0:
                tallies[article, _PAID] += np.log(entry.price)
                tallies[article, _PRICED] += 1
                tallies[article, _PAID_NOW] += np.log(entry.price) * decay[age - 1, 2]
                tallies[article, _PRICED_NOW] += decay[age - 1, 2]
            tallies[article, _WEEK] += age <= 7
            tallies[article, _COUNT] += 1
            tallies[article, _CHANNEL] += entry.channel
            tallies[article, _SEGMENT] += segment
            tallies[article, _SEGMENTED] += segment > 0
            tallies[article, _REPEATS] += last_buyer[article] == customer
            tallies[article, _QUANTITY] += np.log(entry.quantity)
            for later in history[visit_end:next_end]:
                share = (later.kind == PURCHASE) / (next_end - visit_end)
                tallies[article, _CAME_BACK] += share
                if product[later.article] == product[article]:
                    tallies[article, _REORDERED if later.article == article else _RECOLOURED] += share
            by_segment[segment, article] += decay[age - 1, 2]
            first[article], last[article] = max(first[article], age), min(last[article], age)
            last_buyer[article] = customer
    return tallies, first, last, by_segment


@compiled
def _recent_enough(histories: Histories, now: int) -> int:
    """The day from which the last year's entries number at most LINK_ENTRIES."""
    by_age = np.zeros(366, np.int64)
    for entry in histories.entries:
        if 0 < now - entry.day < len(by_age):
            by_age[now - entry.day] += 1
    return now - max(int(np.sum(np.cumsum(by_age) <= LINK_ENTRIES)) - 1, 1)


def _bought_together(histories: Histories, counts_as: Array, since: int, now: int) -> Neighbours:
    """For each article, those that the same customers bought around the same time."""
    entries = histories.entries
    positions = np.flatnonzero((entries["day"] >= since) & (entries["day"] < now) & (entries["kind"] == PURCHASE))
    articles = counts_as[entries["article"][positions]]
    buyers = np.searchsorted(histories.offsets, positions, side="right")
    weights = np.exp2((entries["day"][positions] - now) / 60).astype(np.float32)
    found = Neighbours.none(len(counts_as), LINKS)
    _count_pairs(articles, buyers, entries["day"][positions], weights, np.argsort(articles, kind="stable"), found)
    return found


@compiled
def _count_pairs(articles: Array, buyers: Array, days: Array, weights: Array, order: Array, found: Neighbours) -> None:
    sales = np.bincount(articles, weights, len(found.article))
    sizes = np.bincount(buyers)
    together, met = np.zeros(len(sales)), np.empty(len(sales), np.int32)
    count = 0
    for step, sale in enumerate(order):
        article = articles[sale]
        damping = 1 / np.sqrt(min(sizes[buyers[sale]], 2 * LINK_REACH))
        for near in range(max(sale - LINK_REACH, 0), min(sale + LINK_REACH + 1, len(articles))):
            other = articles[near]
            if buyers[near] == buyers[sale] and other != article:
                if together[other] == 0:
                    met[count] = other
                    count += 1
                together[other] += damping * weights[near] / np.sqrt(1 + abs(days[near] - days[sale]) / 7)
        if step + 1 == len(order) or articles[order[step + 1]] != article:
            others = met[:count]
            strength = together[others] / ((sales[article] + 3) ** 0.75 * (sales[others] + 3) ** 0.25)
            for place, position in enumerate(best(strength, LINKS)):
                found.article[article, place], found.score[article, place] = others[position], strength[position]
            together[others] = 0
            count = 0
