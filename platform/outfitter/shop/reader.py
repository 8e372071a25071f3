"""Reading a shop folder: which tables it has, and how their ids meet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.settings import Settings
from outfitter.shop import proposal, values
from outfitter.shop.articles import ARTICLES, clean_articles, one_row_each, picture_files
from outfitter.shop.clean import CUSTOMER_COLUMNS, VARIANTS_SCHEMA, Shop
from outfitter.shop.delimited import ROW
from outfitter.shop.sales.currencies import Prices
from outfitter.shop.sales.lines import EVENTS, TRANSACTIONS, SalesReader
from outfitter.shop.table import Layout, MissingColumnError, Table, read_table, table_files, unread_files
from outfitter.shop.variants import VARIANTS, Sellables, clean_variants, with_variants

CUSTOMERS = Layout("customers", CUSTOMER_COLUMNS[:1], CUSTOMER_COLUMNS[1:], takes_attributes=True)
OUTFITS = Layout("outfits", ("outfit_id", "article_id"))
RATINGS = Layout("ratings", ("article_id", "complement_id", "rating"))
# An unread file is taken for the first of these that it could be, so those that need least come last.
LAYOUTS = (EVENTS, TRANSACTIONS, VARIANTS, OUTFITS, RATINGS, ARTICLES, CUSTOMERS)
SPLIT = (EVENTS, TRANSACTIONS)
GUESSED_FILES = 5


def read_shop(folder: Path) -> Shop:
    if not folder.is_dir():
        raise OutfitterError(f"{folder} is not a folder. `outfitter sample {folder}` would write a shop there.")
    folder = folder.resolve()
    settings, left_out = Settings.read(folder), Counter[str]()

    if head := settings.encoders.parser:
        encoders = settings.encoders.model_copy(update={"parser": str(folder / head)})
        settings = settings.model_copy(update={"encoders": encoders})

    files = {layout.name: table_files(folder, layout.name, split=layout in SPLIT) for layout in LAYOUTS}
    remarks = _about_files(folder, files, settings)
    tables = _read_tables(files, settings)
    catalogue, sized, sold = tables["articles"], tables["variants"], [*tables["transactions"], *tables["events"]]
    listed = catalogue[0] if catalogue else _articles_named(folder, sized, sold)
    if listed.cells.is_empty():
        cause = f"{folder} has no articles: it needs rows in articles.csv or transactions.csv."
        raise OutfitterError(" ".join([cause, *remarks]))
    prices = Prices.of([*catalogue, *sized], sold, settings, remarks)
    articles, variants = clean_articles(listed, folder, prices, settings, left_out, remarks), VARIANTS_SCHEMA.to_frame()
    for table in sized:
        variants = clean_variants(table, articles["article_id"], prices, settings, left_out)
        articles = with_variants(articles, variants)
    sellables, customers = (
        Sellables.of(articles["article_id"], variants),
        _customers(tables["customers"], sold, left_out),
    )
    sales = SalesReader(
        tables["transactions"],
        tables["events"],
        sellables,
        customers["customer_id"],
        prices,
        settings,
        left_out,
        remarks,
    )
    return Shop(
        settings=settings,
        articles=articles,
        variants=variants,
        customers=customers,
        sales=sales.read(),
        outfits=_outfits(tables["outfits"], sellables, left_out),
        ratings=_ratings(tables["ratings"], sellables, settings, left_out),
        photos=[str(path) for path in picture_files(folder, "photos")],
        has_catalogue=bool(catalogue or sized),
        asks_consent=any("consent" in table.cells for table in tables["customers"]),
        left_out=+left_out,
        remarks=remarks,
    )


def _read_tables(files: Mapping[str, list[Path]], settings: Settings) -> dict[str, list[Table]]:
    """Where columns are missing, the refusal proposes a mapping for every table that needs one."""
    tables, faults, sections = dict[str, list[Table]](), list[str](), dict[str, str]()
    for layout in LAYOUTS:
        tables[layout.name] = []
        renames = {str(name): columns for name, columns in settings.columns.items()}.get(layout.name, {})
        for path in files[layout.name]:
            try:
                tables[layout.name].append(read_table(path, layout, renames))
            except MissingColumnError as error:
                faults.append(str(error))
                sections.setdefault(layout.name, proposal.proposal(layout, error.headers, renames))
    if faults:
        advice = "If the columns go by other names, check this guess and put it in outfitter.toml:"
        raise OutfitterError("\n\n".join(["\n".join([*faults, advice]), *sections.values()]))
    return tables


def _about_files(folder: Path, files: Mapping[str, list[Path]], settings: Settings) -> list[str]:
    remarks = [
        f"[columns.{name}] in outfitter.toml is not used: the shop has no {name} table."
        for name in settings.columns
        if not files[name]
    ]
    if unread := unread_files(folder, files, [path for paths in files.values() for path in paths]):
        remarks.append(
            f"Not read: {', '.join(unread)}. "
            f"A table is a .csv, .tsv, .xlsx or .parquet file named one of {', '.join(sorted(files))}."
        )
    wanted = [layout for layout in LAYOUTS if not files[layout.name]]
    remarks += filter(None, (proposal.about_unread(folder / name, LAYOUTS, wanted) for name in unread[:GUESSED_FILES]))
    return remarks


def _new_ids(tables: Sequence[Table], column: str, known: pl.Series) -> pl.Series:
    """Ids that `known` lacks. One file's 42 is another's 0042, but a file that has both means two ids."""
    added = known.clear().alias(column)
    for texts in sorted(
        (values.all_ids([table], column) for table in tables), key=lambda t: -t.str.starts_with("0").sum()
    ):
        seen = pl.concat([known, added])
        twins = values.as_number_reads(texts).is_duplicated() & ~texts.is_in(seen.implode())
        added = pl.concat([added, texts.filter(values.rows_of(texts, seen).is_null() | twins)])
    return added


def _articles_named(folder: Path, sized: Sequence[Table], transactions: Sequence[Table]) -> Table:
    """A catalogue for a shop that has none, with the first name that each article sold under."""
    article_ids = values.all_ids(sized, "article_id")
    known = pl.concat([article_ids, values.all_ids(sized, "variant_id")]).unique()
    article_ids = pl.concat([article_ids, _new_ids(transactions, "article_id", known)])
    names = pl.repeat(None, len(article_ids), dtype=pl.String, eager=True)
    for table in reversed(transactions):
        named = pl.DataFrame([values.rows_in(table, "article_id", article_ids), table.text("prod_name")]).drop_nulls()
        first = named.unique("article_id", keep="first")
        names.scatter(first["article_id"], first["prod_name"].cast(pl.String))
    cells = pl.DataFrame({"article_id": article_ids, "prod_name": names}).cast(pl.Categorical)
    return Table(folder, cells.with_row_index(ROW))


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


def _outfits(tables: Sequence[Table], sellables: Sellables, left_out: Counter[str]) -> pl.DataFrame:
    outfits = pl.DataFrame(schema={"outfit": pl.Int32, "article": pl.Int32})
    for table in tables:
        table.require("outfit_id")
        outfit = values.rows_in(table, "outfit_id", values.all_ids(tables, "outfit_id"))
        outfits = pl.DataFrame({"outfit": outfit, "article": sellables.named_in(table, "article_id")["article"]})
    return _known(outfits, "outfit rows", left_out, "article").unique().sort("outfit", "article")


def _ratings(tables: Sequence[Table], sellables: Sellables, settings: Settings, left_out: Counter[str]) -> pl.DataFrame:
    ratings = pl.DataFrame(schema={"article": pl.Int32, "complement": pl.Int32, "rating": pl.Float32})
    for table in tables:
        rating = values.numbers(table, "rating", settings)
        table.refuse(~rating.is_between(0, 1).fill_null(False), "rating", "is not a number from 0 to 1")
        pair = {name: sellables.named_in(table, f"{name}_id")["article"] for name in ("article", "complement")}
        ratings = pl.DataFrame(pair | {"rating": rating})
    return _known(ratings, "ratings", left_out, "article", "complement").sort(pl.all())


def _known(rows: pl.DataFrame, what: str, left_out: Counter[str], *columns: str) -> pl.DataFrame:
    known = rows.drop_nulls(columns)
    left_out[f"{what} that name no article of the catalogue"] += rows.height - known.height
    return known
