"""Training the parser, and measuring its masks."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from outfitter_models.arrays import Array, spans
from outfitter_models.vision.parser import EDGE_SIZE, MASK_SIZE, PHOTOS_AT_ONCE, Parser, two_views
from outfitter_models.vision.parser_networks import CLASSES, FULL_BODY, OUTERWEAR, TOP, WIDTH, Head

# Left alone, the head takes most doubtful skirts for dresses, and their photos would give no pair.
SEPARATES_BIAS = 0.5
ADAPTING_SHARE = 0.4


def untrained_parser(seed: int) -> Parser:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        parser = Parser(Head())
    for adapter in parser.head.adapters:
        adapter.attach_to(parser.backbone.model)
    return parser


def fit_parser(
    parser: Parser, photos: Sequence[Image.Image], masks: Sequence[Array], classes: Array, epochs: int, seed: int
) -> None:
    """`masks` hold the user's own labels, and `classes` maps those to the parser's."""
    class_of = torch.tensor(classes, device=parser.backbone.device).long()
    tokens, colours = _in_batches(len(photos), lambda span: parser.views(photos[span]))
    # By default this wakes every GPU, even one that PyTorch cannot use.
    with torch.random.fork_rng(devices=[class_of.device] if class_of.is_cuda else []):
        torch.manual_seed(seed)
        _fit_head(parser, tokens, colours, two_views(_resized(masks, MASK_SIZE, class_of.device)), class_of, epochs)

        def seen_by_outline(span: slice) -> Sequence[Tensor]:
            views = slice(2 * span.start, 2 * span.stop)
            return parser.chances(parser.patches(tokens[views], colours[views]), photos[span])

        seen, kinds = _in_batches(len(photos), seen_by_outline), class_of[_resized(masks, EDGE_SIZE, class_of.device)]
        _descend(
            lambda batch: functional.cross_entropy(parser.head.outline(*(part[batch] for part in seen)), kinds[batch]),
            parser.head.outline.parameters(), _batches(len(photos), 2, epochs), rate=5e-3,
        )  # fmt: skip
    with torch.no_grad():
        parser.head.get_parameter("classify.0.bias").view(len(CLASSES), -1)[FULL_BODY] -= SEPARATES_BIAS


def _fit_head(parser: Parser, tokens: Tensor, colours: Tensor, labels: Tensor, class_of: Tensor, epochs: int) -> None:
    """First on patches that are computed once, and then, far more slowly, together with the adapters."""
    head, device, dtype = parser.head.train(), parser.backbone.device, parser.backbone.dtype
    # Telling the user's finer labels apart as well teaches the head more from each photo.
    labeller = nn.Sequential(nn.Conv2d(WIDTH, len(class_of) * 4, 1), nn.PixelShuffle(2)).to(device)

    def loss(patches: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            hidden = head.hidden(patches.to(dtype, memory_format=torch.channels_last))
            logits, label_logits = head.classify(hidden).float(), labeller(hidden).float()
        kinds = class_of[labels]
        chances, truth = logits.softmax(1), functional.one_hot(kinds, len(CLASSES)).movedim(3, 1)
        overlap = (chances * truth).sum((0, 2, 3))
        soft_iou = (overlap + 1) / ((chances + truth).sum((0, 2, 3)) - overlap + 1)
        finer = functional.cross_entropy(label_logits, labels[:, 1::2, 1::2])
        return torch.as_tensor(functional.cross_entropy(logits, kinds) + finer - 0.15 * soft_iou[1:].mean())

    weights, adapting = [*head.parameters(), *labeller.parameters()], int(ADAPTING_SHARE * epochs)
    (fixed,) = _in_batches(len(tokens), lambda span: [parser.patches(tokens[span], colours[span]).bfloat16()])
    _descend(
        lambda batch: loss(fixed[batch], labels[batch]),
        weights, _batches(len(tokens), 16, epochs - adapting), rate=4e-3,
    )  # fmt: skip
    _descend(
        lambda batch: loss(parser.patches(tokens[batch], colours[batch]), labels[batch]),
        weights, _batches(len(tokens), 8, adapting), rate=2e-3,
    )  # fmt: skip
    head.eval()


def _descend(
    loss: Callable[[Tensor], Tensor], weights: Iterable[Tensor], batches: Sequence[Tensor], rate: float
) -> None:
    optimiser = torch.optim.AdamW(weights, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=len(batches) + 10, pct_start=0.15)
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        schedule.step()


def _batches(count: int, size: int, epochs: int) -> list[Tensor]:
    return [batch for _ in range(epochs) for batch in torch.randperm(count).split(size)]


@torch.no_grad()
def _in_batches(count: int, compute: Callable[[slice], Sequence[Tensor]]) -> list[Tensor]:
    return [torch.cat(parts) for parts in zip(*map(compute, spans(count, PHOTOS_AT_ONCE["cpu"])), strict=True)]


def _resized(masks: Sequence[Array], size: tuple[int, int], device: torch.device) -> Tensor:
    small = [np.asarray(Image.fromarray(mask).resize(size[::-1], Image.Resampling.NEAREST)) for mask in masks]
    return torch.tensor(np.stack(small), device=device).long()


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
