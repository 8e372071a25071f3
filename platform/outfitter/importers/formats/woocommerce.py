"""WooCommerce's product CSV. A variation names its parent by SKU or as `id:100`, and inherits what it leaves empty.

The headers are in the language of the site, and the values are not.
"""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from outfitter.importers.exports import Format, Products, leave_out, pairs
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import deepest_category, several, without_html

COLUMNS = {
    "id": "ID",
    "type": "Type|Typ|Tipo",
    "sku": "SKU|Artikelnummer|UGS",
    "name": "Name|Nom|Nombre",
    "published": "Published|Veröffentlicht|Publié|Publicado",
    "visibility": "Visibility in catalog|Sichtbarkeit im Katalog|Visibilité dans le catalogue|"
    "Visibilidad en el catálogo",
    "short_description": "Short description|Kurzbeschreibung|Description courte|Descripción corta",
    "description": "Description|Beschreibung|Descripción",
    "sale_starts": "Date sale price starts|Date de début de promo",
    "sale_ends": "Date sale price ends|Date de fin de promo",
    "in_stock": "In stock?|Vorrätig?|En stock ?|¿Existencias?|¿En inventario?",
    "stock": "Stock|Lager|Bestand|Inventario",
    "backorders": "Backorders allowed?",
    "sale_price": "Sale price|Angebotspreis|Tarif promo|Precio rebajado",
    "price": "Regular price|Regulärer Preis|Tarif régulier|Precio normal",
    "categories": "Categories|Kategorien|Catégories|Categorías",
    "tags": "Tags|Schlagwörter|Étiquettes|Etiquetas",
    "brands": "Brands|Marken|Marques|Marcas|Marchi|Merken",
    "images": "Images|Bilder|Imágenes",
    "parent": "Parent|Übergeordnetes Produkt|Superior",
}
# A whole export's columns in order, before and after the weight and the three dimensions. `-` is not read.
BEFORE = (
    "id type sku name published - visibility short_description description sale_starts sale_ends - - in_stock stock"
)
AFTER = "- - sale_price price categories tags - images - - parent"
ATTRIBUTE_PARTS = {"name": r"(?i)\b(name|nom|nombre)\b", "values": r"(?i)\b(value|wert|valeur|valor)"}
PUBLISHED = {"1": True, "0": False, "-1": False, "2": False}


def find_more(headers: Sequence[str], found: Mapping[str, str]) -> dict[str, str]:
    return _by_position(headers) | dict(found) | _attribute_columns(headers)


def _by_position(headers: Sequence[str]) -> dict[str, str]:
    """For any language: the four headers with a unit in brackets are the landmark."""
    headers = [header for header in headers if "GTIN" not in header]
    weight = "".join("u" if re.search(r"[(\uff08].+[)\uff09]$", header) else "-" for header in headers).find("uuuu")
    # Older releases lack the low stock amount.
    if weight not in (17, 18):
        return {}
    named = [*zip(BEFORE.split(), headers, strict=False), *zip(AFTER.split(), headers[weight + 4 :], strict=False)]
    return {name: header for name, header in named if name != "-"} | {"backorders": headers[weight - 2]}


def _attribute_columns(headers: Sequence[str]) -> dict[str, str]:
    """An attribute has up to five numbered columns, of which the first two are its name and its values."""
    numbered: dict[str, list[str]] = {}
    headers = [header for header in headers if re.match(r"(?i)attribute \d+ ", header)] or headers
    for position, header in enumerate(headers):
        if (number := re.search(r"\d+", header)) and not re.search("[:\uff1a]", header):
            group = numbered.setdefault(number[0], [])
            if "URL" in header.upper():
                # The last of a download's columns, after its name and perhaps its id.
                download = headers[position - 2 if "ID" in headers[position - 2].upper() else position - 1 : position]
                group[:] = [earlier for earlier in group if earlier not in download]
            else:
                group.append(header)
    # By their words where those are known, in case the columns were moved.
    return {
        f"attribute {part} {number}": next((header for header in group if re.search(words, header)), usual)
        for number, group in numbered.items()
        if len(group) >= 2
        for (part, words), usual in zip(ATTRIBUTE_PARTS.items(), group, strict=False)
    }


def read(sheet: Sheet, report: Report) -> Products:
    kinds = sheet.words("type")
    sheet = leave_out(sheet, kinds.str.contains("gift"), "gift cards", report)
    sheet = leave_out(sheet, sheet.words("type").str.contains("grouped"), "groups of other products", report)
    is_variation = sheet.words("type").str.contains("variation")
    heads = sheet.where(~is_variation)
    codes = heads.ids("sku").fill_null(heads.ids("id"))
    heads.table.refuse(codes.is_null(), "sku", "is empty, and so is the ID")
    # Translations of a product share its SKU.
    heads = leave_out(heads, ~codes.is_first_distinct(), "products with the SKU of an earlier one", report)
    products = _products(heads)

    by_reference = {f"id:{id_}": code for id_, code in zip(heads.ids("id"), products["product_code"], strict=True)}
    by_reference |= {code: code for code in products["product_code"]}
    parents = sheet.ids("parent").replace_strict(by_reference, default=None, return_dtype=pl.String)
    report.left_out["variations whose parent is not in the file"] += int((is_variation & parents.is_null()).sum())
    variations = sheet.where(is_variation & parents.is_not_null())
    is_simple = ~heads.words("type").str.contains("variable")
    inherited = products.select("product_code", parent_in_stock=_in_stock(heads))
    variants = pl.concat(
        [
            _variants(variations, parents.filter(is_variation).drop_nulls()),
            _variants(heads.where(is_simple), products["product_code"].filter(is_simple)),
        ]
    ).join(inherited, on="product_code", how="left", maintain_order="left")
    available = pl.coalesce("available", "parent_in_stock", True)
    variants = variants.with_columns(available=available).drop("parent_in_stock")
    return Products(products, variants, _attributes(variations), _attributes(heads))


def _products(heads: Sheet) -> pl.DataFrame:
    description = heads.text("description", _prose).fill_null(heads.text("short_description", _prose))
    return pl.DataFrame(
        {
            "product_code": heads.ids("sku").fill_null(heads.ids("id")),
            "prod_name": heads.text("name", without_html),
            "detail_desc": description,
            "product_type_name": heads.text("categories", lambda text: deepest_category(_terms(text))),
            "category": heads.text("categories", _terms),
            "brand": heads.text("brands", _terms),
            "tags": heads.text("tags", _terms),
            "image_url": heads.text("images", _first),
            "is_published": heads.flags("published", PUBLISHED).fill_null(True)
            & (heads.words("visibility") != "hidden"),
            "alias": heads.ids("id"),
        }
    )


def _variants(rows: Sheet, codes: pl.Series) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "product_code": codes,
            "sku": rows.ids("sku"),
            "alias": rows.ids("id"),
            "price": rows.numbers("price"),
            "sale_price": rows.sale_prices("sale_price", "sale_starts", "sale_ends"),
            "stock": _stock(rows),
            "available": _in_stock(rows),
            "is_published": rows.flags("published", PUBLISHED),
            "image_url": rows.text("images", _first),
        }
    )


def _stock(rows: Sheet) -> pl.Series:
    """`parent` means that the variations share one count."""
    return rows.numbers("stock", blank=["parent"])


def _in_stock(rows: Sheet) -> pl.Series:
    """WooCommerce works out the status from the count whenever it keeps one."""
    status = rows.flags("in_stock", {"1": True, "0": False, "backorder": True})
    back_orders = rows.flags("backorders", {"1": True, "0": False, "notify": True}).fill_null(False)
    counted = (_stock(rows) > 0) | back_orders | (rows.words("in_stock") == "backorder")
    return (status.fill_null(True) & counted).zip_with(_stock(rows).is_not_null(), status)


def _attributes(rows: Sheet) -> pl.DataFrame:
    names = rows.columns("attribute name")
    return pairs(*((rows.text(name), rows.text(name.replace("name", "values"), _terms)) for name in names))


def _prose(text: pl.Expr) -> pl.Expr:
    return without_html(text.str.replace_all(r"\\+n", " "))


def _terms(text: pl.Expr) -> pl.Expr:
    return several(without_html(text).str.replace_all(r"(\d)\\,(\d)", "$1.$2"))


def _first(text: pl.Expr) -> pl.Expr:
    return text.str.extract(r"^(.*?)(,\s|,https?:|$)").str.replace_all(r"\,", ",", literal=True)


PRODUCTS = Format("WooCommerce products", COLUMNS, ("type", "name", "price", "id|sku"), read, find_more)
