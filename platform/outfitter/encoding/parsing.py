"""The `parse` and `train-parser` commands."""

from pathlib import Path

import numpy as np
from PIL import Image

from outfitter.errors import OutfitterError
from outfitter.failures import loading
from outfitter.files import replacing
from outfitter.progress import log, step
from outfitter.shop.articles import picture_files
from outfitter_models.arrays import Array, spans
from outfitter_models.vision.parser import BACKBONE, SIZE, Parser
from outfitter_models.vision.parser_networks import BOTTOM, CLASSES, FULL_BODY, OUTERWEAR, TOP, Head
from outfitter_models.vision.parser_training import fit_parser, overlaps, untrained_parser
from outfitter_models.vision.pictures import MAX_PIXELS, PictureError, decoding, open_picture

HELD_OUT_EVERY = 5
MIN_MASKS = 10

# Names that a `labels.txt` may use. Any other is not clothing that Outfitter pairs.
LABELS = {
    TOP: (
        "top",
        "blouse",
        "bodysuit",
        "hoodie",
        "jumper",
        "shirt",
        "sweater",
        "sweatshirt",
        "t-shirt",
        "upper-clothes",
    ),
    BOTTOM: ("bottom", "jeans", "leggings", "pants", "shorts", "skirt", "trousers"),
    FULL_BODY: ("full-body", "dress", "jumpsuit", "romper", "suit"),
    OUTERWEAR: ("outerwear", "blazer", "cape", "cardigan", "coat", "jacket", "vest"),
}


def load_parser(head: Path | None) -> Parser:
    with loading(str(head or BACKBONE)):
        return Parser(Head.load(head))


def parse_photos(photos: Path, out: Path, head: Path | None) -> dict[str, int]:
    """Write a PNG mask for each photo, under the same relative name."""
    paths = _pictures_in(photos)
    if out.resolve() == photos.resolve() or photos.resolve() in out.resolve().parents:
        raise OutfitterError("--out must be outside the folder of photos, or masks could overwrite them")
    parser, written = load_parser(head), 0
    for span in spans(len(paths), 8):
        readable = {}
        for path in paths[span]:
            try:
                readable[path] = open_picture(path, at_least=MAX_PIXELS)
            except PictureError as error:
                log.warning("Skipped %s: %s", path, error)
        for path, mask in zip(readable, parser.masks(list(readable.values())), strict=True):
            with replacing(out / path.relative_to(photos.resolve()).with_suffix(".png")) as scratch:
                Image.fromarray(mask).save(scratch, "PNG")
        written += len(readable)
        if span.stop % 200 == 0:
            log.info("  %d of %d photos", span.stop, len(paths))
    return {"masks": written, "skipped": len(paths) - written}


def train_parser(folder: Path, out: Path, epochs: int, seed: int) -> dict[str, float]:
    """Train on `photos/` and `masks/`, and return the IoU on every fifth photo, which training never sees."""
    masks = {path.stem: path for path in _pictures_in(folder / "masks")}
    paths = [path for path in _pictures_in(folder / "photos") if path.stem in masks]
    if len(paths) < MIN_MASKS:
        raise OutfitterError(f"{folder} has {len(paths)} photos with a mask of the same name; {MIN_MASKS} are needed")
    classes, photos, truths = _classes(folder / "labels.txt"), [], []
    for path in paths:
        try:
            photos.append(open_picture(path, max(SIZE)))
            truths.append(_read_mask(masks[path.stem], classes, photos[-1].size))
        except PictureError as error:
            raise OutfitterError(f"{path} or its mask cannot be read: {error}") from error

    training = [i for i in range(len(paths)) if i % HELD_OUT_EVERY]
    with loading(BACKBONE):
        parser = untrained_parser(seed)
    with step(f"Training on {len(training)} photos"):
        fit_parser(parser, [photos[i] for i in training], [truths[i] for i in training], classes, epochs, seed)
    with replacing(out) as scratch, scratch.open("wb") as file:
        parser.head.save(file)
    predicted = load_parser(out).masks(photos[::HELD_OUT_EVERY])
    return overlaps(predicted, [classes[mask] for mask in truths[::HELD_OUT_EVERY]])


def _pictures_in(folder: Path) -> list[Path]:
    if paths := picture_files(folder.resolve(), "."):
        return paths
    raise OutfitterError(f"{folder} holds no pictures")


def _classes(labels: Path) -> Array:
    """The class of each mask value: through `labels.txt`, one name a line, or else the value itself."""
    names = labels.read_text("utf-8-sig").lower().splitlines() if labels.exists() else CLASSES
    class_of = {name: kind for kind, listed in LABELS.items() for name in listed}
    return np.array([class_of.get(name.strip(), 0) for name in names], np.uint8)


def _read_mask(path: Path, classes: Array, size: tuple[int, int]) -> Array:
    with decoding(path) as mask:
        values = np.asarray(mask.resize(size, Image.Resampling.NEAREST))
    if values.ndim != 2 or values.max() >= len(classes):
        raise OutfitterError(f"{path} must have one channel, with values from 0 to {len(classes) - 1}")
    return values.astype(np.uint8)
