"""Guessing from its headers what a table holds, and proposing the outfitter.toml that would read it.

A guess is only ever shown, so that the user can correct it.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from outfitter.errors import OutfitterError
from outfitter.shop.table import SUFFIXES, Layout, name_key, read_headers

WHEN = "order_date invoice_date purchase_date event_time timestamp created_at ordered_at datetime date time day ts"
# Likeliest first. A header may also end in one of these, as `item_created_at` does.
SYNONYMS = {
    "t_dat": WHEN,
    "timestamp": f"{WHEN} t_dat",
    "customer_id": "user_id customer client_id buyer_id member_id customer_no user client buyer",
    "visitor_id": "user_pseudo_id anonymous_id cookie_id session_id user_session visitor session",
    "variant_id": "variant_sku sku variant ean gtin barcode",
    "article_id": "product_id item_id stock_code sku article product item style_id style parent_id handle asin",
    "order_id": "transaction_id order_no order_number invoice_no invoice_id invoice order basket_id basket",
    "price": "sale_price unit_price item_price retail_price price",
    "quantity": "qty units quantity",
    "prod_name": "product_name item_name product_title title name description",
    "detail_desc": "description body_html body details",
    "available": "availability in_stock stock_status",
    "stock": "inventory_qty on_hand stock",
    "size": "size",
    "outfit_id": "look_id outfit look set_id",
    "complement_id": "complement",
    "rating": "score",
}


def proposal(layout: Layout, headers: Sequence[str], renames: Mapping[str, str]) -> str:
    """The table's section of outfitter.toml, with a line to fill in for each needed column that cannot be guessed."""
    guessed = _guesses(layout, headers, renames)
    lines = [
        f"{name} = {json.dumps(header, ensure_ascii=False)}"
        for name, header in guessed.items()
        if name in renames or name_key(header) not in map(name_key, layout.headers_of(name))
    ]
    lines += [f'# {name} = "the name of its column"' for name in _lacking(layout, guessed)]
    return "\n".join([f"[columns.{layout.name}]", *lines]) if lines else ""


def about_unread(path: Path, layouts: Sequence[Layout], wanted: Sequence[Layout]) -> str | None:
    """How to have a file read as the first of `layouts` whose needed columns it seems to have, if that is `wanted`."""
    if not (suffix := next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)):
        return None
    try:
        headers = read_headers(path)
    except OutfitterError:
        return None
    layout = next((layout for layout in layouts if not _lacking(layout, _guesses(layout, headers, {}))), None)
    if layout is None or layout not in wanted:
        return None
    advice = f"{path.name} looks like {layout.name}. If so, name it {layout.name}{suffix}"
    toml = proposal(layout, headers, {})
    return f"{advice}, and check this guess and put it in outfitter.toml:\n\n{toml}\n" if toml else f"{advice}."


def _lacking(layout: Layout, guessed: Mapping[str, str]) -> list[str]:
    either = layout.one_of[:1] if guessed.keys().isdisjoint(layout.one_of) else ()
    return [name for name in (*layout.required, *either) if not guessed.get(name)]


def _guesses(layout: Layout, headers: Sequence[str], renames: Mapping[str, str]) -> dict[str, str]:
    """The header of each column that has one: those that are certain, then whole synonyms, then endings."""
    by_key = {name_key(header): header for header in reversed(headers) if header}
    found = {name: by_key[key] for name, key in layout.keys_among(headers, renames).items() if key in by_key}
    found |= {name: "" for name, header in renames.items() if not header and name in layout.optional}
    for matches in (str.__eq__, str.endswith):
        for name in layout.columns:
            synonyms = SYNONYMS.get(name, "").split()
            # A click log's visitors are the nearest that it has to customers.
            synonyms += ["visitor_id"] if name == "customer_id" and name in layout.required else []
            free = [header for header in headers if header not in found.values()]
            fitting = (header for word in synonyms for header in free if matches(name_key(header), name_key(word)))
            if name not in found and (header := next(fitting, None)):
                found[name] = header
    return {name: found[name] for name in layout.columns if name in found}
