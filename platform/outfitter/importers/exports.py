"""What a format is, and the four kinds of export that it can give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from outfitter.importers.options import Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.shop.table import name_key

PAIRS = pl.Schema({"row": pl.UInt32, "name": pl.String, "value": pl.String})


@dataclass(frozen=True)
class Products:
    """`products` has `product_code`; any of `prod_name`, `detail_desc`, `image_url` and `is_published`; and attributes.

    `variants` has `product_code`; any of `sku`, `alias` (another id that orders and events may use), `price`,
    `sale_price`, `stock`, `available` and `is_published`; and any column of `products`, in place of its product's.
    `options` are what tells a product's variants apart, as `PAIRS` that name a row of `variants`.
    `attributes` are `PAIRS` that name a row of `products`.
    """

    products: pl.DataFrame
    variants: pl.DataFrame
    options: pl.DataFrame = field(default_factory=PAIRS.to_frame)
    attributes: pl.DataFrame = field(default_factory=PAIRS.to_frame)


@dataclass(frozen=True)
class Orders:
    """`lines` has the columns of `transactions.csv`, with `sku`, `prod_name` or both in place of `article_id`.

    It may also have the buyer's `consent`.
    """

    lines: pl.DataFrame


@dataclass(frozen=True)
class Events:
    """`rows` has the columns of `events.csv`, with `sku`, `prod_name` or both in place of `article_id`."""

    rows: pl.DataFrame


@dataclass(frozen=True)
class Customers:
    """`rows` has the columns of `customers.csv`. Here, as in the others, an id may still be an e-mail address."""

    rows: pl.DataFrame


Export = Products | Orders | Events | Customers


@dataclass(frozen=True)
class Format:
    """A file is in this format if it has all the `required` columns; `a|b` is met by either.

    `columns` gives the headers that each column goes by, the preferred one first, with `|` between them. `find_more`
    names the columns that no list can: it is given the file's headers, and those that are already found.
    """

    name: str
    columns: Mapping[str, str]
    required: tuple[str, ...]
    read: Callable[[Sheet, Report], Export]
    find_more: Callable[[Sequence[str], Mapping[str, str]], Mapping[str, str]] = lambda headers, found: {}

    @property
    def known_headers(self) -> dict[str, list[str]]:
        return {name: headers.split("|") for name, headers in self.columns.items()}

    def find(self, headers: Sequence[str]) -> dict[str, list[str]]:
        """The file's headers for each column that it has."""
        by_key = {name_key(header): header for header in headers}
        found = {
            name: present
            for name, known in self.known_headers.items()
            if (present := [by_key[key] for key in map(name_key, known) if key in by_key])
        }
        more = self.find_more(headers, {name: present[0] for name, present in found.items()})
        return found | {name: [header] for name, header in more.items()}

    def lacks(self, headers: Sequence[str]) -> list[str]:
        found = self.find(headers)
        unmet = (choices.split("|") for choices in self.required if not found.keys() & choices.split("|"))
        return [self.known_headers.get(choices[0], choices)[0] for choices in unmet]


def pairs(*columns: tuple[pl.Series | str, pl.Series]) -> pl.DataFrame:
    """`PAIRS`, from columns of values, each with its name or its column of names."""
    frames = (
        values.to_frame("value").with_row_index("row").select("row", pl.lit(names).alias("name"), "value").drop_nulls()
        for names, values in columns
    )
    return pl.concat([PAIRS.to_frame(), *frames])


def leave_out(sheet: Sheet, unwanted: pl.Series, what: str, report: Report) -> Sheet:
    report.left_out[what] += int(unwanted.sum())
    return sheet.where(~unwanted.fill_null(False))
