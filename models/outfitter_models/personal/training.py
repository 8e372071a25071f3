"""Training the personal ranker on past cut-offs, and validating it against the baselines."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, best, offsets_of, spans
from outfitter_models.data.history import PURCHASE, Customers, Histories, next_steps
from outfitter_models.personal.model import Personal
from outfitter_models.personal.rules import RULES, rule_weights
from outfitter_models.personal.visit_features import SEQUENCE_FEATURES
from outfitter_models.ranking.metrics import Truth, average_precision
from outfitter_models.ranking.ranker import (
    SMALL,
    Examples,
    Ranker,
    columns_of,
    fit_linear,
    fit_ranker,
    softmax_loss,
    with_importance,
    with_more_trees,
)

K = 12
MAX_CUTOFFS = 104
BUYERS_IN_ALL, BUYERS_PER_CUTOFF = 60_000, 15_000
MOMENTS_IN_ALL, MOMENTS_EACH, VISIT_CUTOFFS = 36_000, 20, 3
SEQUENCE_STAGES = 4
# The sequence model is kept if it lowers the linear ranker's held-out loss by this share.
WORTHWHILE = 0.001
VALIDATION_SHARE = 0.2
MIN_LISTS = 100
NEGATIVES_KEPT = 100


class Cutoff(NamedTuple):
    """A past morning, and some of the customers who went on to buy in the `days` that start on it.

    `moments` are some of the steps within visits on those days, as positions among everyone's entries.
    """

    days: range
    buyers: Array
    moments: Array
    validates: bool

    @property
    def cases(self) -> int:
        return len(self.buyers) + len(self.moments)


class Choice(NamedTuple):
    """The model to serve. `validation` has each model's MAP@12, and is empty when there was too little data."""

    name: str
    ranker: Ranker
    holdout_ranker: Ranker  # The same before it was trained on the cut-offs that validate.
    validation: dict[str, float]
    reads_sequence: bool = False


def default_horizon(days: int) -> int:
    """A week, or less where the data would not give five cut-offs to learn from."""
    return min(max(days // 6, 1), 7)


def buyers_during(histories: Histories, days: range, customers: int) -> Array:
    """Those of the first `customers` who bought. Any after them are guests, whom nobody can ask about."""
    entries = histories.entries[: histories.offsets[customers]]
    bought = (entries["day"] >= days.start) & (entries["day"] < days.stop) & (entries["kind"] == PURCHASE)
    return np.unique(histories.owners_of(np.flatnonzero(bought)))


def purchases_during(histories: Histories, days: range, buyers: Array) -> Truth:
    bought = histories.during(days, buyers).purchases()
    return Truth.of(bought.owners(), bought.entries["article"])


def plan_cutoffs(histories: Histories, customers: int, days: range, horizon: int, seed: int) -> list[Cutoff]:
    """Newest first, until there are enough buyers, or a few in a shop with none. The newest fifth of cases validate."""
    random, found, total = np.random.default_rng(seed), list[Cutoff](), 0
    browses, sells = (len(part.entries) > 0 for part in (histories.browsing(), histories.sales()))
    for start in range(days.stop - horizon, days.start, -horizon)[:MAX_CUTOFFS]:
        window = range(start, start + horizon)
        buyers = buyers_during(histories, window, customers)
        moments = next_steps(histories, start, window.stop, MOMENTS_EACH) if browses else buyers[:0]
        if len(buyers) or len(moments):
            found.append(Cutoff(window, np.sort(random.permutation(buyers)[:BUYERS_PER_CUTOFF]), moments, False))
            total += len(found[-1].buyers)
        if total >= BUYERS_IN_ALL or (not sells and len(found) >= VISIT_CUTOFFS and _enough_moments(found)):
            break
    each = MOMENTS_IN_ALL // max(len(found), VISIT_CUTOFFS)
    found = [cutoff._replace(moments=np.sort(random.permutation(cutoff.moments)[:each])) for cutoff in found]
    newer = offsets_of(np.array([cutoff.cases for cutoff in found]))
    return [
        cutoff._replace(validates=i == 0 or newer[i + 1] <= VALIDATION_SHARE * newer[-1])
        for i, cutoff in enumerate(found)
    ]


def _enough_moments(cutoffs: Sequence[Cutoff]) -> bool:
    return sum(len(cutoff.moments) for cutoff in cutoffs) >= MOMENTS_IN_ALL


def sequence_mornings(cutoffs: Sequence[Cutoff], now: int) -> list[int]:
    """When the sequence model's stages end, oldest first. A cut-off uses the latest that is not after it."""
    spread = np.linspace(0, len(cutoffs) - 1, SEQUENCE_STAGES if cutoffs else 0).round().astype(int)
    return sorted({now, *(cutoffs[number].days.start for number in spread)})


def examples_at(
    cutoff: Cutoff, customers: Customers, visits: Customers, histories: Histories, personal: Personal, seed: int
) -> Examples:
    """`customers` are the buyers on that morning, and `visits` whoever took each of the moments' steps, just before."""
    parts = []
    for span in spans(len(cutoff.buyers), 256):
        truth = purchases_during(histories, cutoff.days, cutoff.buyers[span])
        parts.append(_examples(customers.part(span), truth, personal, cutoff.validates, seed + span.start))
    for span in spans(len(cutoff.moments), 256):
        chosen = histories.entries["article"][cutoff.moments[span]]
        truth = Truth.of(np.arange(len(chosen)), chosen)
        parts.append(_examples(visits.part(span), truth, personal, cutoff.validates, seed + span.start))
    return Examples.joined(parts)


def _examples(customers: Customers, truth: Truth, personal: Personal, whole: bool, seed: int) -> Examples:
    """A list that holds nothing they chose is dropped."""
    count = customers.histories.customers
    found = personal.candidates(customers, K, np.ones(personal.catalogue.size, bool))
    owner = np.repeat(np.arange(count), np.diff(found.offsets))
    # Average precision divides a hit by the number bought. The root of that wastes fewer of the examples.
    bought = np.minimum(truth.counts(count), K)
    targets = truth.holds(owner, found.article[: len(owner)]) / np.sqrt(bought)[owner]
    examples = Examples(found.offsets, found.features[:, : len(owner)], targets.astype(np.float32))
    examples = examples.where((np.bincount(owner, targets) > 0)[owner])
    return examples if whole else examples.thinned(NEGATIVES_KEPT, seed)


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
    without_sequence = columns[[names[column] not in SEQUENCE_FEATURES for column in columns]]
    models = {rule: _rule_ranker(rule_weights(rule), names, without_sequence) for rule in RULES}
    older = [part for part, cutoff in zip(examples, cutoffs, strict=True) if not cutoff.validates]
    newest = [part for part, cutoff in zip(examples, cutoffs, strict=True) if cutoff.validates]
    if sum(part.lists for part in older) < MIN_LISTS or not any(part.lists for part in newest):
        return Choice("repurchase", models["repurchase"], models["repurchase"], {})

    past, held_out = Examples.joined(older), Examples.joined(newest)
    linear, plain = (fit_linear(past.of_columns(one))._replace(columns=one) for one in (columns, without_sequence))
    if _loss(linear, held_out) > (1 - WORTHWHILE) * _loss(plain, held_out):
        linear, columns = plain, without_sequence
    past, start = past.of_columns(columns), linear._replace(columns=np.arange(len(columns)))
    learned = fit_ranker(past, seed, held_out.of_columns(columns), start)
    models = {"ranker": learned._replace(columns=columns)} | models
    cases = sum(cutoff.cases for cutoff in cutoffs if cutoff.validates)
    validation = {name: summed_precision(ranker, held_out) / cases for name, ranker in models.items()}
    name = max(validation, key=validation.__getitem__)
    ranker = models[name]
    if name == "ranker":
        check = held_out.thinned(NEGATIVES_KEPT, seed).of_columns(columns)
        past = Examples.joined([past, check])
        ranker = fit_ranker(past, seed) if past.lists < SMALL else with_more_trees(learned, past, seed)
        ranker = with_importance(ranker, check, seed)._replace(columns=columns)
    return Choice(name, ranker, models[name], validation, any(names[i] in SEQUENCE_FEATURES for i in ranker.columns))


def _loss(ranker: Ranker, examples: Examples) -> float:
    return softmax_loss(ranker.score(examples.features), examples.offsets, examples.targets)[0]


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
