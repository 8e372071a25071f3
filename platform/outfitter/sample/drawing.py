"""Simple pictures of garments."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

WIDTH, HEIGHT, SMOOTHING = 168, 224, 2
BACKDROP = (240, 238, 234)
COLOURS = {
    "navy": (34, 52, 102),
    "mustard": (222, 170, 52),
    "black": (36, 36, 40),
    "red": (196, 48, 52),
    "olive": (104, 116, 62),
    "pink": (236, 164, 180),
    "brown": (120, 78, 48),
    "sky": (140, 190, 228),
}

# The right half of each outline, from the top of its middle to the bottom, in hundredths of the picture.
OUTLINES = {
    "T-shirt": [(0, 27), (9, 21), (24, 24), (44, 39), (35, 47), (25, 41), (25, 78), (0, 79)],
    "Sweater": [(0, 24), (9, 19), (25, 23), (38, 40), (45, 74), (35, 75), (26, 44), (25, 77), (0, 78)],
    "Vest top": [(0, 34), (10, 20), (16, 20), (18, 34), (24, 42), (23, 80), (0, 81)],
    "Trousers": [(0, 11), (21, 10), (26, 32), (24, 92), (8, 92), (0, 36)],
    "Skirt": [(0, 27), (18, 26), (38, 74), (20, 78), (0, 79)],
    "Shorts": [(0, 32), (24, 31), (33, 64), (6, 68), (0, 54)],
    "Coat": [(0, 26), (6, 9), (14, 11), (27, 15), (40, 34), (46, 64), (36, 65), (28, 38), (31, 91), (1, 92), (1, 28)],
    "Dress": [(0, 18), (9, 9), (17, 10), (21, 26), (14, 42), (38, 88), (18, 92), (0, 93)],
    "Boots": [(4, 30), (24, 30), (24, 56), (44, 64), (45, 72), (4, 72)],
    "Bag": [(0, 24), (14, 27), (21, 44), (33, 44), (37, 76), (0, 76), (0, 44), (16, 44), (11, 31), (0, 28)],
}


def draw(kind: str, colour: str, pattern: str, product: int) -> Image.Image:
    """Colourways of one product share its cut."""
    size = (WIDTH * SMOOTHING, HEIGHT * SMOOTHING)
    cut = np.random.default_rng(product)
    half = (np.array(OUTLINES[kind]) - (0, 50)) * cut.uniform(0.86, 1.05, 2) / 100
    shape = Image.new("L", size)
    for side in (1, -1):
        ImageDraw.Draw(shape).polygon(((half * (side, 1) + 0.5) * size).ravel().tolist(), fill=255)

    base = np.array(COLOURS[colour])
    cloth, accent = Image.new("RGB", size, tuple(base)), tuple((base * 0.4 + 150).astype(int))
    pen, gap = ImageDraw.Draw(cloth), int(cut.integers(22, 40))
    for y in range(0, size[1], gap):
        if pattern == "striped":
            pen.rectangle((0, y, size[0], y + gap // 4), fill=accent)
        for x in range(y // gap % 2 * gap // 2, size[0], gap) if pattern == "dotted" else ():
            pen.circle((x, y), gap // 7, fill=accent)
    shading = shape.filter(ImageFilter.BoxBlur(10)).point(lambda value: 170 + value // 3).convert("RGB")
    picture = Image.composite(ImageChops.multiply(cloth, shading), Image.new("RGB", size, BACKDROP), shape)
    return picture.reduce(SMOOTHING)
