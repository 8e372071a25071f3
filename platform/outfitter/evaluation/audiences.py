"""Scoring audiences: how many of an article's next buyers are among the customers picked for it."""

from typing import Any

import numpy as np
import polars as pl

from outfitter.evaluation.folds import Fold
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.scores import Scores
from outfitter_models.arrays import best, spans
from outfitter_models.personal.audiences import Buyers, demand

SIZE, DRAWS_IN_ALL, BATCH = 50, 1000, 20_000
RULES = ("past-buyers", "most-active")


class AudienceEvaluation:
    """Articles are drawn as often as they sell. Only customers with a history count: nobody can pick a stranger."""

    def __init__(self, plan: Plan) -> None:
        self.draws, self.scores = max(DRAWS_IN_ALL // plan.folds, 1), Scores()

    def add(self, fold: Fold) -> None:
        past, day, personal = fold.past, fold.days.start, fold.model.personal(fold.state)
        everyone = np.arange(past.shop.customers.height)
        buyers = Buyers.of(
            (past.everyone.histories.before(day, everyone[s]) for s in spans(len(everyone), BATCH)), personal
        )
        known = pl.col("customer").is_in(np.flatnonzero(buyers.activity)), pl.col("article").is_in(fold.rows)
        bought = fold.bought.filter(known).select("article", "customer").unique(maintain_order=True)
        drawn = np.random.default_rng(day).permutation(bought["article"].to_numpy())[: self.draws]
        if not len(drawn):
            return
        asked, times = np.unique(drawn, return_counts=True)
        articles = np.searchsorted(fold.rows, asked)
        shortlists = [buyers.shortlist(personal, article, SIZE) for article in articles]
        listed = np.unique(np.concatenate(shortlists))
        customers = past.customers(day, listed)

        for in_shop, weight, article, shortlist in zip(asked, times, articles, shortlists, strict=True):
            chances = demand(personal, customers.before(day, np.searchsorted(listed, shortlist)), article)
            before = buyers.bought[:, article].toarray()
            picked = {
                "outfitter": shortlist[best(chances, SIZE)],
                "past-buyers": best(before + 1e-6 * buyers.activity, SIZE),
                "most-active": best(buyers.activity, SIZE),
            }
            truth = bought.filter(article=in_shop)["customer"].to_numpy()
            for name, audience in picked.items():
                recall = np.isin(truth, audience).mean(keepdims=True)
                measures = {"recall": recall, "new articles": np.where(before.any(), np.nan, recall)}
                self.scores.add(name, np.array([in_shop]), measures, np.array([weight]))

    def results(self) -> dict[str, Any]:
        if not self.scores.measures:
            return {}
        return {
            "size": SIZE,
            "articles": len(self.scores.values("outfitter", "recall")),
            "methods": {name: self.scores.means(name) for name in ("outfitter", *RULES)},
            "against": {measure: self.scores.comparisons(measure, RULES) for measure in ("recall", "new articles")},
        }
