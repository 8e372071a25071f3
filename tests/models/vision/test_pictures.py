import io
import struct

import numpy as np
import pytest
from PIL import Image

from outfitter.recommend.browse import thumbnail
from outfitter.sample.drawing import draw
from outfitter_models.vision.parser import at_most_photo_size
from outfitter_models.vision.pictures import PictureError, colour_histogram, framed, open_picture

SKIRT = draw("Skirt", "red", "plain", 1)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return io.BytesIO(file.getvalue())


def rotated(kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(
        SKIRT.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, **({"quality": 95} if kind == "JPEG" else {})
    )


def mistyped(kind, resolution=b"72"):
    """On its side, and with a resolution that is text where EXIF asks for a fraction."""
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, len(resolution) + 1, resolution)
    tags += struct.pack("<HHII", 0x0128, 3, 1, 2)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 3) + tags + bytes(4)
    return saved(SKIRT.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, quality=95)


@pytest.mark.parametrize(
    "file",
    [
        saved(SKIRT, "WEBP", quality=95),
        saved(SKIRT.convert("CMYK"), "JPEG", quality=95),
        rotated(),
        rotated("TIFF"),
        *map(mistyped, ("JPEG", "PNG", "WEBP")),
        mistyped("JPEG", b"1"),
        *(saved(SKIRT, kind, exif=b"Exif\0\0no tags here", quality=95) for kind in ("JPEG", "PNG", "WEBP")),
    ],
)
def test_other_forms_decode_to_the_same_picture(file):
    assert np.abs(np.asarray(open_picture(file, 1000), float) - np.asarray(SKIRT)).mean() < 2


def test_transparency_becomes_white_and_grey_becomes_rgb():
    assert open_picture(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG"), 4).getpixel((0, 0)) == (255, 255, 255)
    assert open_picture(saved(Image.new("L", (4, 4), 90), "PNG"), 4).getpixel((0, 0)) == (90, 90, 90)
    assert open_picture(saved(Image.new("I;16", (4, 4), 90 * 257), "PNG"), 4).getpixel((0, 0)) == (90, 90, 90)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "not a picture"),
        (saved(SKIRT, "JPEG").getvalue()[:900], "truncated"),
        (saved(Image.new("1", (8000, 8000)), "PNG").getvalue(), "over the limit"),
        (saved(Image.new("1", (1, 65_536)), "PNG").getvalue(), "65,535 pixels a side"),
    ],
    ids=["text", "truncated", "enormous", "endless"],
)
def test_unusable_files_say_why(content, cause):
    with pytest.raises(PictureError, match=cause):
        open_picture(io.BytesIO(content), 100)


def test_a_picture_at_the_limit_is_read():
    assert open_picture(saved(Image.new("L", (10_000, 5_000)), "JPEG"), 100).size == (1250, 625)


@pytest.mark.parametrize("size", [(1, 60_000), (60_000, 1)])
def test_a_sliver_keeps_a_pixel_of_width(tmp_path, size):
    Image.new("RGB", size, "red").save(tmp_path / "sliver.png")
    sliver = open_picture(tmp_path / "sliver.png", 800)
    assert sorted(at_most_photo_size(sliver).size) == [1, 800]
    assert sorted(Image.open(io.BytesIO(thumbnail(tmp_path / "sliver.png", 100))).size) == [1, 100]
    assert framed(sliver, (8, 6)).size == (6, 8)


def test_colours_follow_the_garment_not_its_shape():
    red_skirt, red_top, navy_skirt = map(
        colour_histogram, (SKIRT, draw("T-shirt", "red", "plain", 2), draw("Skirt", "navy", "plain", 1))
    )
    assert red_skirt @ red_top > 0.9
    assert red_skirt @ navy_skirt < 0.2
