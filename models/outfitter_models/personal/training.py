"""Training the personal ranker on past cut-offs, and validating it against the baselines."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, offsets_of, spans
from outfitter_models.data.history import PURCHASE, Customers, Histories
from outfitter_models.personal.model import Personal
from outfitter_models.personal.rules import RULES, rule_weights
from outfitter_models.ranking.metrics import Truth, average_precision
from outfitter_models.ranking.ranker import SMALL, Examples, Ranker, columns_of, fit_ranker, with_importance

K = 12
MAX_CUTOFFS = 104
BUYERS_IN_ALL, BUYERS_PER_CUTOFF = 60_000, 15_000
VALIDATION_SHARE = 0.2
MIN_LISTS = 100
NEGATIVES_KEPT = 100


class Cutoff(NamedTuple):
    """A past morning, and some of the customers who went on to buy in the `days` that start on it."""

    days: range
    buyers: Array
    validates: bool


class Choice(NamedTuple):
    """The model to serve. `validation` has each model's MAP@12, and is empty when there was too little data."""

    name: str
    ranker: Ranker
    holdout_ranker: Ranker  # The same before it was trained on the cut-offs that validate.
    validation: dict[str, float]


def default_horizon(days: int) -> int:
    """A week, or less where the data would not give five cut-offs to learn from."""
    return min(max(days // 6, 1), 7)


def buyers_during(histories: Histories, days: range, customers: int) -> Array:
    """Those of the first `customers` who bought. Any after them are guests, whom nobody can ask about."""
    entries = histories.entries[: histories.offsets[customers]]
    bought = (entries["day"] >= days.start) & (entries["day"] < days.stop) & (entries["kind"] == PURCHASE)
    return np.unique(np.searchsorted(histories.offsets, np.flatnonzero(bought), side="right") - 1)


def purchases_during(histories: Histories, days: range, buyers: Array) -> Truth:
    bought = histories.during(days, buyers).purchases()
    return Truth.of(bought.owners(), bought.entries["article"])


def plan_cutoffs(histories: Histories, customers: int, days: range, horizon: int, seed: int) -> list[Cutoff]:
    """Newest first, until there are enough buyers. The newest fifth of them validate."""
    random, found, total = np.random.default_rng(seed), list[tuple[range, Array]](), 0
    for start in range(days.stop - horizon, days.start, -horizon)[:MAX_CUTOFFS]:
        buyers = buyers_during(histories, range(start, start + horizon), customers)
        if len(buyers) and total < BUYERS_IN_ALL:
            found.append((range(start, start + horizon), np.sort(random.permutation(buyers)[:BUYERS_PER_CUTOFF])))
            total += len(found[-1][1])
        if total >= BUYERS_IN_ALL:
            break
    newer = offsets_of(np.array([len(buyers) for _, buyers in found]))
    return [
        Cutoff(window, buyers, validates=i == 0 or newer[i + 1] <= VALIDATION_SHARE * total)
        for i, (window, buyers) in enumerate(found)
    ]


def examples_at(cutoff: Cutoff, customers: Customers, histories: Histories, personal: Personal, seed: int) -> Examples:
    """`customers` are the buyers on that morning. A list that holds nothing they bought is dropped."""
    allowed, parts = np.ones(personal.catalogue.size, bool), []
    for span in spans(len(cutoff.buyers), 256):
        buyers = cutoff.buyers[span]
        truth = purchases_during(histories, cutoff.days, buyers)
        found = personal.candidates(customers.part(span), K, allowed)
        owner = np.repeat(np.arange(len(buyers)), np.diff(found.offsets))
        # Average precision divides a hit by the number bought. The root of that wastes fewer of the examples.
        bought = np.minimum(truth.counts(len(buyers)), K)
        targets = truth.holds(owner, found.article[: len(owner)]) / np.sqrt(bought)[owner]
        examples = Examples(found.offsets, found.features[:, : len(owner)], targets.astype(np.float32))
        examples = examples.where((np.bincount(owner, targets) > 0)[owner])
        parts.append(examples if cutoff.validates else examples.thinned(NEGATIVES_KEPT, seed + span.start))
    return Examples.joined(parts)


def choose_ranker(
    cutoffs: Sequence[Cutoff],
    examples: Sequence[Examples],
    names: Sequence[str],
    seed: int,
    only: Collection[str] | None = None,
) -> Choice:
    """Fit on the older cut-offs and compare with the baselines on the newest. A winning ranker then learns from all.

    `names` are the examples' features. With `only`, the ranker reads just those; a baseline still reads its own.
    """
    columns = np.unique(columns_of(list(names if only is None else only), names))
    models = {rule: _rule_ranker(rule_weights(rule), names, columns) for rule in RULES}
    older = [part for part, cutoff in zip(examples, cutoffs, strict=True) if not cutoff.validates]
    newest = [part for part, cutoff in zip(examples, cutoffs, strict=True) if cutoff.validates]
    if sum(part.lists for part in older) < MIN_LISTS or not any(part.lists for part in newest):
        return Choice("repurchase", models["repurchase"], models["repurchase"], {})

    held_out = Examples.joined(newest)
    older, check = [part.of_columns(columns) for part in older], held_out.of_columns(columns)
    learned = fit_ranker(Examples.joined(older), seed, check)
    models = {"ranker": learned._replace(columns=columns)} | models
    buyers = sum(len(cutoff.buyers) for cutoff in cutoffs if cutoff.validates)
    validation = {name: summed_precision(ranker, held_out) / buyers for name, ranker in models.items()}
    name = max(validation, key=validation.__getitem__)
    ranker = models[name]
    if name == "ranker":
        everything = Examples.joined([*older, check.thinned(NEGATIVES_KEPT, seed)])
        ranker = fit_ranker(everything, seed, start=None if everything.lists < SMALL else learned)
        ranker = with_importance(ranker, check, seed)._replace(columns=columns)
    return Choice(name, ranker, models[name], validation)


def _rule_ranker(weights: dict[str, float], names: Sequence[str], columns: Array) -> Ranker:
    columns = np.union1d(columns, columns_of(list(weights), names))
    return Ranker.linear(np.array([weights.get(names[column], 0) for column in columns]))._replace(columns=columns)


def summed_precision(ranker: Ranker, examples: Examples) -> float:
    """The sum of the lists' AP@12."""
    scores, hits = ranker.score(examples.features), np.zeros((examples.lists, K), bool)
    for row, (start, end) in enumerate(zip(examples.offsets, examples.offsets[1:], strict=False)):
        top = start + best(scores[start:end], K)
        hits[row, : len(top)] = examples.targets[top] > 0
    relevant = np.round(1 / np.maximum.reduceat(examples.targets, examples.offsets[:-1]) ** 2)
    return float(average_precision(hits, relevant)[:, -1].sum())
