"""Magento's product CSV. A configurable product lists its children, and a store view's row only overrides wording."""

from functools import partial

import polars as pl

from outfitter.importers.exports import Format, Products, leave_out, pairs
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import deepest_category, several, without_html

HEADERS = (
    *("sku", "store_view_code", "attribute_set_code", "product_type", "categories", "name", "description"),
    *("short_description", "product_online", "visibility", "price", "special_price", "special_price_from_date"),
    *("special_price_to_date", "base_image", "additional_attributes", "qty", "out_of_stock_qty", "allow_backorders"),
    *("is_in_stock", "manage_stock", "use_config_manage_stock", "configurable_variations", "color", "size"),
)
ONLINE = {"1": True, "2": False, "0": False}
BACKORDERS = {"0": False, "1": True, "2": True}
# Attributes that run the shop, and say nothing of the product.
INTERNAL = (
    r"^(has_options|required_options|quantity_and_stock_status|cost|is_returnable|gift_.*|links_.*|samples_.*|"
    r"(meta|custom|msrp|news|url|swatch|price|sku|weight|shipment|ts|tax)_.*|.*_(label|image))$"
)
SEPARATOR = "\x1f"


def read(sheet: Sheet, report: Report) -> Products:
    sheet = sheet.where(sheet.table.text("sku").is_not_null())
    order = pl.DataFrame({"sku": sheet.ids("sku"), "is_view": sheet.table.text("store_view_code").is_not_null()})
    is_main = order.select(pl.col("is_view").rank("ordinal").over("sku") == 1).to_series()
    sheet = leave_out(sheet, ~is_main, "rows that repeat a product for a store view", report)
    sheet = leave_out(sheet, sheet.words("product_type") == "giftcard", "gift cards", report)
    is_group = sheet.words("product_type").is_in(["grouped", "bundle"])
    sheet = leave_out(sheet, is_group, "groups of other products", report)

    skus, is_parent = sheet.ids("sku"), sheet.words("product_type") == "configurable"
    children = _children(sheet.where(is_parent))
    is_listed = children["sku"].is_in(skus.implode())
    report.left_out["variations that have no row of their own"] += int((~is_listed).sum())
    heads = sheet.where(~skus.is_in(children["sku"].implode()))
    rows = sheet.where(~is_parent)
    variants = _variants(rows).join(children, on="sku", how="left", maintain_order="left")
    # A child's own colour or size counts even where its parent does not vary by it.
    stated = [
        (name, rows.text(name).fill_null(rows.text("additional_attributes", partial(_attribute, name=name))))
        for name in ("color", "size")
    ]
    options = pl.concat([_pairs(variants["options"]).filter(pl.col("name") != "sku"), pairs(*stated)])
    options = options.filter(pl.col("name") != "default").unique(["row", "name"], keep="first", maintain_order=True)
    variants = variants.with_columns(
        pl.col("product_code").fill_null(pl.col("sku")), pl.col("available") & pl.col("parent_in_stock").fill_null(True)
    )
    attributes = _pairs(heads.text("additional_attributes")).filter(~pl.col("name").str.contains(INTERNAL))
    return Products(_products(heads), variants.drop("options", "parent_in_stock"), options, attributes)


def _children(parents: Sheet) -> pl.DataFrame:
    """From `sku=A-S,size=S|sku=A-M,size=M`. A child of two parents goes with the first."""
    listed = {
        "product_code": parents.ids("sku"),
        "parent_in_stock": parents.flags("is_in_stock"),
        "options": parents.text("configurable_variations").str.split("|"),
    }
    children = pl.DataFrame(listed).explode("options").with_columns(sku=_attribute(pl.col("options"), "sku"))
    return children.drop_nulls("sku").unique("sku", keep="first", maintain_order=True)


def _products(heads: Sheet) -> pl.DataFrame:
    is_visible = heads.words("visibility") != "not visible individually"
    return pl.DataFrame(
        {
            "product_code": heads.ids("sku"),
            "prod_name": heads.text("name", without_html),
            "detail_desc": heads.text("description", without_html).fill_null(
                heads.text("short_description", without_html)
            ),
            "product_type_name": heads.text("categories", lambda text: deepest_category(_categories(text))),
            "category": heads.text("categories", _categories),
            "attribute_set": heads.text("attribute_set_code").replace("Default", None),
            "image_url": heads.text("base_image").replace("no_selection", None),
            "is_published": heads.flags("product_online", ONLINE).fill_null(True) & is_visible,
        }
    )


def _variants(rows: Sheet) -> pl.DataFrame:
    # Magento manages stock unless it is told not to.
    is_managed = rows.flags("use_config_manage_stock").fill_null(False) | rows.flags("manage_stock").fill_null(True)
    stock = rows.numbers("qty").set(~is_managed, None)
    has_some = (stock > rows.numbers("out_of_stock_qty").fill_null(0)).fill_null(True)
    can_order = has_some | rows.flags("allow_backorders", BACKORDERS).fill_null(False)
    return pl.DataFrame(
        {
            "sku": rows.ids("sku"),
            "price": rows.numbers("price"),
            "sale_price": rows.sale_prices("special_price", "special_price_from_date", "special_price_to_date"),
            "stock": stock,
            "available": ~is_managed | (rows.flags("is_in_stock").fill_null(True) & can_order),
            "is_published": rows.flags("product_online", ONLINE),
            "image_url": rows.text("base_image").replace("no_selection", None),
        }
    )


def _split(text: pl.Expr) -> pl.Expr:
    """Values may hold commas, so only one that comes before `name=` separates."""
    return text.str.replace_all(r",\s*(\w+=)", f"{SEPARATOR}$1")


def _attribute(text: pl.Expr, name: str) -> pl.Expr:
    return _split(text).str.extract(rf"(?:^|{SEPARATOR})\s*{name}=([^{SEPARATOR}]+)").str.strip_chars('" ')


def _pairs(texts: pl.Series) -> pl.DataFrame:
    """From `size=S,climate=Cool|Windy`, whose values may be in quotes."""
    pair = pl.col("pair")
    rows = texts.to_frame("pair").with_row_index("row").with_columns(_split(pair).str.split(SEPARATOR)).explode("pair")
    value = without_html(pair.str.extract(r"=(.+)")).str.strip_chars('" ').str.replace_all(r'"?\|"?', ", ")
    return rows.select("row", name=pair.str.extract(r"^\s*(\w+)="), value=value).drop_nulls()


def _categories(text: pl.Expr) -> pl.Expr:
    """`Men > Tops`, from `Default Category/Men/Tops`: every path starts at a root that shoppers never see."""
    paths = without_html(text).str.replace_all(r"(^|,)[^,/]*/?", "$1").str.replace_all(r"([^\\])/", "$1 > ")
    return several(paths.str.replace_all(r"\/", "/", literal=True))


PRODUCTS = Format(
    "Magento products",
    {header: header for header in HEADERS},
    ("sku", "name", "product_type", "attribute_set_code|store_view_code|product_online|configurable_variations"),
    read,
)
