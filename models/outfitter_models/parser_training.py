"""Training the parser's head, and measuring its masks."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import nn
from torch.nn import functional

from outfitter_models.arrays import Array, spans
from outfitter_models.parser import BOTTOM, CLASSES, FULL_BODY, MASK_SIZE, OUTERWEAR, TOP, WIDTH, Head, Parser

# Left alone, the head takes most doubtful skirts for dresses, and their photos would give no pair.
SEPARATES_BIAS = 0.6


def fit_head(
    parser: Parser, photos: Sequence[Image.Image], masks: Sequence[Array], classes: Array, epochs: int, seed: int
) -> Head:
    """`masks` hold the user's own labels, and `classes` maps those to the parser's. The head learns from both.

    Each photo is also learned mirrored. The backbone is frozen, so its patches are computed once.
    """
    device, dtype = parser.backbone.device, parser.backbone.dtype
    photos = [*photos, *map(ImageOps.mirror, photos)]
    small = np.stack(
        [np.asarray(Image.fromarray(mask).resize(MASK_SIZE[::-1], Image.Resampling.NEAREST)) for mask in masks]
    )
    small = np.concatenate([small, small[:, :, ::-1]])
    labels, kinds = (torch.tensor(values, device=device).long() for values in (small[:, 1::2, 1::2], classes[small]))
    patches = torch.cat([parser.patches(photos[span]).bfloat16() for span in spans(len(photos), 8)])
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        head, labeller = (
            Head().to(device),
            nn.Sequential(nn.Conv2d(WIDTH, len(classes) * 4, 1), nn.PixelShuffle(2)).to(device),
        )
        batches = [batch for _ in range(epochs) for batch in torch.randperm(len(photos)).split(16)]
        optimiser = torch.optim.AdamW([*head.parameters(), *labeller.parameters()], weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=len(batches) + 10, pct_start=0.15)
        for batch in batches:
            with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
                hidden = head.hidden(patches[batch].to(dtype, memory_format=torch.channels_last))
                logits, label_logits = head.classify(hidden).float(), labeller(hidden).float()
            chances, truth = logits.softmax(1), functional.one_hot(kinds[batch], len(CLASSES)).movedim(3, 1)
            overlap = (chances * truth).sum((0, 2, 3))
            soft_iou = (overlap + 1) / ((chances + truth).sum((0, 2, 3)) - overlap + 1)
            loss = functional.cross_entropy(logits, kinds[batch]) + functional.cross_entropy(
                label_logits, labels[batch]
            )
            optimiser.zero_grad()
            (loss - 0.15 * soft_iou[1:].mean()).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        bias = head.get_parameter("classify.0.bias").view(len(CLASSES), -1)
        bias[BOTTOM] += SEPARATES_BIAS
        bias[FULL_BODY] -= SEPARATES_BIAS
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
