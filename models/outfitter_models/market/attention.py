"""How many people looked at or bought each article before a day. One person counts once, however often they came."""

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.history import CART, RETURN, VIEW, Histories
from outfitter_models.market.tallies import NEVER

HALF_LIVES = (2.0, 7.0, 28.0)
# The columns. The first three decay by HALF_LIVES, and the last two are in days.
PEOPLE_2, PEOPLE_7, PEOPLE_28, VIEWERS, VIEWED_AGAIN, CARTED, LEFT_AFTER, FIRST_SEEN, LAST_SEEN, COLUMNS = range(10)


@compiled
def count_people(histories: Histories, articles: int, now: int) -> Array:
    """Shape (articles, COLUMNS)."""
    counts = np.zeros((articles, COLUMNS))
    counts[:, LAST_SEEN] = NEVER
    # For each column, the customer who was last counted in it.
    counted = np.full((articles, COLUMNS), -1, np.int32)
    decay = np.exp2(-np.arange(NEVER).reshape(-1, 1) / np.array(HALF_LIVES))
    for customer in range(len(histories.offsets) - 1):
        is_last = True
        for i in range(histories.offsets[customer + 1] - 1, histories.offsets[customer] - 1, -1):
            entry = histories.entries[i]
            if entry.day >= now or entry.kind == RETURN:
                continue
            article, age = entry.article, min(now - entry.day, NEVER - 1)
            if counted[article, PEOPLE_2] != customer:
                counted[article, PEOPLE_2] = customer
                for column in range(len(HALF_LIVES)):
                    counts[article, column] += decay[age - 1, column]
            if entry.kind >= VIEW:
                column = CARTED if entry.kind == CART else VIEWERS
                column = VIEWED_AGAIN if counted[article, VIEWERS] == customer and column == VIEWERS else column
                counts[article, column] += counted[article, column] != customer
                counts[article, LEFT_AFTER] += is_last
                counted[article, column] = customer
            counts[article, FIRST_SEEN] = max(counts[article, FIRST_SEEN], age)
            counts[article, LAST_SEEN], is_last = min(counts[article, LAST_SEEN], age), False
    return counts
