"""One pass over every history, summing what happened to each article before a day."""

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.history import PURCHASE, RETURN, Histories

NEVER = 2000
HALF_LIVES = (0.5, 2.0, 7.0, 28.0, 180.0)

# The columns of the totals. Those before COUNT measure sales; the first five decay by HALF_LIVES.
TODAY, DAYS_2, DAYS_7, DAYS_28, DAYS_180, WEEK = range(6)
BASKETS_TODAY, BASKETS_2, BASKETS_7, BASKETS_28, FIRST_BASKETS = range(6, 11)
COUNT, PAID, PRICED, PAID_NOW, PRICED_NOW, CHANNELS, SEGMENTS, SEGMENTED, QUANTITY = range(11, 20)
REPEATS, RETURNS, CAME_BACK, REORDERED, RECOLOURED, COLUMNS = range(20, 26)


@compiled
def sum_sales(histories: Histories, segments: Array, product: Array, now: int) -> tuple[Array, Array, Array, Array]:
    """Sums for each article, the days since its first and last sale, and its recent sales in each segment."""
    articles = len(product)
    totals = np.zeros((articles, COLUMNS))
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
            totals[article, RETURNS] += entry.kind == RETURN
            if entry.kind != PURCHASE:
                continue
            for column in range(len(HALF_LIVES)):
                totals[article, column] += decay[age - 1, column]
            # Counted by basket, an article that people come for outranks one that pads large orders.
            for column in range(FIRST_BASKETS - BASKETS_TODAY):
                totals[article, BASKETS_TODAY + column] += decay[age - 1, column] / basket
            totals[article, FIRST_BASKETS] += decay[age - 1, DAYS_2] / basket * (entry.day == history[0].day)
            if entry.price > 0:
                totals[article, PAID] += np.log(entry.price)
                totals[article, PRICED] += 1
                totals[article, PAID_NOW] += np.log(entry.price) * decay[age - 1, DAYS_7]
                totals[article, PRICED_NOW] += decay[age - 1, DAYS_7]
            totals[article, WEEK] += age <= 7
            totals[article, COUNT] += 1
            totals[article, CHANNELS] += entry.channel
            totals[article, SEGMENTS] += segment
            totals[article, SEGMENTED] += segment > 0
            totals[article, REPEATS] += last_buyer[article] == customer
            totals[article, QUANTITY] += np.log(entry.quantity)
            # What this buyer did on their next visit: order it again, as for another size, or take another colour.
            for later in history[visit_end:next_end]:
                share = (later.kind == PURCHASE) / (next_end - visit_end)
                totals[article, CAME_BACK] += share
                if product[later.article] == product[article]:
                    totals[article, REORDERED if later.article == article else RECOLOURED] += share
            by_segment[segment, article] += decay[age - 1, DAYS_7]
            first[article], last[article] = max(first[article], age), min(last[article], age)
            last_buyer[article] = customer
    return totals, first, last, by_segment
