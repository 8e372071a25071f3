from types import SimpleNamespace

import numpy as np
import pytest
from implicit.evaluation import ranking_metrics_at_k
from scipy import sparse

from outfitter_models.ranking import metrics


@pytest.mark.parametrize(("seed", "k"), [(0, 1), (1, 5), (2, 12), (3, 30)])
def test_map_and_ndcg_agree_with_implicit(seed, k):
    random = np.random.default_rng(seed)
    bought = random.random((200, 40)) < random.random((200, 1)) / 2
    bought[np.arange(200), random.integers(40, size=200)] = True
    lists = np.argsort(random.random((200, 40)) - bought / 4)[:, :k].astype(np.int32)
    model = SimpleNamespace(recommend=lambda users, *_, **__: (lists[users], None))
    theirs = ranking_metrics_at_k(model, sparse.csr_matrix((200, 40)), sparse.csr_matrix(bought * 1.0), k, False)

    truth = metrics.Truth.of(*np.nonzero(bought))
    hits, relevant = truth.hits(lists), truth.counts(200)
    assert metrics.average_precision(hits, relevant)[:, -1].mean() == pytest.approx(theirs["map"])
    assert metrics.ndcg(hits, relevant).mean() == pytest.approx(theirs["ndcg"])
    assert metrics.recall(hits, relevant) == pytest.approx(np.take_along_axis(bought, lists, 1).sum(1) / bought.sum(1))


def test_padding_is_never_a_hit_and_repeat_purchases_count_once():
    truth = metrics.Truth.of(np.array([0, 0, 1]), np.array([3, 3, 4]))
    assert truth.hits(np.array([[-1, 3], [-1, -1]])).tolist() == [[False, True], [False, False]]
    assert truth.counts(2).tolist() == [1, 1]


def test_list_measures():
    lists = np.array([[0, 1], [0, 2], [0, -1]])
    assert metrics.coverage(lists, 6) == 0.5
    assert metrics.diversity(lists, np.array([[1.0, 0], [1, 0], [0, 1]])).tolist() == [0, 1, 0]
    assert metrics.novelty(lists, np.array([3, 1, 1])).tolist() == [1.5, 1.5, 1]


def test_repeating_a_customer_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=400)
    once = metrics.mean_interval(values, np.ones(400), np.arange(400))
    assert once[1] - once[0] == pytest.approx(2 * 1.96 / 20, rel=0.15)
    assert metrics.mean_interval(np.tile(values, 5), np.ones(2000), np.tile(np.arange(400), 5)) == pytest.approx(once)
