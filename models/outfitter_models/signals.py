"""Candidates with the ranker's features. Training, evaluation, export and serving all come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.catalogue import Catalogue
from outfitter_models.history import PURCHASE, RETURN, Customers
from outfitter_models.market import RELATED, Market
from outfitter_models.sales import BUYER_SEGMENT, CHANNEL, PRICE
from outfitter_models.sources import (
    FIRST_LINK,
    SOURCE_COUNT,
    SOURCES,
    TASTE,
    Pool,
    Request,
    entry_weights,
    new_pool,
    retrieve,
    taste_of,
)

PAST = (
    *("bought_recency", "bought_visit", "times_bought", "share_of_visits", "overdue", "quantity_bought"),
    *("price_since_bought", "channel_bought", "basket_size", "browsed_recency"),
    *("product_recency", "product_visit", "product_times"),
)
LIKENESS = ("taste", "closest_look", "closest_recent_look", "shared_attributes", "audience_share", "affinity")
FIT = ("price_gap", "channel_gap", "segment_gap", "segment_lift")
HABITS = ("purchases", "visits", "days_away", "repeat_share", "colourway_share", "usual_channel", "bargain_share")
SOURCE_SCORES = tuple(f"{source}_score" for source in SOURCES[:TASTE])
FIXED = (*PAST, *LIKENESS, *FIT, *HABITS, *SOURCE_SCORES)

BOUGHT_RECENCY, BOUGHT_VISIT, TIMES_BOUGHT, SHARE_OF_VISITS, OVERDUE, QUANTITY_BOUGHT = range(6)
PRICE_SINCE, CHANNEL_BOUGHT, BASKET_SIZE, BROWSED_RECENCY, PRODUCT_RECENCY, PRODUCT_VISIT, PRODUCT_TIMES = range(6, 13)
AT_LIKENESS, AT_FIT, AT_HABITS, AT_SOURCES = (FIXED.index(part[0]) for part in (LIKENESS, FIT, HABITS, SOURCE_SCORES))
AT_ATTRIBUTES = len(FIXED)

COMPARED = 12


class Candidates(NamedTuple):
    """Customer `c` has the candidates from `offsets[c]` to `offsets[c + 1]`."""

    offsets: Array
    article: Array
    sources: Array  # One bit for each of SOURCES.
    cause: Array  # The history entry behind the first of those sources, or -1.
    features: Array  # (features, candidates)


def feature_names(attributes: Sequence[str], article_features: Sequence[str], traits: Sequence[str]) -> list[str]:
    return [*FIXED, *(f"likes_{name}" for name in attributes), *article_features, *traits]


@compiled
def candidates_for(customers: Customers, catalogue: Catalogue, market: Market, request: Request) -> Candidates:
    offsets, entries = customers.histories
    count = len(offsets) - 1
    room = count * (len(request.given) or request.quotas.sum() + request.k)
    at_article = AT_ATTRIBUTES + catalogue.attributes.shape[1]
    at_traits = at_article + market.features.shape[1]
    found = Candidates(
        np.zeros(count + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int16),
        np.empty(room, np.int32),
        np.empty((at_traits + customers.traits.shape[1], room), np.float32),
    )
    pool = new_pool(len(catalogue.product), np.diff(offsets).max() if count else 0, request)
    for customer in range(count):
        history, segment = entries[offsets[customer] : offsets[customer + 1]], customers.segment[customer]
        weights = entry_weights(history, market.now)
        taste = taste_of(history, weights, catalogue.look)
        places = retrieve(pool, history, weights, taste, segment, catalogue, market, request)
        articles = pool.article[places]

        rows = np.zeros((len(places), len(found.features)), np.float32)
        _past(rows, articles, history, catalogue.product, market)
        _likeness(rows, articles, history, weights, taste, catalogue, market.level_share)
        _habits(rows, articles, history, segment, catalogue.product, market)
        _source_scores(rows, places, pool, catalogue.product, market)

        start = found.offsets[customer]
        found.offsets[customer + 1] = start + len(places)
        for i, place in enumerate(places):
            for column in range(market.features.shape[1]):
                rows[i, at_article + column] = market.features[articles[i], column]
            for column in range(customers.traits.shape[1]):
                rows[i, at_traits + column] = customers.traits[customer, column]
            found.article[start + i], found.sources[start + i] = articles[i], pool.chosen_by[place]
            found.cause[start + i] = -1
            for source in range(SOURCE_COUNT - 1, -1, -1):
                if pool.chosen_by[place] >> source & 1:
                    found.cause[start + i] = pool.cause[source, place]
        for column in range(len(found.features)):
            for i in range(len(places)):
                found.features[column, start + i] = rows[i, column]
    return found


@compiled
def _past(rows: Array, articles: Array, history: Array, product: Array, market: Market) -> None:
    """What the customer did with each article, and with its other colours."""
    visit, basket = _visits(history)
    products = np.array([product[entry.article] for entry in history], np.int32)
    for row, article in enumerate(articles):
        # Counting first is a loop that vectorises, and most candidates end there.
        meetings, own = 0, product[article]
        for i in range(len(products)):
            meetings += products[i] == own
        times, colours, newest, oldest = 0, 0, 0, 0
        for i in range(len(history) if meetings else 0):
            entry = history[i]
            if products[i] != own or entry.kind == RETURN:
                continue
            recency = 1 / np.sqrt(1 + max(market.now - entry.day, 0))
            if entry.article != article or entry.kind != PURCHASE:
                colours += 1
                rows[row, PRODUCT_RECENCY], rows[row, PRODUCT_VISIT] = recency, 1 / visit[i]
                if entry.article == article:
                    rows[row, BROWSED_RECENCY] = recency
            else:
                oldest, newest = oldest if times else i, i
                times += 1
                rows[row, BOUGHT_RECENCY] = recency
        rows[row, PRODUCT_TIMES] = np.log1p(colours) if colours else 0
        if times:
            last = history[newest]
            gap = (last.day - history[oldest].day) / max(times - 1, 1)
            rows[row, BOUGHT_VISIT], rows[row, TIMES_BOUGHT] = 1 / visit[newest], np.log1p(times)
            rows[row, SHARE_OF_VISITS] = times / (visit[oldest] + 1)
            rows[row, OVERDUE] = np.log1p(max(market.now - last.day, 0) / gap) if gap else 0
            rows[row, QUANTITY_BOUGHT], rows[row, CHANNEL_BOUGHT] = np.log1p(last.quantity), 1 + last.channel
            rows[row, PRICE_SINCE] = market.features[article, PRICE] - np.log(last.price) if last.price else 0
            rows[row, BASKET_SIZE] = np.log1p(basket[newest])


@compiled
def _visits(history: Array) -> tuple[Array, Array]:
    """For each entry: its visit, counting back from 1 for the latest day, and how many entries that visit has."""
    visit = np.ones(len(history), np.int64)
    for i in range(len(history) - 2, -1, -1):
        visit[i] = visit[i + 1] + (history[i].day != history[i + 1].day)
    return visit, np.bincount(visit)[visit]


@compiled
def _likeness(
    rows: Array, articles: Array, history: Array, weights: Array, taste: Array, catalogue: Catalogue, level_share: Array
) -> None:
    """How much each article resembles what the customer chose, by look and by each attribute."""
    if not weights.any():
        return
    look, attributes = catalogue.look, catalogue.attributes
    liking, audiences = np.zeros(len(level_share), np.float32), np.zeros(4, np.float32)
    shares = np.sqrt(weights) / np.sqrt(weights).sum()
    for i, entry in enumerate(history):
        audiences[catalogue.audience[entry.article]] += shares[i]
        for column in range(attributes.shape[1]):
            liking[attributes[entry.article, column]] += shares[i]
    trust = len(history) / (len(history) + 3)
    for row, article in enumerate(articles):
        closest = closest_recent = shared = np.float32(0)
        for i in range(max(len(history) - COMPARED, 0), len(history)):
            other = history[i].article
            if other != article and weights[i] > 0:
                similarity, same = np.float32(0), 0
                for axis in range(len(taste)):
                    similarity += look[article, axis] * look[other, axis]
                for column in range(attributes.shape[1]):
                    same += attributes[article, column] == attributes[other, column]
                closest = max(closest, similarity)
                closest_recent = max(closest_recent, similarity * similarity * similarity * weights[i])
                shared = max(shared, np.float32(same * same * np.sqrt(weights[i])))
        liked, lift = np.float32(0), 1.0
        for axis in range(len(taste)):
            liked += look[article, axis] * taste[axis]
        for column in range(attributes.shape[1]):
            level = attributes[article, column]
            ratio = 1 - trust + trust * liking[level] / (level_share[level] + 0.003)
            rows[row, AT_ATTRIBUTES + column] = np.sqrt(liking[level])
            lift *= ratio
        values = (
            liked,
            closest,
            closest_recent,
            shared,
            audiences[catalogue.audience[article]],
            np.log(np.float32(lift)),
        )
        for column, value in enumerate(values):
            rows[row, AT_LIKENESS + column] = value


@compiled
def _habits(rows: Array, articles: Array, history: Array, segment: int, product: Array, market: Market) -> None:
    """How the customer shops, and how well each article's price, channel and buyers fit that."""
    purchases = visits = repeats = recolours = priced = bargains = 0
    spend = channel = 0.0
    last_day = market.now - 2000
    for i, entry in enumerate(history):
        if entry.kind != PURCHASE:
            continue
        purchases, visits, channel = purchases + 1, visits + (entry.day != last_day), channel + entry.channel
        last_day = entry.day
        if entry.price > 0:
            priced, spend = priced + 1, spend + np.log(entry.price)
            bargains += np.log(entry.price) < market.features[entry.article, PRICE] - 0.1
        again = recoloured = False
        for earlier in history[max(i - 100, 0) : i]:
            if earlier.day < entry.day and product[earlier.article] == product[entry.article]:
                again, recoloured = again or earlier.article == entry.article, True
        repeats, recolours = repeats + again, recolours + (recoloured and not again)
    habits = (
        *(np.log1p(purchases), np.log1p(visits), np.log1p(max(market.now - last_day, 0))),
        *(repeats / (purchases + 5), recolours / (purchases + 5), channel / max(purchases, 1), bargains / (priced + 3)),
    )
    for row, article in enumerate(articles):
        for column, value in enumerate(habits):
            rows[row, AT_HABITS + column] = value
        if priced:
            rows[row, AT_FIT] = abs(market.features[article, PRICE] - spend / priced)
        if purchases:
            rows[row, AT_FIT + 1] = abs(market.features[article, CHANNEL] - channel / purchases)
        if 0 < segment < len(market.segment_lift):
            rows[row, AT_FIT + 2] = abs(market.features[article, BUYER_SEGMENT] - segment)
            rows[row, AT_FIT + 3] = market.segment_lift[segment, article]


@compiled
def _source_scores(rows: Array, places: Array, pool: Pool, product: Array, market: Market) -> None:
    for row, place in enumerate(places):
        for source in range(TASTE):
            rows[row, AT_SOURCES + source] = np.sqrt(max(pool.score[source, place], 0))
        # Related products are linked through their best-selling colour.
        lead = market.colourways[market.colourway_offsets[product[pool.article[place]]]]
        rows[row, AT_SOURCES + FIRST_LINK + RELATED] = np.sqrt(pool.score[FIRST_LINK + RELATED, pool.place[lead]])
