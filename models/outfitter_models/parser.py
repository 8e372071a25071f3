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
from outfitter_models.arrays import Array, spans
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
FEATURES, WIDTH, UPSCALE = 384 * len(LAYERS), 96, 4
MASK_SIZE = (SIZE[0] // 14 * UPSCALE, SIZE[1] // 14 * UPSCALE)
PHOTO_SIDE = 800
SHIPPED = "parser_head.npz"
# A smaller region, as a share of the photo, is a collar or a stray patch.
SMALLEST_GARMENT = 0.015


class Garment(NamedTuple):
    """`box` is (left, top, right, bottom) in pixels. `picture` is the garment alone on white, as a catalogue shows it."""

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
        hidden = self.reduce(patches)
        for block in self.context:
            hidden = hidden + block(hidden)
        return torch.as_tensor(self.classify(hidden))

    def save(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, **{name: value.half().cpu().numpy() for name, value in self.state_dict().items()})

    @classmethod
    def load(cls, path: Path | None = None) -> "Head":
        head = cls()
        with (path or resources.files("outfitter_models") / SHIPPED).open("rb") as file, np.load(file) as arrays:
            head.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
        return head.eval()


class Parser:
    def __init__(self, head: Head, device: torch.device = CPU) -> None:
        self.backbone, self.head = Backbone(BACKBONE, SIZE, device), head.to(device)

    @torch.no_grad()
    def patches(self, photos: Sequence[Image.Image]) -> Tensor:
        """Shape (photos, FEATURES, rows, columns)."""
        pixels = self.backbone.normalised(np.stack([np.asarray(photo.resize(SIZE[::-1])) for photo in photos]))
        return torch.cat(
            self.backbone.model.forward_intermediates(pixels, list(LAYERS), norm=True, intermediates_only=True), 1
        )

    @torch.no_grad()
    def masks(self, photos: Sequence[Image.Image]) -> list[Array]:
        """A class for each pixel of each photo."""
        logits = self.head(self.patches(photos).float()).cpu()
        return [
            functional.interpolate(scores[None], photo.size[::-1], mode="bilinear")[0].max(0).indices.byte().numpy()
            for scores, photo in zip(logits, photos, strict=True)
        ]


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


def fit_head(parser: Parser, photos: Sequence[Image.Image], masks: Sequence[Array], epochs: int, seed: int) -> Head:
    """Each photo is also learned mirrored. The backbone is frozen, so its patches are computed once."""
    photos = [*photos, *(photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for photo in photos)]
    small = np.stack(
        [np.asarray(Image.fromarray(mask).resize(MASK_SIZE[::-1], Image.Resampling.NEAREST)) for mask in masks]
    )
    labels = torch.tensor(np.concatenate([small, small[:, :, ::-1]])).long().to(parser.backbone.device)
    patches = torch.cat([parser.patches(photos[span]).half() for span in spans(len(photos), 8)])
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        head = Head().to(parser.backbone.device)
        batches = [batch for _ in range(epochs) for batch in torch.randperm(len(photos)).split(16)]
        optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=len(batches) + 10, pct_start=0.15)
        for batch in batches:
            logits, truth = head(patches[batch].float()), functional.one_hot(labels[batch], len(CLASSES)).movedim(3, 1)
            chances = logits.softmax(1)
            overlap = (chances * truth).sum((0, 2, 3))
            soft_iou = (overlap + 1) / ((chances + truth).sum((0, 2, 3)) - overlap + 1)
            optimiser.zero_grad()
            (functional.cross_entropy(logits, labels[batch]) + 0.5 * (1 - soft_iou[1:].mean())).backward()
            optimiser.step()
            schedule.step()
    return head.eval()


def overlaps(predicted: Sequence[Array], truth: Sequence[Array]) -> dict[str, float]:
    """Intersection over union for each class, and for tops and outerwear as one, over all pixels of all photos."""
    kinds = len(CLASSES)
    counts = sum(
        np.bincount((a * kinds + b).ravel(), minlength=kinds**2) for a, b in zip(predicted, truth, strict=True)
    )
    confusion = np.reshape(counts, (kinds, kinds))

    def iou(*classes: int) -> float:
        both = confusion[np.ix_(classes, classes)].sum()
        return float(both / max(confusion[list(classes)].sum() + confusion[:, classes].sum() - both, 1))

    return {name: iou(kind) for kind, name in enumerate(CLASSES)} | {"top or outerwear": iou(TOP, OUTERWEAR)}
