"""Looking things up by name, for the console."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import NotFoundError
from outfitter.home import Home
from outfitter.names import Slot
from outfitter.recommend.replies import reply_of
from outfitter.schemas import Item, Reply
from outfitter.stores import erasure, shop_folders
from outfitter.stores.feast import snapshots
from outfitter_models.vision.pictures import PictureError, open_picture

SHOWN = 24
PICTURE_SIDE = 480


def customers(home: Home, prefix: str) -> list[str]:
    with shop_folders.reading(home) as folder:
        rows = snapshots.present(folder, "customer_history").select("customer_id", size=pl.col("history").bin.size())
        found = (
            rows.filter(pl.col("customer_id").str.starts_with(prefix), pl.col("size") > 0).head(20 * SHOWN).collect()
        )
    names = found.sort("size", descending=True, maintain_order=True)["customer_id"]
    return names.filter(~erasure.erased_among(home, names)).head(SHOWN).to_list()


def articles(live: LiveCatalogue, text: str, slot: Slot | None) -> Reply:
    words = pl.concat_str("article_id", "prod_name", pl.Series(live.labels), separator=" ", ignore_nulls=True)
    wanted = words.str.to_lowercase().str.contains(text.lower(), literal=True)
    matching = live.articles.select(wanted & pl.col("slot").eq_missing(slot) if slot else wanted).to_series().to_numpy()
    order = live.view.market.by_sales
    rows = order[np.flatnonzero(matching[order])[:SHOWN]]
    return reply_of(live, [Item(live.view.ids[row], 0, ["search"], "matches the search") for row in rows], True, [])


def picture(home: Home, live: LiveCatalogue, article_id: str) -> bytes:
    """Only paths from the catalogue are opened: the shop's own, which are absolute, or those of added articles."""
    path = live.articles["image"][live.view.row(article_id)]
    if content := path and thumbnail(home.added_pictures / path, PICTURE_SIDE):
        return bytes(content)
    raise NotFoundError(f"Article {article_id[:60]!r} has no readable picture")


def thumbnail(path: Path, side: int) -> bytes | None:
    try:
        small = open_picture(path, side)
    except PictureError:
        return None
    small.thumbnail((side, side))
    small.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()
