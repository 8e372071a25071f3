"""Amazon Personalize's three tables. Beyond a few reserved columns, each shop chooses its own."""

import re
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from outfitter.importers.exports import Customers, Format, Products, pairs
from outfitter.importers.formats.logs import read_events
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import deepest_category, joined, several, without_html
from outfitter.shop.table import attribute_name
from outfitter.shop.values import availability

OWN = "own "
INTERACTION_COLUMNS = {
    "customer": "USER_ID",
    "item": "ITEM_ID",
    "time": "TIMESTAMP",
    "type": "EVENT_TYPE",
    "quantity": "QUANTITY",
    "price": "PRICE",
    "order": "ORDER_ID",
}
ITEM_COLUMNS = {
    "name": "NAME|TITLE|PRODUCT_NAME|ITEM_NAME",
    "description": "DESCRIPTION|PRODUCT_DESCRIPTION|ITEM_DESCRIPTION",
    "price": "PRICE",
    "created": "CREATION_TIMESTAMP",
    "image": "IMAGE_URL|IMAGE",
    "available": "AVAILABLE|IN_STOCK",
    "category1": "CATEGORY_L1|CATEGORY",
    "category2": "CATEGORY_L2",
    "category3": "CATEGORY_L3",
}
PERSONAL = re.compile(
    r"name|mail|phone|mobile|addr|street|zip|post|city|town|birth|note|comment|passw|"
    r"(^|_)(tel|ip|dob|lat|latitude|lon|lng|longitude|first|last|ssn|iban|card|id)(_|\d|$)"
)
MOST_VALUES = 40
PERSONAL_VALUE = r"@|\d[\d ()-]{6,}\d$|\d+\w? \w+ \w+"


def own_columns(id_header: str) -> Callable[[Sequence[str], Mapping[str, str]], dict[str, str]]:
    """Many a table has an `item_id`. Only Personalize's capitals, with no other kind of id, make it one of these."""

    def find(headers: Sequence[str], found: Mapping[str, str]) -> dict[str, str]:
        if {"USER_ID", "ITEM_ID", "ORDER_ID", "ACTION_ID", "TIMESTAMP"}.intersection(headers) != {id_header}:
            return {}
        taken = {id_header, *found.values()}
        own = {OWN + name: header for header in headers if header not in taken and (name := attribute_name(header))}
        return own | {"id": id_header}

    return find


def read_items(sheet: Sheet, report: Report) -> Products:
    # Of several records for an item, Personalize takes the last.
    sheet = sheet.where(sheet.required_ids("id").is_last_distinct())
    levels = (pl.lit(sheet.text(f"category{level}", _values)) for level in (1, 2, 3))
    products = pl.DataFrame(
        {
            "product_code": sheet.ids("id"),
            "prod_name": sheet.text("name"),
            "detail_desc": sheet.text("description", without_html),
            "image_url": sheet.text("image"),
            "launched": sheet.times("created").str.head(10),
        }
    ).with_columns(category=joined(*levels, by=" > "))
    products = products.with_columns(product_type_name=deepest_category(pl.col("category")))
    variants = products.select(
        "product_code",
        sku="product_code",
        price=sheet.numbers("price"),
        available=availability(sheet.table, "available"),
    )
    own = ((name.removeprefix(OWN), sheet.text(name, _values)) for name in sheet.columns(OWN))
    return Products(products, variants, attributes=pairs(*own))


def read_users(sheet: Sheet, report: Report) -> Customers:
    """Keeps only columns that put people in groups, such as age or membership."""
    columns, personal = {"customer_id": sheet.required_ids("id")}, []
    for column in sheet.columns(OWN):
        name, values = column.removeprefix(OWN), sheet.text(column, _values).drop_nulls()
        is_number = values.cast(pl.Float64, strict=False).null_count() == 0
        is_group = is_number or values.n_unique() <= MOST_VALUES
        if is_group and not PERSONAL.search(name) and not values.str.contains(PERSONAL_VALUE).any():
            columns[name] = sheet.flags(column) if name == "consent" else sheet.text(column, _values)
        else:
            personal.append(name)
    if personal:
        report.notes.append(f"Columns that could identify a person were not imported: {', '.join(personal)}.")
    return Customers(pl.DataFrame(columns))


def _values(text: pl.Expr) -> pl.Expr:
    return several(text, "|")


def _only_in_capitals(headers: Sequence[str], found: Mapping[str, str]) -> dict[str, str]:
    return {"id": "ITEM_ID"} if "ITEM_ID" in headers else {}


INTERACTIONS = Format(
    "Amazon Personalize interactions",
    INTERACTION_COLUMNS,
    ("customer", "item", "time", "id"),
    read_events,
    _only_in_capitals,
)
ITEMS = Format("Amazon Personalize items", ITEM_COLUMNS, ("id",), read_items, own_columns("ITEM_ID"))
USERS = Format("Amazon Personalize users", {}, ("id",), read_users, own_columns("USER_ID"))
