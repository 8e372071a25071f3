import copy

import numpy as np
import pytest
import torch

from known_pairs import KINDS, MODES, known_pairs
from outfitter_models.craft.networks import Networks, squared_distances
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.craft.training import Game, Recipe, Trained, fit_networks
from outfitter_models.data.catalogue import BOTTOM, CHILDREN, DRESS, MEN, NO_SLOT, TOP, UNISEX, WOMEN
from outfitter_models.worker_group import WorkerGroup


def test_the_generator_covers_every_mode_and_no_other():
    garments, pairs, kind = known_pairs()
    trained = fit_networks(garments, pairs, Recipe(steps=360), WorkerGroup())
    craft = Networks.from_arrays(trained.arrays, published=False)
    tops = np.flatnonzero(garments.slot == TOP)
    for bottom_kind in range(KINDS):
        bottoms = garments.content[(garments.slot == BOTTOM) & (kind == bottom_kind)]
        samples = craft.samples(craft.conditions(bottoms[:5], TOP), count=200)
        landed = kind[tops[squared_distances(samples, craft.targets(garments.content[tops])).argmin(axis=2)]]
        shares = np.bincount(landed.ravel(), minlength=KINDS) / landed.size
        modes = (bottom_kind + np.arange(MODES)) % KINDS
        assert shares[modes].min() > 0.15
        assert shares[modes].sum() > 0.9
    assert not trained.collapsed


@pytest.mark.parametrize("published", [False, True])
def test_training_resumes_from_a_checkpoint_to_the_same_weights(published):
    garments, pairs, _ = known_pairs()
    recipe, saved = Recipe(published, steps=12), []
    whole = fit_networks(garments, pairs, recipe, WorkerGroup(save=lambda state: saved.append(copy.deepcopy(state))))
    resumed = fit_networks(garments, pairs, recipe, WorkerGroup(restored=saved[2]))
    for name, weights in whole.arrays.items():
        np.testing.assert_array_equal(resumed.arrays[name], weights, name)


def test_samples_that_hardly_vary_count_as_collapse():
    garments, pairs, _ = known_pairs()
    # As published, noise of length one is lost among features many times as long.
    loud = garments._replace(content=garments.content * 100)
    assert fit_networks(loud, pairs, Recipe(published=True, steps=12), WorkerGroup()).collapsed
    assert not Trained({}, recall=0, spread=0.8).collapsed


def test_the_published_networks_are_the_papers():
    craft = Networks(published=True)

    def shape(network):
        return [getattr(layer, "out_features", type(layer).__name__) for layer in network.layers]

    hidden = [256, "BatchNorm1d", "LeakyReLU"] * 2
    assert (shape(craft.generator), shape(craft.discriminator)) == ([*hidden, 128], [*hidden, 1])
    assert craft.generator.layers[0].in_features == craft.discriminator.layers[0].in_features == 256
    assert craft.generator.layers[2].negative_slope == 0.2
    torch.testing.assert_close(craft.generator.noise(5).norm(dim=1), torch.ones(5))
    game = Game(craft.generator, craft.discriminator, WorkerGroup())
    assert [optimiser.defaults["lr"] for optimiser in game.optimisers] == [0.0002, 0.0002]


def pairs_of(slots, audiences, groups):
    garments = Garments(np.zeros((len(slots), 0)), np.array(slots), np.array(audiences), np.arange(len(slots)))
    group = np.repeat(np.arange(len(groups)), [len(members) for members in groups])
    return Pairs.within(group, np.concatenate(groups), np.zeros(len(group), int), garments)


def test_only_what_one_person_wears_at_once_is_paired():
    slots = [BOTTOM, TOP, TOP, TOP, TOP, DRESS, NO_SLOT]
    audiences = [WOMEN, WOMEN, MEN, CHILDREN, UNISEX, WOMEN, WOMEN]
    pairs = pairs_of(slots, audiences, [[0, 1, 1, 2, 3, 4, 5, 6]])
    assert sorted(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True)) == [(0, 1), (0, 4), (1, 0), (4, 0)]


def test_every_basket_weighs_the_same_and_a_huge_one_costs_little():
    pairs = pairs_of([BOTTOM] * 500 + [TOP] * 500, [WOMEN] * 1000, [[0, 500], [0, 1, 500, 501, 502], list(range(1000))])
    assert np.bincount(pairs.group, pairs.weight) == pytest.approx([1, 1, 1])
    assert pairs.size < 16 * 1000
