"""Finishing a reply."""

import secrets
from typing import TypeVar
from urllib.parse import quote

from outfitter.catalogue.filters import HIDDEN
from outfitter.catalogue.live import LiveCatalogue
from outfitter.schemas import Item, Reply

T = TypeVar("T", bound=Item)


def describe(live: LiveCatalogue, items: list[T]) -> list[T]:
    """Fill in the items' attributes and picture URLs."""
    rows = live.articles[[live.view.rows[item.article_id] for item in items]] if items else live.articles.clear()
    for item, row in zip(items, rows.iter_rows(named=True), strict=True):
        item.picture_url = f"/v1/articles/{quote(item.article_id, safe='')}/picture" if row["image"] else None
        row["price"] = row["price"] and float(f"{row['price']:.7g}")
        item.attributes = {name: value for name, value in row.items() if value is not None and name not in HIDDEN}
        if (sizes := live.stock.sizes_left(live.view.rows[item.article_id])) is not None:
            item.attributes["sizes"] = sizes
    return items


def reply_of(live: LiveCatalogue, items: list[Item], details: bool, degraded: list[str]) -> Reply:
    items = describe(live, items) if details else items
    return Reply(items, release=live.release.name, request_id=new_request_id(), degraded=degraded)


def new_request_id() -> str:
    return secrets.token_hex(12)
