import io

import numpy as np
import pytest
from PIL import Image

from outfitter.sample.drawing import draw
from outfitter_models.pictures import PictureError, colour_histogram, open_picture

SKIRT = draw("Skirt", "red", "plain", 1)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return io.BytesIO(file.getvalue())


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(SKIRT.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


@pytest.mark.parametrize(
    "file", [saved(SKIRT, "WEBP", quality=95), saved(SKIRT.convert("CMYK"), "JPEG", quality=95), rotated()]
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
    ],
    ids=["text", "truncated", "enormous"],
)
def test_unusable_files_say_why(content, cause):
    with pytest.raises(PictureError, match=cause):
        open_picture(io.BytesIO(content), 100)


def test_colours_follow_the_garment_not_its_shape():
    red_skirt, red_top, navy_skirt = map(
        colour_histogram, (SKIRT, draw("T-shirt", "red", "plain", 2), draw("Skirt", "navy", "plain", 1))
    )
    assert red_skirt @ red_top > 0.9
    assert red_skirt @ navy_skirt < 0.2
