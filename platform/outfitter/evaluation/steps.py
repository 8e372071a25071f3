"""Scoring one step ahead: the next step of a visit, and each customer's last purchase."""

from typing import Any

import numpy as np

from outfitter.evaluation.folds import Fold
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.scores import Scores
from outfitter.releases.conversion import histories_of
from outfitter.shop import Shop
from outfitter_models.arrays import Array, spans
from outfitter_models.baselines.personal import Baselines
from outfitter_models.data.history import PURCHASE, Histories, next_steps, steps_back
from outfitter_models.personal.training import MOMENTS_EACH
from outfitter_models.ranking import metrics

CASES_IN_ALL, BATCH = 10_000, 500
# The lengths that papers report.
LENGTHS = {"next_step": 20, "last_purchase": 10}
# Deep enough to leave a full list once a customer's own articles are struck out.
DEPTH = 250
RIVALS = ("item-knn", "nearest-visits", "best-sellers")


class StepEvaluation:
    """The model is that of the fold's first morning, and each case also has all that its own person did before it."""

    def __init__(self, shop: Shop, plan: Plan) -> None:
        self.shop, self.cases = shop, max(CASES_IN_ALL // plan.folds, 1)
        self.everyone = histories_of(shop.sales, shop.customers.height)
        self.scores = {task: Scores() for task in LENGTHS}

    def add(self, fold: Fold) -> None:
        rows = np.full(self.shop.articles.height, -1, np.int32)
        rows[fold.rows] = np.arange(len(fold.rows))
        histories, random = self.everyone.renumbered(rows), np.random.default_rng(fold.days.start)
        steps = next_steps(histories, fold.days.start, fold.days.stop, MOMENTS_EACH)
        asked = {"next_step": (steps, steps), "last_purchase": self._last_purchases(histories, fold.days)}
        past = fold.past.everyone.histories.without_returns()
        baselines = Baselines(past, fold.days.start, np.ones(len(fold.rows), bool))
        fitted = (baselines.item_knn(), baselines.nearest_visits(), baselines.by_rule("best-sellers"))
        personal = fold.model.personal(fold.state)
        for task, (targets, ends) in asked.items():
            drawn = np.sort(random.permutation(len(targets))[: self.cases])
            for span in spans(len(drawn), BATCH):
                target, end = targets[drawn[span]], ends[drawn[span]]
                people, before = histories.owners_of(target), histories.up_to(end)
                customers = fold.past.as_on(fold.days.start, people, before)
                lists = {"outfitter": personal.recommend(customers, LENGTHS[task], baselines.allowed, DEPTH).article}
                lists |= {
                    name: rank(before.without_returns(), DEPTH) for name, rank in zip(RIVALS, fitted, strict=True)
                }
                for name, found in lists.items():
                    found = _without_own(found, before) if task == "last_purchase" else found
                    hits = found[:, : LENGTHS[task]] == histories.entries["article"][target, None]
                    self.scores[task].add(name, people, metrics.of_one_hit(hits))

    def _last_purchases(self, histories: Histories, days: range) -> tuple[Array, Array]:
        """Each returning customer's last purchase on these days if it is new to them, and where its basket starts."""
        entries = histories.entries[: histories.offsets[self.shop.customers.height]]
        bought = np.flatnonzero(
            (entries["day"] >= days.start) & (entries["day"] < days.stop) & (entries["kind"] == PURCHASE)
        )
        owners, found = histories.owners_of(bought), []
        for last, owner in zip(*(part[np.diff(owners, append=-1) != 0] for part in (bought, owners)), strict=True):
            history = entries[histories.offsets[owner] : last + 1]
            earlier = history[steps_back(history) > 0]
            if len(earlier) and history["article"][-1] not in earlier["article"][earlier["kind"] == PURCHASE]:
                found.append((last, histories.offsets[owner] + len(earlier)))
        targets, ends = np.array(found, np.int64).reshape(-1, 2).T
        return targets, ends

    def results(self) -> dict[str, dict[str, Any]]:
        return {
            task: _results(scores, LENGTHS[task]) if scores.measures else {} for task, scores in self.scores.items()
        }


def _results(scores: Scores, length: int) -> dict[str, Any]:
    return {
        "length": length,
        "cases": len(scores.values("outfitter", "mrr")),
        "methods": {name: scores.means(name) for name in scores.measures},
        "against": {measure: scores.comparisons(measure, RIVALS) for measure in ("hit_rate", "mrr")},
    }


def _without_own(lists: Array, histories: Histories) -> Array:
    bought = histories.purchases()
    return metrics.without(lists, metrics.Truth.of(bought.owners(), bought.entries["article"]).hits(lists))
