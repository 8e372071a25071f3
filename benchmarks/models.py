"""Encoding and CRAFT beside the usual loops: python benchmarks/models.py FOLDER_OF_JPEGS

This needs only `outfitter_models`, and takes the GPU if there is one.
"""

import copy
import os
import sys
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.nn import functional
from torchvision import transforms

from outfitter_models.arrays import spans, unit
from outfitter_models.content.space import CONTENT_WIDTH
from outfitter_models.craft import training
from outfitter_models.craft.networks import Networks
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.data.catalogue import BOTTOM, TOP, UNDATED
from outfitter_models.vision.encoders import PictureEncoder, batch_size, prefetched
from outfitter_models.vision.pictures import framed, open_picture
from outfitter_models.worker_group import WorkerGroup

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
MODEL, SIZE = "vit_small_patch14_dinov2.lvd142m", (168, 126)
PICTURES, STEPS, PAPER_PAIRS = 32 * batch_size(DEVICE), 200, 473_000


def timed(work):
    started = time.perf_counter()
    result = work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started, result


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, config):
        self.paths = paths
        self.transform = transforms.Compose(
            [transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])]
        )

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, i):
        return self.transform(framed(Image.open(self.paths[i]).convert("RGB"), SIZE))


def encoding(paths):
    paths, encoder = paths[:PICTURES], PictureEncoder(MODEL, SIZE, DEVICE)
    model = timm.create_model(MODEL, pretrained=True, num_classes=0, img_size=SIZE).eval().to(DEVICE)

    def ours(paths):
        def decode(span):
            return [encoder.prepare(open_picture(path, max(SIZE))) for path in paths[span]]

        return np.concatenate(
            list(map(encoder.encode, prefetched(decode, list(spans(len(paths), batch_size(DEVICE))))))
        )

    @torch.no_grad()
    def usual(paths):
        files = Files(paths, timm.data.resolve_model_data_config(model))
        batches = torch.utils.data.DataLoader(files, 2 * batch_size(DEVICE), num_workers=os.cpu_count())
        return torch.cat([model(batch.to(DEVICE)).cpu() for batch in batches]).numpy()

    for side in (ours, usual):
        side(paths[: 2 * batch_size(DEVICE)])
    (own_s, own), (usual_s, theirs) = timed(lambda: ours(paths)), timed(lambda: usual(paths))
    cosine = (unit(theirs) * unit(own[:, : theirs.shape[1]])).sum(axis=1).min()
    rates = f"{len(paths) / own_s:.0f} pictures/s; fp32 loop {len(paths) / usual_s:.0f}/s"
    yield f"encoding on {DEVICE}: {rates}; {usual_s / own_s:.1f}×; cosine ≥ {cosine:.4f}"


def plain_step(networks):
    """The same networks and losses, as a tutorial would train them."""
    generator, discriminator, average = networks.generator, networks.discriminator, copy.deepcopy(networks.generator)
    optimisers = [torch.optim.Adam(player.parameters(), 2e-3, (0.5, 0.99)) for player in (discriminator, generator)]

    def descend(loss, optimiser):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    def step(condition, real, mismatched):
        count, half = len(real), len(real) // 2
        fake, twin = (generator(condition, generator.noise(count, DEVICE)) for _ in range(2))
        on_real = discriminator(condition, real)
        on_wrong = discriminator(condition, torch.cat([fake[:half].detach(), mismatched[half:]]))
        loss = functional.binary_cross_entropy_with_logits(on_real, torch.full_like(on_real, 0.9))
        descend((loss + functional.softplus(on_wrong).mean()) / 2, optimisers[0])
        energy = ((fake - real).norm(dim=1) + (twin - real).norm(dim=1) - (fake - twin).norm(dim=1)).mean()
        descend(
            functional.softplus(-discriminator(condition, fake)).mean() + training.ENERGY_WEIGHT * energy, optimisers[1]
        )
        for mean, weights in zip(average.parameters(), generator.parameters(), strict=True):
            mean.data.lerp_(weights.data, 0.02)

    return step


def craft_steps():
    group, ours, theirs = WorkerGroup(device=DEVICE), Networks().to(DEVICE).train(), Networks().to(DEVICE).train()
    content = unit(np.random.default_rng(0).normal(size=(training.CRAFT_BATCH, CONTENT_WIDTH)))
    batch = [torch.tensor(part, device=DEVICE) for part in (ours.conditions(content, TOP), ours.targets(content))]
    steps = group.replaying(training.Game(ours.generator, ours.discriminator, group).step), plain_step(theirs)

    def pairs_per_second(step, count):
        seconds, _ = timed(lambda: [step(*batch, batch[1].roll(1, 0)) for _ in range(count)])
        return count * training.CRAFT_BATCH / seconds

    own, plain = np.median([[pairs_per_second(step, STEPS // 2) for step in steps] for _ in range(5)], axis=0)
    yield f"CRAFT on {DEVICE}: {own:,.0f} pairs/s; eager loop {plain:,.0f}/s; {own / plain:.1f}×"


def paper_size():
    """Synthetic garments: each top is a noisy rotation of its bottom. CRAFT draws as many pairs as there are."""
    random = np.random.default_rng(0)
    bottoms = random.standard_normal((PAPER_PAIRS, 16), np.float32)
    tops = np.roll(bottoms, 1, axis=1) + random.standard_normal(bottoms.shape, np.float32)
    content = unit(np.concatenate([bottoms, tops]) @ random.standard_normal((16, CONTENT_WIDTH), np.float32))
    slot, photo = np.repeat(np.int8([BOTTOM, TOP]), PAPER_PAIRS), np.tile(np.arange(PAPER_PAIRS), 2)
    garments = Garments(content, slot, np.zeros_like(slot), photo)
    pairs = Pairs.within(photo, np.arange(len(photo)), np.full(len(photo), UNDATED), garments)
    recipe = training.Recipe(steps=PAPER_PAIRS // training.CRAFT_BATCH)
    seconds, found = timed(lambda: training.fit_networks(garments, pairs, recipe, WorkerGroup(device=DEVICE)))
    yield f"CRAFT on {pairs.size // 2:,} pairs: {seconds:.0f} s; recall {found.recall:.2f}; spread {found.spread:.2f}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for row in (encoding(sorted(Path(sys.argv[1]).rglob("*.jpg"))), craft_steps(), paper_size()):
        print(*row, flush=True)
