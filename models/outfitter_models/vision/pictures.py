"""Decoding pictures, and describing their colours, which pretrained encoders mostly discard."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from outfitter_models.arrays import Array

MAX_PIXELS = 50_000_000
# JPEG's own limit. Resizing costs memory by the length of a side, however few pixels there are.
MAX_SIDE = 65_535
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
WHITE = (255, 255, 255)
# What sets a picture upright, by its EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Bin centres in YCbCr, closest around grey, where most clothes are.
LUMA_BINS = (0, 35, 70, 110, 150, 190, 225, 255)
CHROMA_BINS = (-70, -28, -9, 0, 9, 28, 70)
COLOUR_WIDTH = len(LUMA_BINS) * len(CHROMA_BINS) ** 2


class PictureError(ValueError):
    """A file that cannot be used as a picture."""


def open_picture(file: Path | IO[bytes], at_least: int) -> Image.Image:
    """Decode to upright RGB on white. Large JPEGs are decoded smaller, down to `at_least` pixels a side."""
    with decoding(file) as stored:
        stored.draft("RGB", (at_least, at_least))
        stored.load()
        picture = _upright(stored)
        if picture.mode.startswith("I;16"):
            picture = picture.point(lambda value: value / 257)
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, WHITE), picture.convert("RGBA"))
        picture = picture.convert("RGB")
    # Left in place, the orientation could be applied twice, and a bad tag could fail whoever saves the picture.
    picture.info = {}
    return picture


@contextmanager
def decoding(file: Path | IO[bytes]) -> Iterator[Image.Image]:
    """The picture as stored, if it is within the limits. Any failure inside the block is a `PictureError`."""
    try:
        with _opened(file) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise ValueError(f"{stored.width} × {stored.height} is over the limit of {MAX_PIXELS:,} pixels")
            if max(stored.size) > MAX_SIDE:
                raise ValueError(f"{stored.width} × {stored.height} is over the limit of {MAX_SIDE:,} pixels a side")
            yield stored
    except UnidentifiedImageError as error:
        raise PictureError("not a picture in a known format") from error
    except Exception as error:  # On a damaged file, Pillow's decoders raise nearly every kind.
        raise PictureError(str(error) or type(error).__name__) from error


class _JpegWithoutResolution(JpegImagePlugin.JpegImageFile):
    """Pillow takes a JPEG for no picture at all if its EXIF resolution is a single byte or letter."""

    def _read_dpi_from_exif(self) -> None:
        pass


def _opened(file: Path | IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        if not isinstance(file, Path):
            file.seek(0)
        with suppress(SyntaxError):
            return _JpegWithoutResolution(file)
        raise


def _upright(picture: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags back, and fails on any that has the wrong type."""
    try:
        turn = TURNS[picture.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # Missing or damaged tags do not spoil the pixels.
        return picture
    return picture.transpose(turn)


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """At most `side` pixels a side, and at least one."""
    if (longest := max(picture.size)) <= side:
        return picture
    width, height = (max(1, round(length / longest * side)) for length in picture.size)
    return picture.resize((width, height))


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
