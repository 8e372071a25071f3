"""Decoding pictures, and describing their colours, which pretrained encoders mostly discard."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from outfitter_models.arrays import Array

MAX_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
WHITE = (255, 255, 255)

# Bin centres in YCbCr, closest around grey, where most clothes are.
LUMA_BINS = (0, 35, 70, 110, 150, 190, 225, 255)
CHROMA_BINS = (-70, -28, -9, 0, 9, 28, 70)
COLOUR_WIDTH = len(LUMA_BINS) * len(CHROMA_BINS) ** 2


class PictureError(ValueError):
    """A file that cannot be used as a picture."""


def open_picture(file: Path | IO[bytes], at_least: int) -> Image.Image:
    """Decode to upright RGB on white. Large JPEGs are decoded smaller, down to `at_least` pixels a side."""
    try:
        with Image.open(file, formats=FORMATS) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise ValueError(f"{stored.width} × {stored.height} is over the limit of {MAX_PIXELS:,} pixels")
            stored.draft("RGB", (at_least, at_least))
            picture = ImageOps.exif_transpose(stored)
            if picture.mode.startswith("I;16"):
                picture = picture.point(lambda value: value / 257)
            if picture.has_transparency_data:
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, WHITE), picture.convert("RGBA"))
            return picture.convert("RGB")
    except UnidentifiedImageError as error:
        raise PictureError("not a picture in a known format") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise PictureError(str(error)) from error


def framed(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Fit the whole picture into (height, width), padded with its backdrop: a crop would cut off hems and sleeves."""
    height, width = size
    scale = min(width / picture.width, height / picture.height)
    fitted = picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
    frame = Image.new("RGB", (width, height), picture.getpixel((0, 0)))
    frame.paste(fitted, ((width - fitted.width) // 2, (height - fitted.height) // 2))
    return frame


def colour_histogram(picture: Image.Image) -> Array:
    """Unit-length soft histogram of the garment's colours, leaving out the backdrop. Shape (COLOUR_WIDTH,)."""
    pixels = np.asarray(picture.resize((32, 40), Image.Resampling.NEAREST).convert("YCbCr"), np.float32)
    backdrop = np.median(pixels[:, (0, -1)], axis=1, keepdims=True)
    apart = np.abs(pixels - backdrop).sum(axis=2).ravel()
    # The floor keeps a white shirt on a white backdrop white.
    weight = np.clip((apart - 6) / 12, 0.01, 1)
    luma, blue, red = pixels.reshape(-1, 3).T
    chroma = _shares(blue - 128, CHROMA_BINS)[:, :, None] * _shares(red - 128, CHROMA_BINS)[:, None, :]
    counts = (_shares(luma, LUMA_BINS).T * weight) @ chroma.reshape(len(weight), -1)
    return np.asarray(np.sqrt(counts.ravel() / counts.sum()), np.float32)


def _shares(values: Array, centres: tuple[int, ...]) -> Array:
    """Split each value between its two nearest bins."""
    bins = np.arange(len(centres), dtype=np.float32)
    position = np.interp(values, centres, bins).astype(np.float32)
    return np.asarray(np.maximum(0, 1 - np.abs(position[:, None] - bins)))
