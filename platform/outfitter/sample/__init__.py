"""A synthetic shop with known structure, for the demo, the tests and the benchmarks."""

from pathlib import Path

import numpy as np
import polars as pl

from outfitter.errors import OutfitterError
from outfitter.sample.drawing import draw
from outfitter.sample.world import World
from outfitter.settings import FILE_NAME

MAX_VISITS = 100_000


def write_sample(
    folder: Path,
    articles: int = 900,
    customers: int = 2500,
    purchases: int = 40_000,
    days: int = 84,
    pictures: bool = True,
    seed: int = 0,
) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutfitterError(f"{folder} is not empty")
    folder.mkdir(parents=True, exist_ok=True)
    world = World(articles, customers, days, np.random.default_rng(seed))
    catalogue = world.articles()
    catalogue.write_csv(folder / "articles.csv")
    world.customers().write_csv(folder / "customers.csv")
    world.outfits(min(articles, 5000)).write_csv(folder / "outfits.csv")
    with (folder / "transactions.csv").open("wb") as file:
        for day, sales in enumerate(world.sales(purchases)):
            sales.write_csv(file, include_header=day == 0)
    world.visits(min(purchases // 10, MAX_VISITS)).write_csv(folder / "events.csv")
    if pictures:
        _draw_pictures(folder / "images", catalogue)
    (folder / FILE_NAME).write_text(
        "# Drawn by `outfitter sample`. No article, customer or sale is real.\nsynthetic = true\n"
    )


def _draw_pictures(folder: Path, catalogue: pl.DataFrame) -> None:
    folder.mkdir()
    for article_id, product, kind, colour, pattern in catalogue.select(
        "article_id", "product_code", "product_type_name", "colour", "pattern"
    ).iter_rows():
        draw(kind, colour, pattern, int(product)).save(folder / f"{article_id}.jpg", quality=88)
