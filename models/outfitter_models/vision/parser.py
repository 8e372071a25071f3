"""A clothing parser on DINOv2, and the garments that its masks cut out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from outfitter_models.arrays import Array, spans
from outfitter_models.data import catalogue
from outfitter_models.vision.encoders import CPU, Backbone
from outfitter_models.vision.parser_networks import (
    BOTTOM,
    COMPARED_ROWS,
    FROZEN_BLOCKS,
    FULL_BODY,
    OUTERWEAR,
    TOP,
    UPSCALE,
    Head,
)
from outfitter_models.vision.pictures import WHITE, shrunk

SLOT_OF_CLASS = {
    TOP: catalogue.TOP,
    BOTTOM: catalogue.BOTTOM,
    FULL_BODY: catalogue.DRESS,
    OUTERWEAR: catalogue.OUTERWEAR,
}

BACKBONE, SIZE, PATCH = "vit_small_patch14_dinov2.lvd142m", (336, 224), 14
GRID = (SIZE[0] // PATCH, SIZE[1] // PATCH)
MASK_SIZE = (GRID[0] * UPSCALE, GRID[1] * UPSCALE)
PHOTO_SIDE = 800
EDGE_SIZE = (168, 112)
# More would outgrow a processor's cache, and take half as long again.
PHOTOS_AT_ONCE = {"cpu": 4, "cuda": 128}
# A smaller region, as a share of the photo, is a collar or a stray patch.
SMALLEST_GARMENT = 0.015


class Garment(NamedTuple):
    """`box` is (left, top, right, bottom) in pixels. `picture` is the garment alone on white, as in a catalogue."""

    slot: int
    box: tuple[int, int, int, int]
    picture: Image.Image


class Parser:
    def __init__(self, head: Head, device: torch.device = CPU) -> None:
        self.backbone, self.head = Backbone(BACKBONE, SIZE, device), head.to(device)
        for adapter in head.adapters:
            adapter.merge_into(self.backbone.model)

    def masks(self, photos: Sequence[Image.Image]) -> list[Array]:
        """A class for each pixel of each photo."""
        at_once = PHOTOS_AT_ONCE[self.backbone.device.type]
        return [mask for span in spans(len(photos), at_once) for mask in self._masks(photos[span])]

    @torch.no_grad()
    def _masks(self, photos: Sequence[Image.Image]) -> list[Array]:
        logits = self.head.outline(*self.chances(self.patches(*self.views(photos)), photos))
        return [
            functional.interpolate(scores[None], photo.size[::-1], mode="bilinear")[0].max(0).indices.byte().numpy()
            for scores, photo in zip(logits.softmax(1).cpu(), photos, strict=True)
        ]

    def views(self, photos: Sequence[Image.Image]) -> tuple[Tensor, Tensor]:
        """The frozen blocks' tokens, and the colours, of each photo's two views."""
        pixels = self.backbone.normalised(np.stack([np.asarray(photo.resize(SIZE[::-1])) for photo in photos]))
        ((patches, prefix),) = self.backbone.model.forward_intermediates(
            two_views(pixels), [FROZEN_BLOCKS - 1],
            return_prefix_tokens=True, stop_early=True, output_fmt="NLC", intermediates_only=True,
        )  # fmt: skip
        return torch.cat([prefix, patches], 1), two_views(_colours(photos, MASK_SIZE, pixels.device))

    def patches(self, tokens: Tensor, colours: Tensor) -> Tensor:
        """What the head reads of `views`: (views, FEATURES, rows, columns)."""
        model = self.backbone.model
        layers = [
            model.norm(layer)[:, 1:].unflatten(1, GRID).movedim(3, 1)
            for layer in (tokens, model.blocks[FROZEN_BLOCKS:](tokens))
        ]
        comparisons = _comparisons([layer.detach() for layer in layers], colours)
        return torch.cat([*layers, comparisons.to(tokens.dtype)], 1)

    def chances(self, patches: Tensor, photos: Sequence[Image.Image]) -> tuple[Tensor, Tensor, Tensor]:
        """What the outline reads, from the mean of each photo's two views."""
        logits = mean_of_views(self.head(patches.float()))
        coarse = functional.interpolate(logits, EDGE_SIZE, mode="bilinear").softmax(1)
        colours = _colours(photos, EDGE_SIZE, coarse.device)
        return coarse, _along_edges(coarse, colours), colours


def two_views(maps: Tensor) -> Tensor:
    """Each map, followed by its mirror image moved by half a patch, where the patches' borders fall elsewhere."""
    half = maps.shape[-1] // GRID[1] // 2
    return torch.stack([maps, maps.flip(-1).roll((half, half), (-2, -1))], 1).flatten(0, 1)


def mean_of_views(maps: Tensor) -> Tensor:
    half = maps.shape[-1] // GRID[1] // 2
    return (maps[::2] + maps[1::2].roll((-half, -half), (-2, -1)).flip(-1)) / 2


def _colours(photos: Sequence[Image.Image], size: tuple[int, int], device: torch.device) -> Tensor:
    """YCbCr in which hue counts double, (photos, 3, height, width)."""
    pixels = np.stack([np.asarray(photo.resize(size[::-1]).convert("YCbCr")) for photo in photos])
    return torch.tensor(pixels * np.array([1, 2, 2], np.float32), device=device).movedim(3, 1)


def _comparisons(layers: Sequence[Tensor], colours: Tensor) -> Tensor:
    """How like each patch the nearby columns are in each of COMPARED_ROWS: a dress goes on above where a skirt ends."""
    height, width = layers[0].shape[2:]
    mean = functional.avg_pool2d(colours, UPSCALE)
    spread = (functional.avg_pool2d(colours**2, UPSCALE) - mean**2).clamp(0).sqrt()
    tones = torch.cat([mean, spread], 1).flatten(2).mT
    features = (
        functional.normalize(part - part.mean(2, keepdim=True))
        for part in (layer.flatten(2).float() for layer in layers)
    )
    likeness = torch.stack([(-torch.cdist(tones, tones) / 25).exp(), *(part.mT @ part for part in features)], 1)

    patch = torch.arange(height * width, device=colours.device)[:, None]
    is_far = (torch.arange(width, device=colours.device) - patch % width).abs() > 2
    by_row = likeness.unflatten(3, (height, width)).masked_fill(is_far[:, None], -1).topk(2).values.mean(4)
    rows = patch // width + patch.new_tensor(COMPARED_ROWS)
    found = by_row.take_along_dim(rows.clamp(0, height - 1)[None, None], 3) * ((rows >= 0) & (rows < height))
    # Stretched, so that these few count beside the backbone's many.
    return torch.as_tensor(16 * (found.mT.reshape(len(colours), -1, height, width) - 0.25))


def _along_edges(chances: Tensor, colours: Tensor) -> Tensor:
    """Let pixels of like colour share their chances, which moves the patches' coarse borders onto the cloth's."""
    steps = [
        (down * far, right * far)
        for far in (1, 2, 4, 8)
        for down in (-1, 0, 1)
        for right in (-1, 0, 1)
        if down or right
    ]
    apart = torch.stack([(colours - colours.roll(step, (2, 3))).square().sum(1, keepdim=True).sqrt() for step in steps])
    shares = (-apart / 6).softmax(0)
    for _ in range(6):
        shared = torch.zeros_like(chances)
        for share, step in zip(shares, steps, strict=True):
            shared.addcmul_(share, chances.roll(step, (2, 3)))
        chances = shared
    return chances


def at_most_photo_size(photo: Image.Image) -> Image.Image:
    """More pixels would make neither the mask nor the garments' features any better."""
    return shrunk(photo, PHOTO_SIDE)


def garments_in(photo: Image.Image, mask: Array) -> Iterator[Garment]:
    """Each kind of garment in a tight box, without the stray patches that would stretch it."""
    for kind, slot in SLOT_OF_CLASS.items():
        regions, count = ndimage.label(mask == kind)
        areas = np.bincount(regions.ravel())[1:]
        if not count or areas.sum() < SMALLEST_GARMENT * mask.size:
            continue
        # An open coat, or a pair of legs, is two regions of like size.
        kept = np.append(False, areas >= areas.max() / 4)[regions]
        cut_out = Image.fromarray(kept)
        box = cut_out.getbbox()
        assert box is not None
        alone = Image.composite(photo, Image.new("RGB", photo.size, WHITE), cut_out).crop(box)
        margin = max(alone.size) // 12 + 1
        picture = Image.new("RGB", (alone.width + 2 * margin, alone.height + 2 * margin), WHITE)
        picture.paste(alone, (margin, margin))
        yield Garment(slot, box, picture)
