import copy

import numpy as np
import pytest
import torch

from known_steps import ARTICLES, DAYS, NO_LOOK, known_steps, share_foreseen, visits_from
from outfitter_models.arrays import Neighbours, nearest, unit
from outfitter_models.data.history import CART, ENTRY, PURCHASE, RETURN, VIEW, steps_back
from outfitter_models.sequence.index import ScanIndex, likeliest
from outfitter_models.sequence.model import age_band, intent_of
from outfitter_models.sequence.training import Steps, _Model, fit_stages
from outfitter_models.worker_group import WorkerGroup

MORNINGS = [1, DAYS - 2, DAYS]


@pytest.fixture(scope="module")
def run():
    saved = []
    group = WorkerGroup(save=lambda state: saved.append(copy.deepcopy(state)))
    return fit_stages(Steps.of(known_steps()), NO_LOOK, MORNINGS, 0, group), saved


def test_it_learns_what_comes_next_once_there_is_enough_to_learn_from(run):
    too_early, *later = run[0]
    assert too_early is None
    assert min(map(share_foreseen, later)) > 0.9


def test_a_stage_knows_nothing_of_later_days(run):
    other = known_steps()
    other.entries["article"][other.entries["day"] >= MORNINGS[1]] //= 2
    np.testing.assert_equal(fit_stages(Steps.of(other), NO_LOOK, MORNINGS, 0, WorkerGroup())[1], run[0][1])


def test_it_resumes_from_a_checkpoint_to_the_same_result(run):
    resumed = fit_stages(Steps.of(known_steps()), NO_LOOK, MORNINGS, 0, WorkerGroup(restored=run[1][0]))
    np.testing.assert_equal(resumed, run[0])


def test_an_article_that_nobody_has_chosen_takes_the_place_of_those_that_it_looks_like():
    look = unit(np.random.default_rng(0).normal(size=(ARTICLES, 32)))
    (learned,) = fit_stages(Steps.of(known_steps()), look, [DAYS], 0, WorkerGroup())
    everyone, by_look_alone = np.arange(ARTICLES), Neighbours.none(ARTICLES, 5)
    for alike, least in ((by_look_alone, 0.5), (nearest(look, look, everyone, 5), 0.99)):
        vectors = learned.applied(look).extended(look, alike).vectors
        assert np.mean((vectors[ARTICLES:] @ vectors[:ARTICLES].T).argmax(axis=1) == everyone) > least


def test_serving_works_out_what_training_does():
    torch.manual_seed(0)
    model = _Model(ARTICLES, NO_LOOK.shape[1]).requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(std=0.3)
    sequence = model.learned(np.ones(ARTICLES)).applied(NO_LOOK)
    history = np.zeros(6, ENTRY)
    history["article"], history["day"] = [5, 9, 5, 30, 2, 7], [1, 20, 21, 40, 41, 41]
    history["kind"] = [PURCHASE, VIEW, RETURN, CART, PURCHASE, PURCHASE]
    read = history[history["kind"] != RETURN]
    described = [0] * 5, [4, 3, 1, 0, 0], [age_band(41 - day) for day in read["day"]], read["kind"].tolist()
    trained = model.intents(torch.tensor(sequence.vectors[read["article"]]), *map(torch.tensor, described), 1)
    np.testing.assert_allclose(intent_of(history, steps_back(history), sequence), trained[0], atol=1e-5)


def test_the_scan_finds_what_exact_search_does(run):
    sequence, visit = run[0][-1].applied(NO_LOOK), visits_from(np.array([7])).entries
    index = ScanIndex.of(sequence, np.ones(ARTICLES), np.zeros(ARTICLES, bool))
    intent, allowed = intent_of(visit, steps_back(visit), sequence), np.arange(ARTICLES) % 3 > 0
    exact = np.argsort(np.where(allowed, -sequence.vectors @ intent, np.inf))[:10]
    assert len(np.intersect1d(likeliest(index, intent, allowed, 10), exact)) >= 9
