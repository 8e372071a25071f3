"""What runs on a GPU, beside the same on the CPU. These need only `outfitter_models`."""

import copy
import io

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from known_pairs import known_pairs
from known_steps import DAYS, NO_LOOK, known_steps, share_foreseen
from outfitter_models.arrays import unit
from outfitter_models.craft.training import Recipe, fit_networks
from outfitter_models.sequence.training import Steps, fit_stages
from outfitter_models.text.encoders import TextEncoder
from outfitter_models.vision import parser
from outfitter_models.vision.encoders import CPU, PictureEncoder
from outfitter_models.vision.parser_networks import Head
from outfitter_models.worker_group import WorkerGroup

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = torch.device("cuda")


@pytest.fixture(scope="module")
def pictures():
    blocks = np.random.default_rng(0).integers(256, size=(5, 6, 4, 3), dtype=np.uint8)
    return [Image.fromarray(pixels).resize((200, 300)) for pixels in blocks]


def assert_alike(first, second):
    assert (unit(first) * unit(second)).sum(axis=1).min() > 0.99


def test_pictures_get_the_same_vectors(pictures):
    encoders = (PictureEncoder(parser.BACKBONE, (168, 126), device) for device in (CPU, GPU))
    assert_alike(*(encoder.encode(list(map(encoder.prepare, pictures))) for encoder in encoders))


def test_photos_get_the_same_masks(pictures):
    on_cpu, on_gpu = (np.stack(parser.Parser(Head.load(), device).masks(pictures)) for device in (CPU, GPU))
    assert np.mean(on_cpu == on_gpu) > 0.97


@pytest.mark.parametrize("own_pooling", [False, True])
def test_texts_get_the_same_vectors(own_pooling, tmp_path):
    from sentence_transformers import SentenceTransformer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", "dress", "coat"]
    config = transformers.BertConfig(vocab_size=len(words), hidden_size=48, num_hidden_layers=1, intermediate_size=48)
    transformers.BertModel(config).save_pretrained(tmp_path)
    transformers.BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(tmp_path)
    SentenceTransformer(str(tmp_path), device="cpu").save(name := str(tmp_path / "sentences"))
    encoders = (TextEncoder(name, own_pooling, device=device) for device in (CPU, GPU))
    assert_alike(*(encoder.encode(["red dress", "blue coat red coat"]) for encoder in encoders))


def test_craft_learns_as_well():
    garments, pairs, _ = known_pairs()
    on_cpu, on_gpu = (fit_networks(garments, pairs, Recipe(steps=360), WorkerGroup(device=d)) for d in (CPU, GPU))
    assert on_gpu.recall > on_cpu.recall - 0.05
    assert on_gpu.spread == pytest.approx(on_cpu.spread, abs=0.15)


def test_the_sequence_model_learns_as_well():
    (learned,) = fit_stages(Steps.of(known_steps()), NO_LOOK, [DAYS], 0, WorkerGroup(device=GPU))
    assert share_foreseen(learned) > 0.9


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize(("before", "after"), [(GPU, GPU), (GPU, CPU), (CPU, GPU)])
def test_a_checkpoint_resumes_on_either_device(published, before, after):
    garments, pairs, _ = known_pairs()
    recipe, saved = Recipe(published, steps=60), []
    group = WorkerGroup(device=before, save=lambda state: saved.append(copy.deepcopy(state)))
    whole = fit_networks(garments, pairs, recipe, group)
    torch.save(saved[2], file := io.BytesIO())
    restored = torch.load(io.BytesIO(file.getvalue()), map_location="cpu", weights_only=False)
    resumed = fit_networks(garments, pairs, recipe, WorkerGroup(device=after, restored=restored))
    assert resumed.spread == pytest.approx(whole.spread, rel=0.3)
