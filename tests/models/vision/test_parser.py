import copy

import numpy as np
import pytest
import torch
from PIL import Image

from outfitter_models.data import catalogue
from outfitter_models.vision import parser
from outfitter_models.vision.parser_networks import BOTTOM, FEATURES, OUTERWEAR, TOP, WIDTH, Adapter, Head
from outfitter_models.vision.parser_training import overlaps


def test_boxes_are_tight_and_a_coat_is_not_a_top():
    mask = np.zeros((100, 60), np.uint8)
    mask[10:50, 10:20] = mask[10:50, 40:50] = OUTERWEAR
    mask[12:20, 28:30] = TOP  # Only a collar shows.
    mask[50:90, 15:45] = mask[0:2, 0:2] = BOTTOM
    found = {garment.slot: garment.box for garment in parser.garments_in(Image.new("RGB", (60, 100)), mask)}
    assert found == {catalogue.OUTERWEAR: (10, 10, 50, 50), catalogue.BOTTOM: (15, 50, 45, 90)}


def test_iou_counts_tops_and_outerwear_together_too():
    scores = overlaps([np.array([[1, 1, 2, 0]], np.uint8)], [np.array([[1, 4, 2, 2]], np.uint8)])
    assert (scores["top"], scores["top or outerwear"], scores["bottom"]) == (0.5, 1, 0.5)


@pytest.mark.parametrize("size", [parser.SIZE, parser.MASK_SIZE])
def test_the_two_views_differ_and_are_laid_back_onto_each_other(size):
    maps = torch.randn(3, 2, *size)
    views = parser.two_views(maps)
    assert not views[1].equal(views[0].flip(-1))
    assert parser.mean_of_views(views).equal(maps)


def test_an_adapter_gives_the_same_merged_as_it_did_while_learning():
    torch.manual_seed(0)
    adapter, tokens = Adapter("0", 6, 9), torch.randn(5, 6)
    torch.nn.init.normal_(adapter.up)
    learning = torch.nn.Sequential(torch.nn.Linear(6, 9))
    serving, before = copy.deepcopy(learning), learning(tokens)
    adapter.attach_to(learning)
    adapter.merge_into(serving)
    torch.testing.assert_close(serving(tokens), learning(tokens))
    assert not serving(tokens).allclose(before)


def test_a_head_without_comparisons_adapters_or_outline_computes_what_it_was_trained_to(tmp_path):
    head = Head.load()
    head.reduce[1] = torch.nn.Conv2d(768, WIDTH, 1)
    del head.adapters, head.outline
    with (tmp_path / "head.npz").open("wb") as file:
        head.save(file)
    loaded, patches = Head.load(tmp_path / "head.npz"), torch.randn(1, FEATURES, 24, 16)
    torch.testing.assert_close(loaded(patches), head(patches[:, :768]), atol=0.02, rtol=0)
    assert not any(adapter.up.any() for adapter in loaded.adapters)
    chances = torch.randn(1, 5, 8, 8).softmax(1)
    assert loaded.outline(chances, chances, torch.rand(1, 3, 8, 8)).argmax(1).equal(chances.argmax(1))
