"""The rows of transactions and events, as one table of sales."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from outfitter.settings import Settings
from outfitter.shop import values
from outfitter.shop.clean import SALES_SCHEMA, day_number
from outfitter.shop.delimited import ROW
from outfitter.shop.sales import overlap
from outfitter.shop.sales.clock import credible_days
from outfitter.shop.sales.currencies import Prices
from outfitter.shop.sales.times import times
from outfitter.shop.sales.visitors import linked
from outfitter.shop.sales.words import IGNORE, STATUSES, TYPES, UNKNOWN
from outfitter.shop.table import Layout, Table
from outfitter.shop.variants import Sellables
from outfitter_models.arrays import Array
from outfitter_models.data.history import CART, PURCHASE, RETURN, VIEW

# To miss one of these columns would be to count views or cancelled lines as purchases, so they need no mapping.
HEADERS = {
    "type": (
        *("event_type", "event_name", "interaction_type", "behavior_type", "transaction_type"),
        *("event", "interaction", "action", "activity", "type", "kind"),
    ),
    "status": ("item_status", "line_status", "status", "order_status", "financial_status"),
    "currency": ("currency", "currency_code"),
}
TRANSACTIONS = Layout(
    "transactions",
    ("t_dat", "customer_id", "article_id"),
    ("price", "currency", "quantity", "order_id", "sales_channel_id", "prod_name", "status", "type"),
    headers=HEADERS,
)
EVENTS = Layout(
    "events",
    ("timestamp", "type", "article_id"),
    ("customer_id", "visitor_id", "price", "currency", "quantity", "order_id", "status"),
    headers=HEADERS,
    one_of=("customer_id", "visitor_id"),
)
# Histories have no kind for a click, which opens the article's page.
KINDS = {"purchase": PURCHASE, "return": RETURN, "view": VIEW, "click": VIEW, "add-to-cart": CART}
IS_SALE = pl.col("kind").is_in([PURCHASE, RETURN])
BROWSING = "views, clicks and add-to-carts"
NAMED_LINES = 5


@dataclass(frozen=True)
class SalesReader:
    transactions: Sequence[Table]
    events: Sequence[Table]
    sellables: Sellables
    customer_ids: pl.Series
    prices: Prices
    settings: Settings
    left_out: Counter[str]
    remarks: list[str]

    def read(self) -> pl.DataFrame:
        schema = self.sellables.sales_schema
        if not (tables := [*self.transactions, *self.events]):
            return pl.DataFrame(schema=schema)
        orders, channels = _numbered(tables, "order_id"), _numbered(tables, "sales_channel_id")
        parts = [self._lines(*columns) for columns in zip(tables, orders, channels, strict=True)]
        parts = [self._usable(table, part) for table, part in zip(tables, self._dated(tables, parts), strict=True)]
        filed = len(self.transactions)
        rows = pl.concat([parts[0].clear(), *parts[:filed]])
        if self.events:
            filed_orders = pl.concat([orders[0].clear(), *orders[:filed]]).unique()
            rows = self._with_events(rows, parts[filed:], filed_orders)
        # Sorting on every column makes the result the same however the rows were ordered or split.
        return self._with_browsing(rows.select(schema.names())).sort(schema.names()).rechunk()

    def _lines(self, table: Table, orders: pl.Series, channels: pl.Series) -> pl.DataFrame:
        """A row for each of the table's that stands, with its position there. A returned line gives two."""
        table.require(date_column := _date_column(table))
        quantity = values.numbers(table, "quantity", self.settings).fill_null(1)
        days = values.dates(table, date_column, self.settings).to_physical()
        lines = self.sellables.named_in(table, "article_id").with_columns(
            customer=values.rows_in(table, "customer_id", self.customer_ids).fill_null(-1),
            day=days,
            kind=pl.when(quantity < 0).then(RETURN).otherwise(PURCHASE),
            quantity=quantity.abs(),
            price=self.prices.read(table).abs().fill_null(0),
            channel=channels.clip(0, 127),
            order=orders,
            time=times(table, date_column, days, self.settings.time_zone),
            visitor=-1,
        )
        lines = lines.cast(SALES_SCHEMA).with_row_index(ROW)
        if "type" in table.cells:
            lines = self._typed(table, lines)
        if "status" in table.cells:
            lines = self._standing(table, lines)
        return lines

    def _typed(self, table: Table, lines: pl.DataFrame) -> pl.DataFrame:
        types = TYPES.meanings(table, self.settings.types, self.remarks)
        # Among sales and returns, a row without a type is a sale. Among views it could be anything.
        if table.name == EVENTS.name or types.is_in(["view", "click", "add-to-cart"]).any():
            table.require("type")
        types = types.fill_null("purchase")
        self._count(table, "of a type that is ignored", types == IGNORE)
        self._count(table, "of a type that is not known", types == UNKNOWN)
        kinds = types.cast(pl.String).replace_strict(KINDS, default=None, return_dtype=pl.Int8)
        lines = lines.with_columns(kind=pl.when(kinds == PURCHASE).then("kind").otherwise(kinds)).drop_nulls("kind")
        return lines.with_columns(quantity=pl.when(IS_SALE).then("quantity").otherwise(1))

    def _standing(self, table: Table, lines: pl.DataFrame) -> pl.DataFrame:
        statuses = STATUSES.meanings(table, self.settings.statuses, self.remarks).fill_null("completed")[lines[ROW]]
        self._count(table, "that were cancelled", statuses == "cancelled")
        self._count(table, "with a status that is ignored", statuses == IGNORE)
        self._count(table, "with a status that is not known", statuses == UNKNOWN)
        returns = lines.filter(statuses == "returned", kind=PURCHASE).with_columns(kind=pl.lit(RETURN, pl.Int8))
        return pl.concat([lines.filter(statuses.is_in(["completed", "returned"])), returns])

    def _dated(self, tables: Sequence[Table], parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """Without the sales whose date cannot be right."""
        days, sales = _by_day(pl.concat(part.lazy().filter(IS_SALE).select("day") for part in parts))
        if not len(days):
            return parts
        span = credible_days(days, sales, today := day_number(date.today()))
        if span[-1] > today + 1:
            self.remarks.append("Most sales are dated in the future. Check their dates, and this computer's.")
        is_wrong = IS_SALE & ~pl.col("day").is_between(span[0], span[-1])
        for table, part in zip(tables, parts, strict=True):
            wrong = part.filter(is_wrong).select(ROW, "day").unique().sort(ROW)
            self.left_out[f"{table.name} with a date that cannot be right"] += wrong.height
            for row, day in wrong.head(NAMED_LINES).iter_rows():
                cause = "in the future" if day > today + 1 else "far from the other sales"
                cell = table.cite(row, _date_column(table))
                self.remarks.append(f"{table.path.name}, {cell} is {cause}, so that sale was left out.")
        return [part.filter(~is_wrong) for part in parts]

    def _usable(self, table: Table, lines: pl.DataFrame) -> pl.DataFrame:
        self._count(table, "that name no article of the catalogue", lines["article"].is_null())
        lines = lines.drop_nulls("article")
        self._count(table, "with a quantity of zero", lines["quantity"] == 0)
        return lines.filter(pl.col("quantity") > 0)

    def _with_events(self, filed: pl.DataFrame, parts: list[pl.DataFrame], filed_orders: pl.Series) -> pl.DataFrame:
        visitors = _numbered(self.events, "visitor_id")
        events = pl.concat(
            part.with_columns(visitor=own[part[ROW]].cast(pl.Int32)) for part, own in zip(parts, visitors, strict=True)
        )
        sales = events.filter(IS_SALE).sort(pl.exclude(ROW))
        new = overlap.beyond(sales, filed, filed_orders)
        self.left_out["events that the transactions also hold"] += sales.height - new.height
        # What a guest bought on one day is one order, as it is for a customer.
        last_order = pl.concat([filed["order"], events["order"]]).max()
        is_visit = (pl.col("order") < 0) & (pl.col("customer") < 0) & (pl.col("visitor") >= 0)
        visit = pl.struct("visitor", "day").rank("dense").cast(pl.Int32) + pl.lit(last_order, pl.Int32)
        new = new.with_columns(order=pl.when(is_visit).then(visit).otherwise("order"))
        # Sales that the transactions also hold still say who the visitor is.
        links = sales.filter(pl.col("customer") >= 0, pl.col("visitor") >= 0).with_columns(
            quantity=pl.lit(0, pl.Float32)
        )
        events = linked(pl.concat([new, links, events.filter(~IS_SALE)]), IS_SALE)
        return pl.concat([filed, events.filter(pl.col("quantity") > 0)])

    def _with_browsing(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where there are sales, the last sets the shop's clock, so browsing after it counts on that day."""
        if (sales := rows.filter(IS_SALE)).height == rows.height:
            return rows
        browsing = rows.filter(~IS_SALE, (pl.col("customer") >= 0) | (pl.col("visitor") >= 0))
        self.left_out[f"{BROWSING} that are nobody's"] += rows.height - sales.height - browsing.height
        if browsing.is_empty():
            return sales
        span = credible_days(*_by_day(browsing.lazy()), day_number(date.today()))
        first, last = (pl.lit(sales["day"]).min(), pl.lit(sales["day"]).max()) if sales.height else (span[0], span[-1])
        days = pl.col("day").clip(pl.min_horizontal(first, span[0]), last).cast(pl.Int32)
        return pl.concat([sales, browsing.with_columns(days)])

    def _count(self, table: Table, cause: str, rows: pl.Series) -> None:
        self.left_out[f"{table.name} {cause}"] += int(rows.sum())


def _by_day(rows: pl.LazyFrame) -> tuple[Array, Array]:
    """The days in order, and how many rows each has."""
    days, counts = rows.group_by("day").len().sort("day").collect()
    return days.to_numpy(), counts.to_numpy()


def _date_column(table: Table) -> str:
    return "t_dat" if "t_dat" in table.cells else "timestamp"


def _numbered(tables: Sequence[Table], column: str) -> list[pl.Series]:
    """Each row's id as a number that holds across the tables, or -1. One system's order #1001 is another's 1001."""

    def plain(texts: pl.Series) -> pl.Series:
        return values.without_fraction(texts).str.strip_prefix("#")

    ids = plain(values.all_ids(tables, column)).unique().sort()
    return [table.mapped(column, lambda texts: values.rows_of(plain(texts), ids)).fill_null(-1) for table in tables]
