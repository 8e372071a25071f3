import lightgbm
import numpy as np
import pytest

from outfitter_models.personal.rules import BROWSING
from outfitter_models.personal.training import Cutoff, choose_ranker
from outfitter_models.ranking.ranker import Examples, Ranker, _with_trees, fit_linear

NAMES = ["bought_recency", "sales_last_week", "sales_180d", "other", "times_bought", *BROWSING, "sequence_score"]


def test_compiled_trees_score_as_lightgbm_does():
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 6)).astype(np.float32).round(1)
    target = np.sin(3 * rows[:, 0]) * rows[:, 1] + (rows[:, 2] > 0)
    options = {"num_leaves": 32, "use_missing": False, "boost_from_average": False, "verbosity": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(rows, target), 40)
    ranker = _with_trees(
        Ranker.linear(np.zeros(6)), [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    )
    assert ranker.score(rows.T) == pytest.approx(booster.predict(rows), abs=1e-4)


def test_a_feature_that_was_only_rounding_noise_in_training_does_not_decide_later():
    random = np.random.default_rng(0)
    telling, idle = random.normal(size=(2, 300, 20)).astype(np.float32)
    hits = (telling == telling.max(axis=1, keepdims=True)).ravel().astype(np.float32)
    ranker = fit_linear(Examples(np.arange(301) * 20, np.stack([telling.ravel(), 1e-5 * idle.ravel()]), hits))
    assert np.corrcoef(ranker.score(np.stack([telling.ravel(), idle.ravel()])), telling.ravel())[0, 1] > 0.999


def choice(older, newest, lists=150, only=None):
    """The hit of each list is the candidate highest in feature `older` at first, and in `newest` in validation."""
    random = np.random.default_rng(0)

    def examples(feature):
        features = random.random((len(NAMES), lists, 20), np.float32)
        features[5:-1] = 0  # Nobody has browsed.
        hits = features[feature] == features[feature].max(axis=1, keepdims=True)
        return Examples(np.arange(lists + 1) * 20, features.reshape(len(NAMES), -1), hits.ravel().astype(np.float32))

    cutoffs = [Cutoff(range(1), np.arange(lists), np.arange(0), validates) for validates in (True, False)]
    return choose_ranker(cutoffs, [examples(newest), examples(older)], NAMES, seed=0, only=only)


def test_the_ranker_is_served_when_it_wins():
    found = choice(older=3, newest=3, lists=1000)
    assert found.name == "ranker"
    assert found.validation["ranker"] > 0.9
    assert found.ranker.importance.argmax() == 3


@pytest.mark.parametrize(("feature", "name"), [(0, "repurchase"), (1, "best-sellers"), (4, "most-bought")])
def test_a_baseline_is_served_when_the_ranker_loses_to_it(feature, name):
    assert choice(older=3, newest=feature).name == name


@pytest.mark.parametrize("telling", ["other", "sequence_score"])
def test_the_sequence_model_is_left_out_unless_it_helps(telling):
    found = choice(older=NAMES.index(telling), newest=NAMES.index(telling))
    assert found.reads_sequence == (telling == "sequence_score")


def test_too_little_data_falls_back_on_repurchase():
    found = choice(older=3, newest=3, lists=20)
    assert (found.name, found.validation) == ("repurchase", {})


def test_a_ranker_trained_on_some_features_never_reads_the_others():
    found = choice(older=3, newest=3, lists=1000, only=["other", "sales_180d"])
    assert (found.name, found.ranker.columns.tolist(), found.ranker.importance.argmax()) == ("ranker", [2, 3], 1)
    features = np.full((len(NAMES), 2), np.nan)
    features[2:4] = [[0.5, 0.5], [0.1, 0.9]]
    for ranker in (found.ranker, found.holdout_ranker):
        assert np.diff(ranker.score(features)) > 0


def test_a_baseline_keeps_the_features_that_define_it():
    found = choice(older=3, newest=4, only=["other"])
    assert (found.name, found.validation["most-bought"]) == ("most-bought", pytest.approx(1, abs=0.02))


def test_a_ranker_refuses_too_few_features():
    with pytest.raises(ValueError, match="not given"):
        Ranker.linear(np.ones(3)).score(np.ones((2, 5)))
