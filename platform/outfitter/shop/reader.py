"""Reading a shop folder: which tables it has, and how their ids meet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.settings import Settings
from outfitter.shop import values
from outfitter.shop.articles import ARTICLES, clean_articles, one_row_each, picture_files
from outfitter.shop.clean import CUSTOMER_COLUMNS, SALES_SCHEMA, Shop, day_number
from outfitter.shop.clock import credible_days
from outfitter.shop.delimited import ROW
from outfitter.shop.table import Layout, Table, read_table, table_files, unread_files
from outfitter_models.data.history import PURCHASE, RETURN

TRANSACTIONS = Layout(
    "transactions",
    ("t_dat", "customer_id", "article_id"),
    ("price", "quantity", "order_id", "sales_channel_id", "prod_name"),
)
CUSTOMERS = Layout("customers", CUSTOMER_COLUMNS[:1], CUSTOMER_COLUMNS[1:], takes_attributes=True)
OUTFITS = Layout("outfits", ("outfit_id", "article_id"))
RATINGS = Layout("ratings", ("article_id", "complement_id", "rating"))
LAYOUTS = (ARTICLES, TRANSACTIONS, CUSTOMERS, OUTFITS, RATINGS)
NAMED_LINES = 5


def read_shop(folder: Path) -> Shop:
    if not folder.is_dir():
        raise OutfitterError(f"{folder} is not a folder. `outfitter sample {folder}` would write a shop there.")
    folder = folder.resolve()
    settings, left_out = Settings.read(folder), Counter[str]()

    if head := settings.encoders.parser:
        encoders = settings.encoders.model_copy(update={"parser": str(folder / head)})
        settings = settings.model_copy(update={"encoders": encoders})

    files = {layout.name: table_files(folder, layout.name, split=layout is TRANSACTIONS) for layout in LAYOUTS}
    remarks = _about_files(folder, files, settings)

    def tables(layout: Layout) -> list[Table]:
        renames = {str(name): columns for name, columns in settings.columns.items()}.get(layout.name, {})
        return [read_table(path, layout, renames) for path in files[layout.name]]

    catalogue, transactions = tables(ARTICLES), tables(TRANSACTIONS)
    listed = catalogue[0] if catalogue else _articles_sold(folder, transactions)
    if listed.cells.is_empty():
        cause = f"{folder} has no articles: it needs rows in articles.csv or transactions.csv."
        raise OutfitterError(" ".join([cause, *remarks]))
    articles = clean_articles(listed, folder, settings, left_out, remarks)
    customers = _customers(registered := tables(CUSTOMERS), transactions, left_out)
    article_ids = articles["article_id"]
    return Shop(
        settings=settings,
        articles=articles,
        customers=customers,
        sales=_sales(transactions, article_ids, customers["customer_id"], settings, left_out, remarks),
        outfits=_outfits(tables(OUTFITS), article_ids, left_out),
        ratings=_ratings(tables(RATINGS), article_ids, settings, left_out),
        photos=[str(path) for path in picture_files(folder, "photos")],
        has_catalogue=bool(catalogue),
        asks_consent=any("consent" in table.cells for table in registered),
        left_out=+left_out,
        remarks=remarks,
    )


def _about_files(folder: Path, files: Mapping[str, list[Path]], settings: Settings) -> list[str]:
    remarks = [
        f"[columns.{name}] in outfitter.toml is not used: the shop has no {name} table."
        for name in settings.columns
        if not files[name]
    ]
    if unread := unread_files(folder, files, [path for paths in files.values() for path in paths]):
        remarks.append(
            f"Not read: {', '.join(unread)}. "
            f"A table is a .csv, .tsv, .xlsx or .parquet file named one of {', '.join(files)}."
        )
    return remarks


def _distinct(tables: Sequence[Table], column: str) -> pl.Series:
    found = [values.without_fraction(values.ids(table, column)) for table in tables]
    return pl.concat([pl.Series(column, [], pl.String), *found]).unique().sort()


def _new_ids(tables: Sequence[Table], column: str, known: pl.Series) -> pl.Series:
    """Ids that `known` lacks. One file's 42 is another's 0042, but a file that has both means two ids."""
    added = known.clear()
    for texts in sorted((_distinct([table], column) for table in tables), key=lambda t: -t.str.starts_with("0").sum()):
        seen = pl.concat([known, added])
        twins = values.as_number_reads(texts).is_duplicated() & ~texts.is_in(seen.implode())
        added = pl.concat([added, texts.filter(values.rows_of(texts, seen).is_null() | twins)])
    return added


def _articles_sold(folder: Path, transactions: Sequence[Table]) -> Table:
    """A catalogue for a shop that has none, with the first name that each article sold under."""
    article_ids = _new_ids(transactions, "article_id", pl.Series("article_id", [], pl.String))
    names = pl.repeat(None, len(article_ids), dtype=pl.String, eager=True)
    for table in reversed(transactions):
        named = pl.DataFrame([_rows(table, "article_id", article_ids), table.text("prod_name")]).drop_nulls()
        first = named.unique("article_id", keep="first")
        names.scatter(first["article_id"], first["prod_name"].cast(pl.String))
    cells = pl.DataFrame({"article_id": article_ids, "prod_name": names}).cast(pl.Categorical)
    return Table(folder, cells.with_row_index(ROW))


def _rows(table: Table, column: str, known: pl.Series) -> pl.Series:
    values.ids(table, column)
    return table.mapped(column, lambda texts: values.rows_of(values.without_fraction(texts), known))


def _customers(listed: Sequence[Table], transactions: Sequence[Table], left_out: Counter[str]) -> pl.DataFrame:
    customers = pl.DataFrame(schema={"customer_id": pl.String, "consent": pl.Boolean})
    asks_consent = False
    for table in listed:
        table.require("customer_id")
        values.ids(table, "customer_id")
        asks_consent = "consent" in table.cells.columns
        rows = table.cells.drop(ROW).cast(pl.String)
        rows = rows.with_columns(table.mapped("customer_id", values.without_fraction), values.flags(table, "consent"))
        customers = one_row_each(table, rows, "customer_id", left_out)
    buyers = _new_ids(transactions, "customer_id", customers["customer_id"])
    buyers = buyers.filter(~buyers.str.to_lowercase().is_in(values.NOT_A_VALUE))
    everyone = pl.concat([customers, buyers.to_frame()], how="diagonal").sort("customer_id")
    # Where a shop records consent, silence is not consent.
    return everyone.with_columns(pl.col("consent").fill_null(not asks_consent)).select(
        *CUSTOMER_COLUMNS, *sorted(set(everyone.columns) - set(CUSTOMER_COLUMNS))
    )


def _sales(
    transactions: Sequence[Table],
    article_ids: pl.Series,
    customer_ids: pl.Series,
    settings: Settings,
    left_out: Counter[str],
    remarks: list[str],
) -> pl.DataFrame:
    orders, channels = _distinct(transactions, "order_id"), _distinct(transactions, "sales_channel_id")
    parts = [pl.DataFrame(schema=SALES_SCHEMA)]
    for table, days in zip(transactions, _days(transactions, settings, remarks), strict=True):
        quantity = values.numbers(table, "quantity", settings).fill_null(1)
        part = pl.DataFrame(
            {
                "customer": _rows(table, "customer_id", customer_ids).fill_null(-1),
                "day": days,
                "article": _rows(table, "article_id", article_ids),
                "kind": pl.select(pl.when(quantity < 0).then(RETURN).otherwise(PURCHASE)).to_series(),
                "quantity": quantity.abs(),
                "price": values.numbers(table, "price", settings).abs().fill_null(0),
                "channel": _rows(table, "sales_channel_id", channels).fill_null(0).clip(0, 127),
                "order": _rows(table, "order_id", orders).fill_null(-1),
            }
        )
        left_out["transactions with a date that cannot be right"] += days.null_count()
        part = _known(part.drop_nulls("day"), "transactions", left_out, "article")
        left_out["transactions with a quantity of zero"] += int((part["quantity"] == 0).sum())
        parts.append(part.filter(pl.col("quantity") > 0).cast(SALES_SCHEMA))
    # Sorting on every column makes the result the same however the rows were ordered or split.
    return pl.concat(parts).sort(SALES_SCHEMA.names()).rechunk()


def _days(transactions: Sequence[Table], settings: Settings, remarks: list[str]) -> list[pl.Series]:
    """Each table's days, null where one cannot be right."""
    for table in transactions:
        table.require("t_dat")
    days = [values.dates(table, "t_dat", settings).to_physical() for table in transactions]
    if not any(map(len, days)):
        return days
    counts, today = pl.concat(days).value_counts().sort("t_dat"), day_number(date.today())
    span = credible_days(counts["t_dat"].to_numpy(), counts["count"].to_numpy(), today)
    if span[-1] > today + 1:
        remarks.append("Most sales are dated in the future. Check their dates, and this computer's.")
    for index, table in enumerate(transactions):
        wrong = ~days[index].is_between(span[0], span[-1])
        for row in wrong.arg_true().head(NAMED_LINES):
            cause = "in the future" if days[index][row] > today + 1 else "far from the other sales"
            remarks.append(f"{table.path.name}, {table.cite(row, 't_dat')} is {cause}, so that sale was left out.")
        days[index] = days[index].set(wrong, None)
    return days


def _outfits(tables: Sequence[Table], article_ids: pl.Series, left_out: Counter[str]) -> pl.DataFrame:
    outfits = pl.DataFrame(schema={"outfit": pl.Int32, "article": pl.Int32})
    for table in tables:
        table.require("outfit_id")
        outfit = _rows(table, "outfit_id", _distinct(tables, "outfit_id"))
        outfits = pl.DataFrame({"outfit": outfit, "article": _rows(table, "article_id", article_ids)})
    return _known(outfits, "outfit rows", left_out, "article").unique().sort("outfit", "article")


def _ratings(
    tables: Sequence[Table], article_ids: pl.Series, settings: Settings, left_out: Counter[str]
) -> pl.DataFrame:
    ratings = pl.DataFrame(schema={"article": pl.Int32, "complement": pl.Int32, "rating": pl.Float32})
    for table in tables:
        rating = values.numbers(table, "rating", settings)
        table.refuse(~rating.is_between(0, 1).fill_null(False), "rating", "is not a number from 0 to 1")
        pair = {name: _rows(table, f"{name}_id", article_ids) for name in ("article", "complement")}
        ratings = pl.DataFrame(pair | {"rating": rating})
    return _known(ratings, "ratings", left_out, "article", "complement").sort(pl.all())


def _known(rows: pl.DataFrame, what: str, left_out: Counter[str], *columns: str) -> pl.DataFrame:
    known = rows.drop_nulls(columns)
    left_out[f"{what} that name no article of the catalogue"] += rows.height - known.height
    return known
