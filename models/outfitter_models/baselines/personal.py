"""The simple recommenders that Outfitter is measured against. Each maps histories to (customers, k) of articles."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from outfitter_models.arrays import Array, Neighbours, closest, top_scored
from outfitter_models.data.history import Histories
from outfitter_models.personal.rules import RULES

Method = Callable[[Histories, int], Array]
NEAREST_VISITS = 100


def sales_counts(sales: Histories, articles: int, since: float = -np.inf) -> Array:
    recent = sales.entries[sales.entries["day"] >= since]
    return np.bincount(recent["article"], recent["quantity"], articles)


def purchase_matrix(histories: Histories, articles: int) -> sparse.csr_matrix:
    """(customers, articles): on how many days each customer bought each article."""
    ones = np.ones(len(histories.entries), np.float32)
    return sparse.csr_matrix(
        (ones, (histories.owners(), histories.entries["article"])), (histories.customers, articles)
    )


class Baselines:
    """Fitted on `sales`: everyone's purchases before `now`. Every list is filled up with last week's best sellers."""

    def __init__(self, sales: Histories, now: int, allowed: Array, seed: int = 0) -> None:
        self.sales, self.allowed, self.seed, self.size = sales, allowed, seed, len(allowed)
        self.offered = np.flatnonzero(allowed)
        week, ever = sales_counts(sales, self.size, now - 7), sales_counts(sales, self.size)
        self.by_sales = self.offered[np.lexsort((-ever[self.offered], -week[self.offered]))]

    def filled(self, lists: Array, k: int) -> Array:
        result = np.full((len(lists), k), -1, np.int32)
        best_sellers = self.by_sales[:k].tolist()
        for row, articles in zip(result, lists, strict=True):
            chosen = list(dict.fromkeys([*articles[articles >= 0].tolist(), *best_sellers]))[:k]
            row[: len(chosen)] = chosen
        return result

    def by_rule(self, rule: str) -> Method:
        """One of RULES. It looks at every purchase, whereas a ranker sees only its candidates."""

        def recommend(histories: Histories, k: int) -> Array:
            lists = Neighbours.none(histories.customers, k).article
            for customer, row in enumerate(lists if RULES[rule] else ()):
                articles = histories.of_customer(customer)["article"]
                own = _ordered(articles[self.allowed[articles]].tolist(), RULES[rule])[:k]
                row[: len(own)] = own
            return self.filled(lists, k)

        return recommend

    def by_profile(self, profiles: Callable[[Histories], Any], vectors: Any, penalty: Array | None = None) -> Method:
        """Rank by profile · vector, less `penalty`. Either may be sparse."""
        offered = vectors[self.offered].T

        def recommend(histories: Histories, k: int) -> Array:
            known = np.flatnonzero(np.diff(histories.offsets))
            lists = Neighbours.none(histories.customers, k).article
            if len(known):
                asked = profiles(histories)[known]

                def score(span: slice) -> Array:
                    scores = asked[span] @ offered
                    scores = scores.toarray() if sparse.issparse(scores) else scores
                    return np.asarray(scores if penalty is None else scores - penalty[self.offered])

                lists[known] = top_scored(score, len(known), self.offered, k).article
            return self.filled(lists, k)

        return recommend

    def svd(self, rank: int = 10) -> Method:
        from sklearn.utils.extmath import randomized_svd

        axes = randomized_svd(purchase_matrix(self.sales, self.size), rank, random_state=self.seed)[2].T
        return self.by_profile(lambda histories: purchase_matrix(histories, self.size) @ axes, axes)

    def als(self, factors: int = 64) -> Method:
        """`implicit`'s ALS. Articles already bought stay in, since buying again is the strongest signal there is."""
        model = fit_als(purchase_matrix(self.sales, self.size), factors, self.seed)

        def profiles(histories: Histories) -> Array:
            bought = purchase_matrix(histories, self.size)
            return np.asarray(model.recalculate_user(np.arange(histories.customers), bought))

        return self.by_profile(profiles, model.item_factors)

    def like_history(self, vectors: Any) -> Method:
        """Cosine between each article's unit vector and the sum over everything that the customer bought."""
        return self.by_profile(lambda histories: purchase_matrix(histories, self.size) @ vectors, vectors)

    def item_knn(self) -> Method:
        """Cosine between the people who chose each article and those who chose the customer's last."""
        people = normalize(purchase_matrix(self.sales, self.size).sign().T.tocsr())
        return self.by_profile(lambda histories: people[last_purchases(histories)], people, self._tie_breaks())

    def nearest_visits(self) -> Method:
        """What the people with the most similar histories chose, with later steps counting most (V-SKNN)."""
        chosen = purchase_matrix(self.sales, self.size).sign()
        others = normalize(chosen).T.tocsr()

        def neighbours(histories: Histories) -> sparse.csr_matrix:
            back = np.repeat(histories.offsets[1:], np.diff(histories.offsets)) - np.arange(len(histories.entries))
            cells, shape = (histories.owners(), histories.entries["article"]), (histories.customers, self.size)
            likeness = sparse.csr_matrix((1 / back, cells), shape, np.float32) @ others
            for row in np.split(likeness.data, likeness.indptr[1:-1]):
                row[np.argsort(-row, kind="stable")[NEAREST_VISITS:]] = 0
            likeness.eliminate_zeros()
            return likeness

        return self.by_profile(neighbours, chosen.T.tocsr(), self._tie_breaks())

    def _tie_breaks(self) -> Array:
        return np.asarray(-1e-6 * np.log1p(sales_counts(self.sales, self.size)), np.float32)

    def neighbours(self, vectors: Array, euclidean: bool = False) -> Method:
        """The articles nearest to the customer's last purchase, itself first."""
        if not euclidean:
            vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        penalty = np.where(vectors.any(axis=1), (vectors**2).sum(axis=1) / 2, np.inf)
        return self.by_profile(lambda histories: vectors[last_purchases(histories)], vectors, penalty)

    def in_cluster(self, vectors: Array, clusters: Array) -> Method:
        """The articles nearest to the last purchase inside its style cluster."""

        def recommend(histories: Histories, k: int) -> Array:
            lists = Neighbours.none(histories.customers, k).article
            last = last_purchases(histories)
            cluster_of = np.append(clusters, -1)[last]
            for cluster in np.unique(cluster_of[cluster_of >= 0]):
                rows = np.flatnonzero((clusters == cluster) & self.allowed)
                lists[cluster_of == cluster] = closest(vectors[last[cluster_of == cluster]], vectors[rows], rows, k)
            return self.filled(lists, k)

        return recommend


def _ordered(bought: list[int], features: Sequence[str]) -> list[int]:
    """The distinct articles of one customer's purchases, which come oldest first, highest in `features` first."""
    values = {"bought_recency": {article: i for i, article in enumerate(bought)}, "times_bought": Counter(bought)}
    distinct = list(set(bought))
    for name in reversed(features):
        distinct.sort(key=values[name].__getitem__, reverse=True)
    return distinct


def last_purchases(histories: Histories) -> Array:
    """Each customer's last article, or -1."""
    articles = np.concatenate([[-1], histories.entries["article"]])
    return np.where(np.diff(histories.offsets) > 0, articles[histories.offsets[1:]], -1)


def fit_als(purchases: sparse.csr_matrix, factors: int, seed: int) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, regularization=0.05, alpha=20, iterations=15, random_state=seed)
        model.fit(purchases, show_progress=False)
    return model
