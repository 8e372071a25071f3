"""What an experiment's figures say, with intervals that hold however often they are looked at.

They are asymptotic confidence sequences (Waudby-Smith et al., 2024): the usual standard error, times a factor that
grows slowly with the number of shoppers in place of 1.96.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple, get_args

from outfitter.placements.definitions import Experiment, Goal
from outfitter.stores.journal.outcomes import Sums

ERROR_RATE, SPLIT_ERROR_RATE = 0.05, 0.001
# The intervals are narrowest near this many shoppers, and valid at any number.
TUNED_FOR = 5000
# A mean of rare successes is not near normal until there have been some.
LEAST_SUCCESSES = 30
SMALLEST_GAIN = 0.02
WORDS = {"revenue": "revenue per shopper", "conversion": "conversion", "click_through": "click-through"}
Interval = tuple[float, float]


@dataclass
class Estimate:
    """A mean over the shoppers assigned. There is no interval until enough of them have clicked or bought."""

    mean: float
    interval: Interval | None


@dataclass
class ArmResults:
    """`revenue` is net of returns. `gain` is in the goal over the control's: 0.1 is a tenth more."""

    shoppers: int
    lists: int
    clicks: int
    carts: int
    orders: int
    revenue: float
    click_through: Estimate
    conversion: Estimate
    revenue_per_shopper: Estimate
    gain: Estimate | None


@dataclass
class Results:
    arms: dict[str, ArmResults]
    goal: Goal
    control: str
    split_as_designed: bool
    winner: str | None
    verdict: str


class _Mean(NamedTuple):
    shoppers: int
    mean: float
    variance: float  # Of the mean.
    is_settled: bool

    @classmethod
    def of(cls, sums: Sums, goal: Goal) -> "_Mean":
        successes = sums.clickers if goal == "click_through" else sums.buyers
        total, squares = (sums.revenue, sums.squares) if goal == "revenue" else (successes, successes)
        count = max(sums.shoppers, 1)
        variance = max(squares / count - (total / count) ** 2, 0) / max(count - 1, 1)
        return cls(sums.shoppers, total / count, variance, successes >= LEAST_SUCCESSES and variance > 0)

    def estimate(self) -> Estimate:
        reach = factor(self.shoppers, ERROR_RATE) * math.sqrt(self.variance)
        return Estimate(self.mean, (max(self.mean - reach, 0), self.mean + reach) if self.is_settled else None)


def factor(shoppers: float, error_rate: float) -> float:
    """How many standard errors an interval reaches on either side."""
    tail = -2 * math.log(error_rate)
    information = max(shoppers, 1) * (tail + math.log(tail + 1)) / TUNED_FOR
    return math.sqrt((1 + 1 / information) * (math.log(information + 1) + tail))


def results_of(experiment: Experiment, found: Mapping[str, Sums]) -> Results:
    """The control is the external arm, or else the first."""
    sums = {name: found.get(name, Sums()) for name in experiment.arms}
    control = next((name for name, arm in experiment.arms.items() if arm.external), next(iter(sums)))
    means = {goal: {name: _Mean.of(arm, goal) for name, arm in sums.items()} for goal in get_args(Goal)}
    judged, error_rate = means[experiment.goal], ERROR_RATE / math.comb(len(sums), 2)
    gains = {(one, other): _gain(judged[one], judged[other], error_rate) for one, other in permutations(sums, 2)}
    arms = {
        name: ArmResults(
            *(arm.shoppers, arm.lists, arm.clicks, arm.carts, arm.orders, round(arm.revenue, 4)),
            *(means[goal][name].estimate() for goal in ("click_through", "conversion", "revenue")),
            gains.get((name, control)),  # type: ignore[call-arg]
        )
        for name, arm in sums.items()
    }
    leader, second, *_ = sorted(sums, key=lambda name: -judged[name].mean)
    lead, words = gains[leader, second], WORDS[experiment.goal]
    against_each = [gains[leader, other] for other in sums if other != leader]
    is_fair = _is_as_designed(experiment.shares, {name: arm.shoppers for name, arm in sums.items()})
    wins = is_fair and all(gain and gain.interval and gain.interval[0] > 0 for gain in against_each)
    if not is_fair:
        verdict = "The shoppers are not split as designed, so the figures cannot be trusted."
    elif not (lead and lead.interval and all(gain and gain.interval for gain in against_each)):
        what = "click" if experiment.goal == "click_through" else "buy"
        verdict = f"It is too early to say: each arm needs at least {LEAST_SUCCESSES} shoppers who {what}."
    elif wins:
        low, high = lead.interval
        verdict = f"{leader} wins: its {words} is {lead.mean:.1%} above {second}'s ({low:+.1%} to {high:+.1%})."
    else:
        sought = max(lead.mean, SMALLEST_GAIN)
        more = _growth(judged[leader], judged[second], sought, error_rate) * sum(arm.shoppers for arm in sums.values())
        verdict = (
            f"No winner yet: {leader} leads {second} by {lead.mean:.1%} in {words}, and a gain of {sought:.1%} "
            f"would take about {float(f'{more:.2g}'):,.0f} more shoppers to show."
        )
    return Results(arms, experiment.goal, control, is_fair, leader if wins else None, verdict)


def _log_variance(one: _Mean, other: _Mean) -> float:
    """Of the log of their ratio."""
    return one.variance / one.mean**2 + other.variance / other.mean**2


def _gain(one: _Mean, other: _Mean, error_rate: float) -> Estimate | None:
    if min(one.mean, other.mean) <= 0:
        return None
    ratio = one.mean / other.mean
    if not (one.is_settled and other.is_settled):
        return Estimate(ratio - 1, None)
    reach = math.exp(factor(one.shoppers + other.shoppers, error_rate) * math.sqrt(_log_variance(one, other)))
    return Estimate(ratio - 1, (ratio / reach - 1, ratio * reach - 1))


def _growth(one: _Mean, other: _Mean, gain: float, error_rate: float) -> float:
    """By what share the traffic so far must grow for such a gain to stand clear of zero."""
    times, shoppers = 1.05, one.shoppers + other.shoppers
    while factor(times * shoppers, error_rate) * math.sqrt(_log_variance(one, other) / times) > math.log1p(gain):
        times *= 1.05
    return times - 1


def _is_as_designed(shares: Mapping[str, float], counts: Mapping[str, int]) -> bool:
    total = sum(counts.values())
    reach = factor(total, SPLIT_ERROR_RATE / len(shares))
    return all(
        abs(counts[name] - share * total) <= reach * math.sqrt(total * share * (1 - share))
        for name, share in shares.items()
    )
