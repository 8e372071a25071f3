"""A clothing parser: a small head on frozen DINOv2 patches, and the garments that its masks cut out."""

from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from outfitter_models import catalogue
from outfitter_models.arrays import Array
from outfitter_models.encoders import CPU, Backbone
from outfitter_models.pictures import WHITE

OTHER, TOP, BOTTOM, FULL_BODY, OUTERWEAR = range(5)
CLASSES = ("other", "top", "bottom", "full-body", "outerwear")
SLOT_OF_CLASS = {
    TOP: catalogue.TOP,
    BOTTOM: catalogue.BOTTOM,
    FULL_BODY: catalogue.DRESS,
    OUTERWEAR: catalogue.OUTERWEAR,
}

BACKBONE, SIZE, LAYERS = "vit_small_patch14_dinov2.lvd142m", (336, 224), (7, 11)
# Each patch is compared with the cloth this many rows above and below it, by colour and by each layer's features.
COMPARED_ROWS = (-10, -8, -6, -4, -3, -2, 2, 3, 4, 6, 8, 10)
FEATURES, WIDTH, UPSCALE = 384 * len(LAYERS) + len(COMPARED_ROWS) * (1 + len(LAYERS)), 128, 4
MASK_SIZE = (SIZE[0] // 14 * UPSCALE, SIZE[1] // 14 * UPSCALE)
PHOTO_SIDE = 800
EDGE_SIZE = (168, 112)
SHIPPED = "parser_head.npz"
# A smaller region, as a share of the photo, is a collar or a stray patch.
SMALLEST_GARMENT = 0.015


class Garment(NamedTuple):
    """`box` is (left, top, right, bottom) in pixels. `picture` is the garment alone on white, as in a catalogue."""

    slot: int
    box: tuple[int, int, int, int]
    picture: Image.Image


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(FEATURES, WIDTH, 1), nn.GELU())
        # Whether cloth is a dress, or a top and a skirt, shows only from further away.
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, 5, padding=2 * reach, dilation=reach, groups=WIDTH),
                nn.GroupNorm(1, WIDTH),
                nn.Conv2d(WIDTH, WIDTH, 1),
                nn.GELU(),
                nn.Dropout2d(0.1),
            )
            for reach in (1, 2, 3)
        )
        self.classify = nn.Sequential(nn.Conv2d(WIDTH, len(CLASSES) * UPSCALE**2, 1), nn.PixelShuffle(UPSCALE))

    def forward(self, patches: Tensor) -> Tensor:
        return torch.as_tensor(self.classify(self.hidden(patches)))

    def hidden(self, patches: Tensor) -> Tensor:
        hidden = self.reduce(patches)
        for block in self.context:
            hidden = hidden + block(hidden)
        return torch.as_tensor(hidden)

    def save(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, **{name: value.half().cpu().numpy() for name, value in self.state_dict().items()})

    @classmethod
    def load(cls, path: Path | None = None) -> "Head":
        head = cls()
        with (path or resources.files("outfitter_models") / SHIPPED).open("rb") as file, np.load(file) as arrays:
            state = {name: torch.tensor(value) for name, value in arrays.items()}
        # A head that was trained without the comparisons gives them no weight.
        weights = state["reduce.1.weight"]
        head.load_state_dict(
            state | {"reduce.1.weight": functional.pad(weights, (0, 0, 0, 0, 0, FEATURES - weights.shape[1]))}
        )
        return head.eval()


class Parser:
    def __init__(self, head: Head, device: torch.device = CPU) -> None:
        self.backbone, self.head = Backbone(BACKBONE, SIZE, device), head.to(device)

    @torch.no_grad()
    def patches(self, photos: Sequence[Image.Image]) -> Tensor:
        """Shape (photos, FEATURES, rows, columns)."""
        pixels = self.backbone.normalised(np.stack([np.asarray(photo.resize(SIZE[::-1])) for photo in photos]))
        layers = self.backbone.model.forward_intermediates(pixels, list(LAYERS), norm=True, intermediates_only=True)
        comparisons = _comparisons(layers, _colours(photos, MASK_SIZE, pixels.device))
        return torch.cat([*layers, comparisons.to(pixels.dtype)], 1)

    @torch.no_grad()
    def masks(self, photos: Sequence[Image.Image]) -> list[Array]:
        """A class for each pixel of each photo, from the mean of what it and its mirror image show."""
        plain, turned = self.head(self.patches([*photos, *map(ImageOps.mirror, photos)]).float()).chunk(2)
        chances = functional.interpolate((plain + turned.flip(3)) / 2, EDGE_SIZE, mode="bilinear").softmax(1)
        chances = _along_edges(chances, _colours(photos, EDGE_SIZE, chances.device)).cpu()
        return [
            functional.interpolate(scores[None], photo.size[::-1], mode="bilinear")[0].max(0).indices.byte().numpy()
            for scores, photo in zip(chances, photos, strict=True)
        ]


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
    return ImageOps.contain(photo, (PHOTO_SIDE, PHOTO_SIDE)) if max(photo.size) > PHOTO_SIDE else photo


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
