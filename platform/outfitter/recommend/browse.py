"""Looking things up by name, for the console."""

import io
import re
from contextlib import closing
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from outfitter.catalogue.decisions import decided, least_certain
from outfitter.catalogue.filters import HIDDEN
from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import NotFoundError
from outfitter.home import Home
from outfitter.names import MAX_K, Slot
from outfitter.recommend.replies import describe, new_request_id
from outfitter.schemas import Input, Item, Reply, Text
from outfitter.stores import erasure, shop_folders
from outfitter.stores.feast import snapshots
from outfitter.stores.journal.interface import VISITOR
from outfitter.stores.journal.opening import open_events
from outfitter_models.vision.pictures import PictureError, open_picture

SHOWN = 24
PICTURE_SIDE, MAX_WORDS = 480, 10


class Search(Input):
    q: str = Field("", max_length=200, description="Words in any order, or part of an id.")
    slot: Slot | None = None
    filter: list[Text] = Field([], fail_fast=True, max_length=50)
    uncertain: bool = Field(False, description="Only those whose slot was inferred, the least certain first.")
    k: int = Field(SHOWN, ge=1, le=MAX_K)
    offset: int = Field(0, ge=0, le=10**9)


@dataclass(slots=True)
class Found(Reply):
    total: int


@dataclass
class Variant:
    variant_id: str
    size: str | None
    available: bool


@dataclass
class Details:
    """`decisions` is the article's row of `outfitter export articles`."""

    item: Item
    variants: list[Variant]
    decisions: dict[str, Any]


def customers(home: Home, prefix: str) -> list[str]:
    """Those with a history in the files or the journal: one with exactly this id first, and then the most active."""
    with shop_folders.reading(home) as folder, closing(open_events(home)) as events:
        rows = snapshots.present(folder, "customer_history").select("customer_id", size=pl.col("history").bin.size())
        found = rows.filter(pl.col("customer_id").str.starts_with(prefix), pl.col("size") > 0).head(20 * SHOWN)
        filed = found.sort("size", descending=True, maintain_order=True).collect()["customer_id"]
        live = (name for name in events.customers() if name.startswith(prefix) and not name.startswith(VISITOR))
        names = sorted(dict.fromkeys([*filed, *islice(live, 20 * SHOWN)]), key=lambda name: name != prefix)
    return list(compress(names, ~erasure.erased_among(home, names)))[:SHOWN]


def articles(live: LiveCatalogue, search: Search) -> Found:
    """An exact id first, then what is available, then matches outside the description, and within those by sales."""
    table, order = live.articles, live.view.market.by_sales
    facts = [
        name for name in table.select(pl.col(pl.String)).columns if name not in ("article_id", "detail_desc", *HIDDEN)
    ]
    named = _has_words(pl.concat_str(pl.Series(live.labels), *facts, separator=" ", ignore_nulls=True), search.q)
    anywhere = _has_words(
        pl.concat_str(pl.Series(live.labels), *facts, "detail_desc", separator=" ", ignore_nulls=True), search.q
    )
    by_id = pl.col("article_id").str.to_lowercase().str.contains(search.q.strip().lower(), literal=True)
    is_named, matching = table.select(named=named | by_id, anywhere=anywhere | by_id).to_numpy().T
    is_exact = np.arange(table.height) == live.view.find([search.q.strip()])[0]
    matching = (matching | is_exact) & live.matcher.passing(
        [*search.filter, *[f"slot:{search.slot}"] * bool(search.slot)]
    )
    rows = order[matching[order]]
    rows = rows[np.lexsort((~is_named[rows], ~live.available[rows], ~is_exact[rows]))]
    doubts = least_certain(live) if search.uncertain else {}
    if search.uncertain:
        rows = np.array([row for row in doubts if matching[row]], np.int64)
    page = rows[search.offset : search.offset + search.k].tolist()
    items = [Item(live.view.ids[row], 0, ["search"], doubts.get(row, "matches the search")) for row in page]
    return Found(describe(live, items), len(rows), release=live.release.name, request_id=new_request_id())


def _has_words(text: pl.Expr, words: str) -> pl.Expr:
    """Each must start a word of the text. A plural also finds its singular."""
    stems = [re.sub(r"(?<=ss|ch|sh)es$|(?<=\w\w[^s])s$", "", word) for word in words.lower().split()[:MAX_WORDS]]
    found = [text.str.contains(rf"(?i)(^|[^\p{{L}}\d]){pl.escape_regex(stem)}") for stem in stems]
    return pl.all_horizontal(pl.lit(True), *found)


def details(home: Home, live: LiveCatalogue, article_id: str) -> Details:
    row = live.view.row(article_id)
    (item,), span = (
        describe(live, [Item(live.view.ids[row], 0, [], "")]),
        np.flatnonzero(live.view.variant_articles == row),
    )
    variants = []
    if len(span):
        with shop_folders.reading(home) as folder:
            listed = pl.scan_parquet(folder / "tables" / "variants.parquet", glob=False).slice(int(span[0]), len(span))
            named = listed.select("variant_id", "size").collect().iter_rows()
        variants = [
            Variant(name, size, left)
            for (name, size), left in zip(named, live.stock.variants.in_stock[span].tolist(), strict=True)
        ]
    return Details(item, variants, decided(live, row))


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
