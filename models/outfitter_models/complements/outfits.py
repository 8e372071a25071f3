"""Whole looks around one article, whose pieces suit each other as well as it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, padded
from outfitter_models.complements.harmony import Harmony
from outfitter_models.complements.styling import Stylist, suiting
from outfitter_models.data.catalogue import AUDIENCES_MIX, BOTTOM, DRESS, OUTFIT_ORDER, SHOES, SLOTS_MIX, TOP

# Of so many candidates in a slot, one colourway of each of the best products is an option.
CANDIDATES, OPTIONS = 96, 16
BEAM = 64
CLOTHING = (BOTTOM, TOP, DRESS)
# In log-odds. Shoes, or a slot that the caller named, are left out only if nothing can be worn.
WANTED_GAIN, EXTRA_GAIN, OWNED_GAIN, REUSE_COST = 20.0, 3.0, 1.5, 6.0
# Any other piece must agree with each of the rest by so much.
SUITS_EACH = -0.5
# Each article settles close calls in its own way, or one pair of shoes would be on the page of every similar garment.
# Every look needs shoes, and a few plain pairs go with everything, so among shoes more calls count as close.
CLOSE_CALL, CLOSE_CALL_OF_SHOES = 0.3, 0.65
LEFT_OUT = -1
# Prices are 32-bit, and one that is exactly at a limit is within it.
ROUNDING = 1 + 1e-6


class Budget(NamedTuple):
    most: float
    prices: Array  # NaN where unknown.


class Wishes(NamedTuple):
    """What the caller asks of a look. The arrays have a value for every article."""

    allowed: Array
    looks: int = 1
    slots: tuple[int, ...] = ()
    boosts: Array | None = None
    owned: Array | None = None
    budget: Budget | None = None

    def padded(self, size: int) -> "Wishes":
        boosts, owned = (None if values is None else padded(values, size) for values in (self.boosts, self.owned))
        budget = self.budget and self.budget._replace(prices=padded(self.budget.prices, size))
        return self._replace(allowed=padded(self.allowed, size), boosts=boosts, owned=owned, budget=budget)


class Options(NamedTuple):
    """A slot's best pieces. `appeal` is at most zero."""

    slot: int
    rows: Array
    appeal: Array


class Look(NamedTuple):
    pieces: list[int]
    score: float


def plans_around(slot: int, wanted: Sequence[int]) -> list[list[int]]:
    """The ways to complete a look from the slots `wanted`, in their order: with separates, and with a dress."""

    def plan(without: tuple[int, ...]) -> list[int]:
        worn = [slot]
        for other in OUTFIT_ORDER:
            if other in wanted and other not in without and SLOTS_MIX[other, worn].all():
                worn.append(other)
        return worn[1:]

    plans = [plan((DRESS,)), plan((TOP, BOTTOM))]
    return [one for one in plans if set(one) & set(CLOTHING)] or plans[:1]


def compose(
    model: Stylist, article: int, wishes: Wishes, preference: Callable[[Array], Array] | None = None
) -> list[Look]:
    """Up to `wishes.looks` different looks, best first, without the article. `preference` is a customer's."""
    own_slot, costs = int(model.catalogue.slot[article]), _costs(wishes)
    budget = wishes.budget.most * ROUNDING - np.nan_to_num(costs[article], posinf=0) if wishes.budget else np.inf
    slots = [slot for slot in OUTFIT_ORDER if SLOTS_MIX[own_slot, slot] and slot in (wishes.slots or OUTFIT_ORDER)]
    luck = np.random.default_rng(article).gumbel(size=model.catalogue.size)[model.catalogue.product]
    luck *= np.where(model.catalogue.slot == SHOES, CLOSE_CALL_OF_SHOES, CLOSE_CALL)
    wishes = wishes._replace(boosts=luck if wishes.boosts is None else luck + wishes.boosts)
    options = {slot: _options(model, article, slot, wishes, costs, budget, preference) for slot in slots}
    plans = plans_around(own_slot, [slot for slot in slots if len(options[slot].rows)])
    beams = [_Beam(model, article, [options[slot] for slot in plan], bool(wishes.slots)) for plan in plans if plan]

    looks, used, turns = list[Look](), np.zeros(model.catalogue.size, np.float32), np.zeros(len(beams))
    for _ in range(wishes.looks):
        shown = [look.pieces for look in looks]
        found = [beam.best(costs, budget, REUSE_COST * used, shown) for beam in beams]
        # Once separates have been shown, a dress has the better chance, and the other way round.
        rated = [(look.score - turns[turn], turn, look) for turn, look in enumerate(found) if look]
        if not rated:
            break
        _, turn, look = max(rated)
        looks.append(look)
        used[look.pieces] += 1
        turns[turn] += 1
    return looks


def _costs(wishes: Wishes) -> Array:
    if wishes.budget is None:
        return np.zeros(len(wishes.allowed))
    prices = np.where(np.isnan(wishes.budget.prices), np.inf, wishes.budget.prices)
    return prices if wishes.owned is None else np.where(wishes.owned, 0, prices)


def _options(
    model: Stylist,
    article: int,
    slot: int,
    wishes: Wishes,
    costs: Array,
    budget: float,
    preference: Callable[[Array], Array] | None,
) -> Options:
    draws, pieces = [wishes.allowed], np.array([article])
    if wishes.budget:
        # The best pieces may be too dear together, so cheaper ones are options too.
        draws += [wishes.allowed & (costs <= budget * share) for share in (1, 1 / 2, 1 / 4, 1 / 8)]
    if wishes.owned is not None:
        draws.append(wishes.allowed & wishes.owned)
    found = []
    for draw in draws:
        rows, scores = suiting(model, pieces, slot, draw, CANDIDATES, wishes.boosts)
        if preference and len(rows):
            scores = scores + preference(rows)
        if wishes.owned is not None:
            scores = scores + OWNED_GAIN * wishes.owned[rows]
        order = np.argsort(-scores, kind="stable")
        kept = order[np.sort(np.unique(model.catalogue.product[rows[order]], return_index=True)[1])[:OPTIONS]]
        found.append((rows[kept], scores[kept]))
    rows, scores = map(np.concatenate, zip(*found, strict=True))
    rows, first = np.unique(rows, return_index=True)
    return Options(slot, rows, scores[first] - scores.max(initial=-np.inf))


class _Beam:
    """Fills one slot after another, and keeps the best partial looks."""

    def __init__(self, model: Stylist, article: int, plan: Sequence[Options], named: bool) -> None:
        self.plan, self.named, self.suits_from = plan, named, model.suits_from
        self.rows = np.concatenate([[article], *(options.rows for options in plan)])
        self.starts = np.cumsum([1, *(len(options.rows) for options in plan)])
        self.fits = [_fit(model, self.rows[:start], one.rows) for start, one in zip(self.starts, plan, strict=False)]

    def best(self, costs: Array, budget: float, penalties: Array, shown: Sequence[list[int]]) -> Look | None:
        """Its score is the mean agreement of its pieces with the article."""
        chosen, totals, spent = np.zeros((1, 1), np.int64), np.zeros(1), np.zeros(1)
        cheapest = [costs[options.rows].min() if options.slot in CLOTHING else 0 for options in self.plan]
        for step, (options, fit, start) in enumerate(zip(self.plan, self.fits, self.starts, strict=False)):
            gains = self._gains(options, fit, chosen) - penalties[options.rows] * self._reuse_share(options)
            cost = spent[:, None] + np.append(costs[options.rows], 0)
            gains = np.column_stack([gains, np.full(len(chosen), -np.inf if options.slot in CLOTHING else 0)])
            gains[cost + sum(cheapest[step + 1 :]) > budget] = -np.inf
            look, option = np.unravel_index(best((totals[:, None] + gains).ravel(), BEAM), gains.shape)
            chosen = np.column_stack([chosen[look], np.where(option < len(options.rows), start + option, LEFT_OUT)])
            totals, spent = totals[look] + gains[look, option], cost[look, option]
        for places in chosen[:, 1:]:
            pieces = self.rows[places[places != LEFT_OUT]].tolist()
            if pieces and not any(set(pieces) <= set(other) for other in shown):
                with_article = np.concatenate([[0], *(fit[0] for fit in self.fits)])
                return Look(pieces, float(with_article[places[places != LEFT_OUT]].mean()))
        return None

    def _gains(self, options: Options, fit: Array, chosen: Array) -> Array:
        """(looks, options): what each option would add to each look."""
        with_each = np.where((chosen != LEFT_OUT)[:, :, None], fit[chosen], np.nan)
        mean, least = np.nanmean(with_each, axis=1), np.nanmin(with_each, axis=1)
        if self._is_wanted(options):
            return np.asarray(WANTED_GAIN + options.appeal + mean)
        suits = (mean >= self.suits_from) & (least >= SUITS_EACH)
        return np.where(suits, EXTRA_GAIN + options.appeal + mean, -np.inf)

    def _is_wanted(self, options: Options) -> bool:
        return self.named or options.slot in (*CLOTHING, SHOES)

    def _reuse_share(self, options: Options) -> float:
        """A second look differs above all in its clothes."""
        return 1 if options.slot in CLOTHING else 1 / 3


def _fit(model: Stylist, firsts: Array, seconds: Array) -> Array:
    """How well each of `firsts` goes with each of `seconds`; minus infinity where they are not worn together."""
    harmony, audience = Harmony(model.themes, firsts, seconds), model.catalogue.audience
    wearable = AUDIENCES_MIX[audience[firsts]][:, audience[seconds]] & ~harmony.clashes
    return np.where(wearable, model.agreement(firsts, seconds) + harmony.scores, -np.inf)
