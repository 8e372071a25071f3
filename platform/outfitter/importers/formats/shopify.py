"""Shopify's product CSV, with its old headers or its new ones.

A product's first row describes it. The rows with the same handle add variants or pictures.
"""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from outfitter.importers.exports import Format, Products, leave_out, pairs
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import positions, several, without_html

OPTIONS = (1, 2, 3)
COLUMNS = {
    "handle": "Handle|URL handle",
    "title": "Title",
    "description": "Body (HTML)|Description",
    "vendor": "Vendor",
    "category": "Product Category|Standardized Product Type",
    "google_category": "Google Shopping / Google Product Category",
    "type": "Type|Custom Product Type|Product Type",
    "tags": "Tags",
    "published": "Published|Published on online store",
    "status": "Status",
    "gift_card": "Gift Card",
    "gender": "Google Shopping / Gender",
    "age_group": "Google Shopping / Age Group",
    "image": "Image Src|Product image URL",
    "image_position": "Image Position",
    "variant_image": "Variant Image|Variant image URL",
    "sku": "Variant SKU|SKU",
    "price": "Variant Price|Price",
    "compare_at_price": "Variant Compare At Price|Compare-at price",
    "tracker": "Variant Inventory Tracker|Inventory tracker",
    "quantity": "Variant Inventory Qty|Inventory quantity",
    "policy": "Variant Inventory Policy|Continue selling when out of stock",
    **{f"option{number}_{part}": f"Option{number} {part}" for number in OPTIONS for part in ("name", "value")},
}
STATUSES = {"active": True, "draft": False, "archived": False, "unlisted": False}
# Shopify's own category metafields. A shop's custom ones may hold anything, and are not read.
METAFIELD = re.compile(r"(.+) \(product\.metafields\.shopify\.[\w-]+\)")


def find_metafields(headers: Sequence[str], found: Mapping[str, str]) -> dict[str, str]:
    return {f"metafield {match[1]}": header for header in headers if (match := METAFIELD.fullmatch(header))}


def read(sheet: Sheet, report: Report) -> Products:
    handles = sheet.required_ids("handle")
    is_gift_card = handles.is_in(handles.filter(sheet.flags("gift_card").fill_null(False)).implode())
    is_variant = sheet.table.text("price").is_not_null() | sheet.table.text("option1_value").is_not_null()
    is_variant |= sheet.table.text("sku").is_not_null()
    heads = sheet.where(sheet.table.text("title").is_not_null() & ~is_gift_card)
    heads = heads.where(heads.ids("handle").is_first_distinct())
    has_head = handles.is_in(heads.ids("handle").implode())
    sheet.table.refuse(~has_head & ~is_gift_card, "handle", "has no row with a title. Export the whole product.")
    rows = leave_out(sheet.where(is_variant), is_gift_card.filter(is_variant), "gift cards", report)

    products = pl.DataFrame(
        {
            "product_code": heads.ids("handle"),
            "prod_name": heads.text("title"),
            "detail_desc": heads.text("description", without_html),
            "product_type_name": heads.text("type"),
            "category": _category(heads, "category").fill_null(_category(heads, "google_category")),
            "brand": heads.text("vendor"),
            "tags": heads.text("tags", several),
            "gender": heads.text("gender"),
            "age_group": heads.text("age_group"),
            "is_published": heads.flags("published").fill_null(True) & heads.flags("status", STATUSES).fill_null(True),
        }
    ).join(_first_pictures(sheet), on="product_code", how="left", maintain_order="left")
    attributes = [
        (name.removeprefix("metafield "), heads.text(name, lambda text: several(text, ";")))
        for name in heads.columns("metafield ")
    ]
    variants = _variants(rows, report)
    head = positions(variants["product_code"], products["product_code"])
    options = [
        (heads.text(f"option{number}_name").gather(head).fill_null("Title"), rows.text(f"option{number}_value"))
        for number in OPTIONS
    ]
    return Products(products, variants, pairs(*options).filter(pl.col("value") != "Default Title"), pairs(*attributes))


def _category(sheet: Sheet, column: str) -> pl.Series:
    """Google's categories may be given by number, which says nothing."""
    texts = sheet.text(column)
    return texts.set(texts.str.contains(r"^(\d+|Uncategorized)$"), None)


def _first_pictures(sheet: Sheet) -> pl.DataFrame:
    rows = sheet.where(sheet.table.text("image").is_not_null())
    columns = {"product_code": rows.ids("handle"), "image_url": rows.text("image")}
    pictures = pl.DataFrame(columns).sort(rows.numbers("image_position"), nulls_last=True, maintain_order=True)
    return pictures.unique("product_code", keep="first")


def _variants(rows: Sheet, report: Report) -> pl.DataFrame:
    is_tracked = (rows.words("tracker") != "") | (not rows.has("tracker"))
    stock = rows.numbers("quantity").set(~is_tracked, None)
    report.note(
        (is_tracked & stock.is_null()).sum(),
        "Variants with no stock count. Shopify leaves it out for a shop with several locations. They count as "
        "available until you send stock updates.",
    )
    takes_back_orders = rows.flags("policy", {"continue": True, "deny": False}).fill_null(False)
    price, compare_at = rows.numbers("price"), rows.numbers("compare_at_price")
    return pl.DataFrame(
        {
            "product_code": rows.ids("handle"),
            "sku": rows.ids("sku"),
            "price": compare_at.fill_null(price).clip(lower_bound=price),
            "sale_price": price,
            "stock": stock,
            "available": (stock > 0).fill_null(True) | takes_back_orders,
            "image_url": rows.text("variant_image"),
        }
    )


PRODUCTS = Format("Shopify products", COLUMNS, ("handle", "title", "price"), read, find_metafields)
