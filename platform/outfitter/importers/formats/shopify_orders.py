"""Shopify's order and customer CSVs. Orders name their buyer only by e-mail address, so both take that as the id.

An order's first row describes it, and each row is one of its lines.
"""

import polars as pl

from outfitter.importers.exports import Customers, Format, Orders, leave_out
from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet

ORDER_COLUMNS = {
    "order": "Name",
    "id": "Id",
    "email": "Email",
    "financial_status": "Financial Status",
    "fulfillment_status": "Fulfillment Status",
    "consent": "Accepts Marketing",
    "currency": "Currency",
    "created_at": "Created at",
    "cancelled_at": "Cancelled at|Canceled at",
    "quantity": "Lineitem quantity",
    "name": "Lineitem name",
    "price": "Lineitem price",
    "discount": "Lineitem discount",
    "sku": "Lineitem sku",
    "ships": "Lineitem requires shipping",
    "line_status": "Lineitem fulfillment status",
}
CUSTOMER_COLUMNS = {
    "email": "Email",
    "consent": "Accepts Email Marketing|Accepts Marketing",
    "country": "Default Address Country Code|Country Code",
    "first_name": "First Name",
}
GIFT_CARD = r"(?i)gift ?(card|voucher|certificate)|gutschein|carte.cadeau|tarjeta.*regalo|cadeaubon|^tip$"


def read_orders(sheet: Sheet, report: Report) -> Orders:
    orders = sheet.required_ids("order")
    quantity = sheet.numbers("quantity").fill_null(1)
    of_order = {
        "t_dat": sheet.times("created_at"),
        "customer_id": sheet.text("email"),
        "currency": sheet.text("currency"),
        "consent": sheet.flags("consent"),
        # A spreadsheet rounds this long number. It only serves to find the order among events, so that is no error.
        "platform_order_id": sheet.text("id", lambda text: text.str.extract(r"^'?(\d+)(\.0)?$")),
        "payment": sheet.text("financial_status").str.to_lowercase().str.replace(" ", "_"),
        "fulfilment": sheet.text("fulfillment_status").str.to_lowercase(),
        "cancelled_at": sheet.text("cancelled_at"),
    }
    lines = pl.DataFrame(
        {
            **of_order,
            "order_id": orders,
            "sku": sheet.ids("sku"),
            "prod_name": sheet.text("name"),
            "quantity": quantity,
            "price": sheet.numbers("price") - sheet.numbers("discount").fill_null(0) / quantity,
            "line_status": sheet.text("line_status").str.to_lowercase(),
        }
    ).with_columns(pl.col(*of_order).first(ignore_nulls=True).over("order_id"))
    sheet.table.refuse(lines["t_dat"].is_null(), "created_at", "is empty")

    is_gift_card = lines["prod_name"].str.contains(GIFT_CARD).fill_null(False) & ~sheet.flags("ships").fill_null(False)
    report.left_out["order lines for gift cards and tips"] += int(is_gift_card.sum())
    report.left_out["order lines with a quantity of zero"] += int((~is_gift_card & (quantity == 0)).sum())
    lines = lines.filter(~is_gift_card & (quantity != 0)).with_columns(status=_status())
    report.note(
        lines.filter(payment="partially_refunded", status="completed")["order_id"].n_unique(),
        "Orders that were partly refunded. The export does not say for which lines, so all count as bought.",
    )
    return Orders(lines.drop("payment", "fulfilment", "cancelled_at", "line_status"))


def _status() -> pl.Expr:
    payment, shipping = pl.col("payment"), pl.coalesce("line_status", "fulfilment", pl.lit("fulfilled"))
    return (
        pl.when(pl.col("cancelled_at").is_not_null() | payment.is_in(["voided", "expired"]))
        .then(pl.lit("cancelled"))
        .when((shipping == "restocked") | ((payment == "refunded") & shipping.is_in(["fulfilled", "partial"])))
        .then(pl.lit("returned"))
        .when(payment == "refunded")
        .then(pl.lit("cancelled"))
        .otherwise(pl.lit("completed"))
    )


def read_customers(sheet: Sheet, report: Report) -> Customers:
    sheet = leave_out(sheet, sheet.text("email").is_null(), "customers with no e-mail address", report)
    consent = sheet.flags("consent").fill_null(False)
    return Customers(
        pl.DataFrame({"customer_id": sheet.text("email"), "consent": consent, "country": sheet.text("country")})
    )


ORDERS = Format("Shopify orders", ORDER_COLUMNS, ("order", "created_at", "quantity", "name|sku"), read_orders)
CUSTOMERS = Format("Shopify customers", CUSTOMER_COLUMNS, ("email", "first_name", "consent"), read_customers)
