"""Simulated experiments, looked at after every day's shoppers."""

import numpy as np
import pytest

from outfitter.placements.definitions import Experiment
from outfitter.placements.results import results_of
from outfitter.stores.journal.outcomes import Sums

EVEN = {"placement": "p", "arms": {"a": {"share": 0.5}, "b": {"share": 0.5}}}


def daily_looks(random, experiment, days, shoppers, gain=0.0, split=0.5):
    """Three in a hundred buy, and what they spend has a long tail."""
    totals = np.zeros((2, 4))
    for _ in range(days):
        first = random.binomial(shoppers, split)
        for arm, count in enumerate((first, shoppers - first)):
            spent = random.lognormal(4, 0.9, random.binomial(count, 0.03 * (1 + gain * arm)))
            totals[arm] += count, len(spent), spent.sum(), (spent**2).sum()
        sums = [
            Sums(int(count), buyers=int(buyers), revenue=spent, squares=squares)
            for count, buyers, spent, squares in totals
        ]
        yield results_of(experiment, dict(zip("ab", sums, strict=True)))


@pytest.mark.parametrize("goal", ["revenue", "conversion"])
def test_of_a_thousand_experiments_with_no_difference_at_most_fifty_ever_have_a_winner(goal):
    random, experiment = np.random.default_rng(0), Experiment(**EVEN, goal=goal)
    assert sum(any(look.winner for look in daily_looks(random, experiment, 30, 2000)) for _ in range(1000)) <= 50


def test_a_gain_of_a_tenth_is_found_and_covered():
    random = np.random.default_rng(1)
    runs = [list(daily_looks(random, Experiment(**EVEN), 40, 30_000, gain=0.1)) for _ in range(40)]
    winners = [looks[-1].winner for looks in runs]
    assert winners.count("b") >= 36 and "a" not in winners
    always_covered = [
        all(low < 0.1 < high for low, high in (look.arms["b"].gain.interval for look in looks)) for looks in runs
    ]
    assert np.mean(always_covered) >= 0.95
    assert runs[winners.index("b")][-1].verdict.startswith("b wins: its revenue per shopper is")


def test_the_verdict_says_what_is_lacking():
    def verdict(*arguments, **options):
        return list(daily_looks(np.random.default_rng(2), Experiment(**EVEN), *arguments, **options))[-1].verdict

    assert "too early" in verdict(1, 100)
    assert "too early" in results_of(Experiment(**EVEN), {}).verdict
    assert "more shoppers to show" in verdict(3, 2000)
    assert "not split as designed" in verdict(40, 30_000, gain=0.1, split=0.49)
