"""Scoring personal recommendations, pooled over folds."""

from collections import defaultdict
from typing import Any, cast, get_args

import numpy as np
import polars as pl

from outfitter.evaluation.folds import Fold
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.scores import Scores
from outfitter.names import PersonalMethod
from outfitter.releases.model import ShopState
from outfitter.shop import Shop
from outfitter.training.methods import ArticleVectors, PersonalMethods
from outfitter_models.arrays import Array
from outfitter_models.baselines.personal import sales_counts
from outfitter_models.personal.model import Lists
from outfitter_models.personal.sources import DEFAULT_QUOTAS, SOURCE_NAMES
from outfitter_models.personal.training import K
from outfitter_models.ranking import metrics
from outfitter_models.ranking.metrics import Truth
from outfitter_models.ranking.selection import select

LONGEST = 50
# Deep enough to leave a full list once a customer's own articles are struck out.
DEPTH = 250
SAMPLES = 6
UNVARIED = "outfitter, diversity 0"
GROUPS = ("new customers", "returning customers", "new articles", "new to the customer")


class PersonalEvaluation:
    def __init__(self, shop: Shop, plan: Plan) -> None:
        self.shop, self.plan, self.scores = shop, plan, Scores()
        self.curves: dict[str, Array] = defaultdict(lambda: np.zeros(LONGEST))
        self.shown: dict[str, Array] = defaultdict(lambda: np.zeros(shop.articles.height + 1, bool))
        self.vectors: ArticleVectors | None = None
        self.samples: list[dict[str, list[int]]] = []

    def add(self, fold: Fold) -> None:
        known = fold.bought.filter(pl.col("customer") >= 0)
        buyers, owners = np.unique(known["customer"].to_numpy(), return_inverse=True)
        if not len(buyers):
            return
        truth = Truth.of(owners, known["article"].to_numpy())
        customers = fold.past.customers(fold.days.start, buyers)
        past, allowed = customers.histories.purchases(), np.ones(len(fold.rows), bool)
        own = Truth.of(past.owners(), fold.rows[past.entries["article"]])
        personal, kinds = fold.model.personal(fold.state), fold.state.known_themes.kind
        ranked = personal.recommend(customers, LONGEST, allowed, keep=DEFAULT_QUOTAS.sum())
        self._score_sources(ranked._replace(article=fold.in_shop(ranked.article)), truth, buyers)
        ours = {UNVARIED: ranked.article, "outfitter": _varied(ranked, fold.state)}

        if self.vectors is None or not self.shop.has_catalogue:
            self.vectors = ArticleVectors(fold.past.shop, fold.past.embeddings)
        methods = PersonalMethods(fold.past.shop, allowed, self.vectors, self.plan.distance)
        sales = sales_counts(methods.baselines.sales, len(fold.rows))
        sold = np.isin(truth.articles, fold.rows[sales > 0])
        returning = np.diff(past.offsets) > 0
        usable = [
            name for name in get_args(PersonalMethod) if self.plan.includes(name) and not self.vectors.lacks(name)
        ]
        for name in [*usable, UNVARIED]:
            deep = ours[name] if name in ours else methods.fitted(cast(PersonalMethod, name))(past, DEPTH)
            top, lists = deep[:, :K], fold.in_shop(deep)
            hits, relevant = truth.hits(lists[:, :LONGEST]), truth.counts(len(buyers))
            precision = metrics.average_precision(hits, relevant)
            self.curves[name] += precision.sum(axis=0)
            self.shown[name][lists[:, :K]] = True
            measures = {
                "map": precision[:, K - 1],
                "recall": metrics.recall(hits[:, :K], relevant),
                "ndcg": metrics.ndcg(hits[:, :K], relevant),
                "novelty": metrics.novelty(top, sales),
                "diversity": metrics.diversity(top, fold.state.catalogue.look),
                "monotony": np.where(returning, metrics.monotony(top, kinds), np.nan),
                "new customers": np.where(returning, np.nan, precision[:, K - 1]),
                "returning customers": np.where(returning, precision[:, K - 1], np.nan),
                "new articles": _precision(lists, Truth(truth.keys[~sold])),
                "new to the customer": _precision(
                    metrics.without(lists, own.hits(lists)), Truth(np.setdiff1d(truth.keys, own.keys))
                ),
            }
            self.scores.add(name, buyers, measures)
        self.samples = [
            {
                "bought before": fold.rows[past.of_customer(i)["article"][-K:]].tolist(),
                "recommended": fold.in_shop(ours["outfitter"][i, :K]).tolist(),
                "bought next": truth.articles[truth.owners == i][:K].tolist(),
            }
            for i in np.random.default_rng(0).permutation(np.flatnonzero(returning))[:SAMPLES]
        ]

    def results(self) -> dict[str, Any]:
        scores = self.scores
        if not self.curves:
            return {}
        count = len(scores.values("outfitter", "map"))
        methods = {
            name: scores.means(name)
            | {
                "map_interval": scores.interval(name, "map"),
                "coverage": float(self.shown[name][:-1].mean()),
                "map_at_k": (curve / count).tolist(),
            }
            for name, curve in self.curves.items()
        }
        rivals = [name for name in methods if name not in ("outfitter", UNVARIED)]
        return {
            "customers": count,
            "sizes": {name: int(np.isfinite(scores.values("outfitter", name)).sum()) for name in GROUPS},
            "methods": methods,
            "against": {measure: scores.comparisons(measure, rivals) for measure in ("map", *GROUPS)},
            "sources": {name: scores.means(f"source {name}") for name in (*SOURCE_NAMES, "all")},
        }

    def _score_sources(self, ours: Lists, truth: Truth, buyers: Array) -> None:
        """Each source's recall, and the MAP@12 that is left without the candidates that only it found."""
        hits, relevant = truth.hits(ours.article), truth.counts(len(buyers))
        for bit, name in enumerate(SOURCE_NAMES):
            given = ours.sources >> bit & 1 > 0
            measures = {"candidates": given.sum(axis=1), "recall": metrics.recall(hits & given, relevant)}
            without = _precision(metrics.without(ours.article, ours.sources == 1 << bit), truth)
            self.scores.add(f"source {name}", buyers, measures | {"map_without": without})
        measures = {"candidates": (ours.article >= 0).sum(axis=1), "recall": metrics.recall(hits, relevant)}
        self.scores.add("source all", buyers, measures)


def _varied(ranked: Lists, state: ShopState) -> Array:
    """In the order in which they are served."""
    catalogue, kinds, lists = state.catalogue, state.known_themes.kind, ranked.article.copy()
    for articles, scores in zip(lists, ranked.score, strict=True):
        rows = articles[articles >= 0]
        order, _ = select(rows, scores[: len(rows)], len(rows), 0.0, catalogue.look, catalogue.product, kinds)
        articles[: len(order)] = rows[order]
    return lists


def _precision(lists: Array, truth: Truth) -> Array:
    """AP@12; NaN for the customers who bought nothing that counts."""
    relevant = truth.counts(len(lists))
    return np.where(relevant > 0, metrics.average_precision(truth.hits(lists[:, :K]), relevant)[:, -1], np.nan)
