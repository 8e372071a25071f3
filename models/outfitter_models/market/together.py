"""Which articles the same customers choose around the same time, and which follow which."""

import numpy as np

from outfitter_models.arrays import Array, Neighbours, best, compiled
from outfitter_models.data.catalogue import LINKS
from outfitter_models.data.history import VIEW, Histories, steps_back

LINK_ENTRIES = 4_000_000
LINK_REACH, STEPS_AHEAD = 16, 4


@compiled
def _recent_enough(histories: Histories, now: int) -> int:
    """The day from which the last year's entries number at most LINK_ENTRIES."""
    by_age = np.zeros(366, np.int64)
    for entry in histories.entries:
        if 0 < now - entry.day < len(by_age):
            by_age[now - entry.day] += 1
    return now - max(int(np.sum(np.cumsum(by_age) <= LINK_ENTRIES)) - 1, 1)


def chosen_together(histories: Histories, counts_as: Array, now: int, in_order: bool = False) -> Neighbours:
    """For each article, its closest companions; or, `in_order`, those that come in the next few steps.

    `counts_as` maps each article to the one that stands for it.
    """
    entries, since = histories.entries, _recent_enough(histories, now)
    positions = np.flatnonzero((entries["day"] >= since) & (entries["day"] < now))
    entries, people = entries[positions], histories.owners_of(positions)
    articles, days = counts_as[entries["article"]], np.ascontiguousarray(entries["day"])
    weights = np.exp2((days - now) / 60).astype(np.float32)
    steps, found = steps_back(entries[: len(entries) * in_order]), Neighbours.none(len(counts_as), LINKS)
    _count_pairs(articles, people, days, steps, weights, bool(in_order or (entries["kind"] >= VIEW).any()), found)
    return found


@compiled
def _count_pairs(
    articles: Array, people: Array, days: Array, steps: Array, weights: Array, once_each: bool, found: Neighbours
) -> None:
    """Without `steps`, order does not matter."""
    sales = np.bincount(articles, weights, len(found.article))
    sizes, order = np.bincount(people), np.argsort(articles, kind="mergesort")
    together, met = np.zeros(len(sales)), np.empty(len(sales), np.int32)
    # Someone who goes back and forth between two articles says no more than one who does so once.
    last_person, count = np.full(len(sales), -1, np.int64), 0
    for turn, sale in enumerate(order):
        article = articles[sale]
        damping = 1 / np.sqrt(min(sizes[people[sale]], 2 * LINK_REACH))
        for near in range(max(sale - LINK_REACH, 0), min(sale + LINK_REACH + 1, len(articles))):
            other = articles[near]
            if people[near] != people[sale] or other == article:
                continue
            closeness = 1 / np.sqrt(1 + abs(days[near] - days[sale]) / 7)
            if len(steps):
                ahead = steps[sale] - steps[near]
                closeness = closeness / ahead if 0 < ahead <= STEPS_AHEAD else 0
            if closeness == 0 or (once_each and last_person[other] == people[sale]):
                continue
            if together[other] == 0:
                met[count] = other
                count += 1
            together[other] += damping * weights[near] * closeness
            last_person[other] = people[sale]
        if turn + 1 == len(order) or articles[order[turn + 1]] != article:
            others = met[:count]
            strength = together[others] / ((sales[article] + 3) ** 0.75 * (sales[others] + 3) ** 0.25)
            for place, position in enumerate(best(strength, LINKS)):
                found.article[article, place], found.score[article, place] = others[position], strength[position]
            together[others], last_person[others] = 0, -1
            count = 0
