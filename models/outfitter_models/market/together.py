"""Which articles the same customers buy around the same time."""

import numpy as np

from outfitter_models.arrays import Array, Neighbours, best, compiled
from outfitter_models.data.catalogue import LINKS
from outfitter_models.data.history import PURCHASE, Histories

LINK_ENTRIES = 4_000_000
LINK_REACH = 16


@compiled
def _recent_enough(histories: Histories, now: int) -> int:
    """The day from which the last year's entries number at most LINK_ENTRIES."""
    by_age = np.zeros(366, np.int64)
    for entry in histories.entries:
        if 0 < now - entry.day < len(by_age):
            by_age[now - entry.day] += 1
    return now - max(int(np.sum(np.cumsum(by_age) <= LINK_ENTRIES)) - 1, 1)


def bought_together(histories: Histories, counts_as: Array, now: int) -> Neighbours:
    """For each article, its closest companions. `counts_as` maps each article to the one that stands for it."""
    entries, since = histories.entries, _recent_enough(histories, now)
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
