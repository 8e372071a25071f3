"""The ranker's features of a candidate and a customer's past, taste and habits."""

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.catalogue import AUDIENCES_MIX, Catalogue
from outfitter_models.data.history import PURCHASE, RETURN
from outfitter_models.market.sales import BUYER_SEGMENT, CHANNEL, PRICE
from outfitter_models.market.state import Market
from outfitter_models.personal.features import feature, fills_features
from outfitter_models.personal.interests import Interests

COMPARED = 12

BOUGHT_RECENCY = feature("bought_recency")
BOUGHT_VISIT = feature("bought_visit")
TIMES_BOUGHT = feature("times_bought")
SHARE_OF_VISITS = feature("share_of_visits")
OVERDUE = feature("overdue")
QUANTITY_BOUGHT = feature("quantity_bought")
PRICE_SINCE_BOUGHT = feature("price_since_bought")
CHANNEL_BOUGHT = feature("channel_bought")
BASKET_SIZE = feature("basket_size")
BROWSED_RECENCY = feature("browsed_recency")
PRODUCT_RECENCY = feature("product_recency")
PRODUCT_VISIT = feature("product_visit")
PRODUCT_TIMES = feature("product_times")


@fills_features
def _past(rows: Array, articles: Array, customer: Interests, catalogue: Catalogue, market: Market) -> None:
    """What the customer did with each article, and with its other colours."""
    history, product = customer.history, catalogue.product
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
            rows[row, PRICE_SINCE_BOUGHT] = market.features[article, PRICE] - np.log(last.price) if last.price else 0
            rows[row, BASKET_SIZE] = np.log1p(basket[newest])


@compiled
def _visits(history: Array) -> tuple[Array, Array]:
    """For each entry: its visit, counting back from 1 for the latest day, and how many entries that visit has."""
    visit = np.ones(len(history), np.int64)
    for i in range(len(history) - 2, -1, -1):
        visit[i] = visit[i + 1] + (history[i].day != history[i + 1].day)
    return visit, np.bincount(visit)[visit]


TASTE = feature("taste")
CLOSEST_LOOK = feature("closest_look")
CLOSEST_RECENT_LOOK = feature("closest_recent_look")
SHARED_ATTRIBUTES = feature("shared_attributes")
AUDIENCE_SHARE = feature("audience_share")
AFFINITY = feature("affinity")


@fills_features
def _likeness(rows: Array, articles: Array, customer: Interests, catalogue: Catalogue, market: Market) -> None:
    """How much each article resembles what the customer chose, by look and by each attribute.

    It also fills the `likes_<attribute>` features, which differ by shop and so are the last columns of `rows`.
    """
    history, weights, taste, level_share = customer.history, customer.weights, customer.taste, market.level_share
    if not weights.any():
        return
    look, attributes = catalogue.look, catalogue.attributes
    liking, audiences = np.zeros(len(level_share), np.float32), np.zeros(len(AUDIENCES_MIX), np.float32)
    shares = np.sqrt(weights) / np.sqrt(weights).sum()
    for i, entry in enumerate(history):
        audiences[catalogue.audience[entry.article]] += shares[i]
        for column in range(attributes.shape[1]):
            liking[attributes[entry.article, column]] += shares[i]
    first_like = rows.shape[1] - attributes.shape[1]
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
            rows[row, first_like + column] = np.sqrt(liking[level])
            lift *= ratio
        rows[row, TASTE], rows[row, AFFINITY] = liked, np.log(np.float32(lift))
        rows[row, CLOSEST_LOOK], rows[row, CLOSEST_RECENT_LOOK] = closest, closest_recent
        rows[row, SHARED_ATTRIBUTES], rows[row, AUDIENCE_SHARE] = shared, audiences[catalogue.audience[article]]


PRICE_GAP = feature("price_gap")
CHANNEL_GAP = feature("channel_gap")
SEGMENT_GAP = feature("segment_gap")
SEGMENT_LIFT = feature("segment_lift")
PURCHASES = feature("purchases")
VISITS = feature("visits")
DAYS_AWAY = feature("days_away")
REPEAT_SHARE = feature("repeat_share")
COLOURWAY_SHARE = feature("colourway_share")
USUAL_CHANNEL = feature("usual_channel")
BARGAIN_SHARE = feature("bargain_share")


@fills_features
def _habits(rows: Array, articles: Array, customer: Interests, catalogue: Catalogue, market: Market) -> None:
    """How the customer shops, and how well each article's price, channel and buyers fit that."""
    history, segment, product = customer.history, customer.segment, catalogue.product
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
    rows[:, PURCHASES] = np.log1p(purchases)
    rows[:, VISITS] = np.log1p(visits)
    rows[:, DAYS_AWAY] = np.log1p(max(market.now - last_day, 0))
    rows[:, REPEAT_SHARE] = repeats / (purchases + 5)
    rows[:, COLOURWAY_SHARE] = recolours / (purchases + 5)
    rows[:, USUAL_CHANNEL] = channel / max(purchases, 1)
    rows[:, BARGAIN_SHARE] = bargains / (priced + 3)
    for row, article in enumerate(articles):
        if priced:
            rows[row, PRICE_GAP] = abs(market.features[article, PRICE] - spend / priced)
        if purchases:
            rows[row, CHANNEL_GAP] = abs(market.features[article, CHANNEL] - channel / purchases)
        if 0 < segment < len(market.segment_lift):
            rows[row, SEGMENT_GAP] = abs(market.features[article, BUYER_SEGMENT] - segment)
            rows[row, SEGMENT_LIFT] = market.segment_lift[segment, article]
