"""Google Merchant Center feeds: RSS, Atom or a table. Each item is a variant, and `item_group_id` names its product."""

import polars as pl

from outfitter.importers.exports import Format, Products, leave_out, pairs
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import deepest_category, joined, slug, without_html
from outfitter.shop import values

ATTRIBUTES = (
    *("id", "title", "description", "link", "image_link", "availability", "price", "sale_price", "brand", "mpn"),
    *("sale_price_effective_date", "product_type", "google_product_category", "item_group_id", "color", "size"),
    *("gender", "age_group", "material", "pattern", "condition", "size_type"),
)
COLUMNS = {name: f"{name}|g:{name}" for name in ATTRIBUTES} | {
    "description": "description|g:description|summary|content",
    "color": "color|g:color|colour",
}


def read(sheet: Sheet, report: Report) -> Products:
    is_gift_card = sheet.words("google_product_category").str.contains(r"^53$|gift cards")
    sheet = leave_out(sheet, is_gift_card, "gift cards", report)
    sheet = leave_out(
        sheet, ~sheet.required_ids("id").is_first_distinct(), "items with the id of an earlier one", report
    )
    google_category = sheet.text("google_product_category", lambda text: pl.when(text.str.contains(r"\D")).then(text))
    items = pl.DataFrame(
        {
            "product_code": sheet.ids("item_group_id"),
            "sku": sheet.ids("id"),
            "alias": sheet.text("mpn"),
            "prod_name": _without_size(sheet.text("title", without_html), sheet.text("size")),
            "detail_desc": sheet.text("description", without_html),
            "category": sheet.text("product_type").fill_null(google_category),
            "image_url": sheet.text("image_link"),
            "price": sheet.numbers("price"),
            "sale_price": _with_sale_dates(sheet).sale_prices("sale_price", "sale_starts", "sale_ends"),
            "available": values.availability(sheet.table, "availability"),
            **{name: sheet.text(name) for name in ("brand", "gender", "age_group", "material", "pattern", "size_type")},
        }
    )
    _refuse_mixed_currencies(sheet)
    # Sizes of one garment belong together even in a feed that does not group them.
    by_name = pl.when(sheet.text("size").is_not_null()).then(slug(joined("brand", "prod_name", "gender", by=" ")))
    items = items.with_columns(
        product_code=pl.coalesce("product_code", by_name, "sku"), product_type_name=deepest_category(pl.col("category"))
    )
    colour = sheet.text("color")
    varying = items.with_columns(colour).select(
        pl.when(pl.col(name).drop_nulls().n_unique().over("product_code", "color") > 1).then(name)
        for name in ("pattern", "material", "gender", "age_group")
    )
    options = pairs(("color", colour), ("size", sheet.text("size")), *((column.name, column) for column in varying))
    return Products(items.select("product_code").unique(maintain_order=True), items, options)


def _without_size(titles: pl.Series, sizes: pl.Series) -> pl.Series:
    """`Tee - Black` from `Tee - Black / M` or `Tee, Size M - Black`."""
    rows = pl.DataFrame({"title": titles, "size": sizes}).with_row_index()
    for (size,), group in rows.drop_nulls().partition_by("size", as_dict=True).items():
        sized = pl.escape_regex(size)
        pattern = rf"(?i)\s*\((?:size:? )?{sized}\)|(?:,|\s[-–/|]|,?\s+size:?)\s*(?:size:? )?{sized}(\s|,|$)|\s{sized}$"
        titles = titles.scatter(group["index"], group["title"].str.replace(pattern, "$1").str.strip_chars())
    return titles


def _with_sale_dates(sheet: Sheet) -> Sheet:
    """The two ends of `2026-02-24T13:00-0800/2026-02-29T15:30-0800`."""
    dates = sheet.text("sale_price_effective_date")
    starts, ends = dates.str.extract(r"^(\d[\d-]+)"), dates.str.extract(r"/\s*(\d[\d-]+)")
    return sheet.with_column(starts.alias("sale_starts")).with_column(ends.alias("sale_ends"))


def _refuse_mixed_currencies(sheet: Sheet) -> None:
    currencies = sheet.text("price", lambda text: text.str.extract(r"([A-Z]{3})"))
    if first := currencies.first(ignore_nulls=True):
        sheet.table.refuse(
            currencies != first, "price", f"is not in {first!s}, like those before. Import one country's feed."
        )


FEED = Format("a Google Merchant feed", COLUMNS, ("id", "title", "price", "image_link|availability|link"), read)
