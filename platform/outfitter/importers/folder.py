"""The shop folder that `import` adds to: its tables as text, and under `.import` what the next import must know."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.files import FORMULA_STARTS, locked, replacing, storing
from outfitter.importers.options import Options
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.text import as_written, with_missing
from outfitter.shop import values
from outfitter.shop.delimited import ROW
from outfitter.shop.table import Layout, read_table, table_files

# Columns are written in this order, and any others after them.
LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout(
            "articles",
            ("article_id",),
            (
                *("product_code", "prod_name", "colour", "price", "available", "on_sale", "audience", "brand"),
                *("product_type_name", "category", "tags", "image", "image_url", "detail_desc"),
            ),
            takes_attributes=True,
        ),
        Layout("variants", ("variant_id", "article_id"), ("sku", "size", "price", "available", "stock"), True),
        Layout(
            "transactions",
            ("t_dat", "customer_id", "article_id"),
            ("quantity", "price", "currency", "status", "order_id", "sku", "prod_name"),
            takes_attributes=True,
        ),
        Layout(
            "events",
            ("timestamp", "type", "article_id"),
            ("customer_id", "visitor_id", "quantity", "price", "order_id", "sku", "prod_name"),
            takes_attributes=True,
        ),
        Layout("customers", ("customer_id",), ("consent",), takes_attributes=True),
    )
}
KEYED = ("articles", "variants", "customers")
FORMULA = f"^[{pl.escape_regex(''.join(FORMULA_STARTS))}]"


class Folder:
    def __init__(self, path: Path, options: Options) -> None:
        if path.exists() and not path.is_dir():
            raise OutfitterError(f"{path} is a file. Name a folder for the shop.")
        self.path, self.private, self.options = path, path / ".import", options
        self.as_read: dict[str, int] = {}

    def refuse_own(self, exports: Sequence[Path]) -> None:
        """The folder's tables are rewritten, so an export may not be among them or beside them."""
        for name in LAYOUTS if self.path.is_dir() else ():
            for path in table_files(self.path, name, split=name not in KEYED):
                if any(export.exists() and export.samefile(path) for export in exports):
                    raise OutfitterError(f"{path} would be taken for the shop's {name}. Move it out of that folder.")
                if path.name != f"{name}.csv" and path.name.lower().partition(".")[0] == name:
                    raise OutfitterError(f"{path} is in the way of {name}.csv. Save it under that name, or remove it.")

    @contextmanager
    def held(self) -> Iterator[None]:
        self.private.mkdir(parents=True, exist_ok=True)
        with locked(self.private / "lock"):
            yield

    def table(self, name: str) -> pl.DataFrame:
        """Times and numbers are put back as they were written, in case a spreadsheet has saved the file since."""
        layout, path = LAYOUTS[name], self.path / f"{name}.csv"
        if not path.exists():
            return pl.DataFrame(schema=dict.fromkeys(layout.required, pl.String))
        table = read_table(path, layout, {})
        sheet = Sheet(table, replace(self.options, decimal_mark=None) if table.separator == "," else self.options)
        if name in KEYED:
            key = layout.required[0]
            sheet.table.require(key)
            sheet.table.refuse(~sheet.table.text(key).is_first_distinct(), key, "is listed twice. Keep one row.")

        def read(column: str) -> pl.Series:
            if column in ("t_dat", "timestamp"):
                return sheet.times(column)
            if column in ("price", "quantity", "stock"):
                return pl.select(as_written(pl.lit(sheet.numbers(column)))).to_series()
            if column.endswith("_id") and column in layout.columns:
                values.ids(sheet.table, column)
            return sheet.table.text(column).cast(pl.String).str.replace(r"^'([=+@-])", "$1")

        rows = pl.DataFrame({column: read(column) for column in sheet.table.cells.drop(ROW).columns})
        self.as_read[name] = _checksum(rows, layout)
        return rows

    def remembered(self, name: str, empty: pl.DataFrame) -> pl.DataFrame:
        path = self.private / f"{name}.parquet"
        try:
            return pl.read_parquet(path, glob=False) if path.exists() else empty
        except pl.exceptions.PolarsError as error:
            raise OutfitterError(
                f"{path} is damaged. Restore it, or remove it and import the products again."
            ) from error

    def secret(self, name: str) -> str | None:
        path = self.private / name
        return path.read_text("utf-8").strip() if path.exists() else None

    def save(
        self, tables: Mapping[str, pl.DataFrame], remembered: Mapping[str, pl.DataFrame], secrets: Mapping[str, str]
    ) -> None:
        """No file is replaced until all are written, and a table that has not changed is left as it is.

        They are then replaced in the reverse order: ids never come before their key, and if the tables are newer than
        what is remembered of them, the next import finds corrections that agree with it.
        """
        with storing(str(self.path)), ExitStack() as stack:
            for name, rows in remembered.items():
                rows.write_parquet(stack.enter_context(replacing(self.private / f"{name}.parquet")))
            for name, rows in tables.items():
                if name not in self.as_read or self.as_read[name] != _checksum(rows, LAYOUTS[name]):
                    scratch = stack.enter_context(replacing(self.path / f"{name}.csv"))
                    _for_people(rows, LAYOUTS[name]).sink_csv(scratch)
            for name, text in secrets.items():
                scratch = stack.enter_context(replacing(self.private / name))
                scratch.touch(0o600)
                scratch.write_text(text, "utf-8")


def _checksum(rows: pl.DataFrame, layout: Layout) -> int:
    cells = _for_people(rows, layout)
    total = cells.select((pl.struct(pl.all()).hash() % 2**32).sum()).collect(engine="streaming").item()
    return hash((total, *cells.collect_schema()))


def _for_people(rows: pl.DataFrame, layout: Layout) -> pl.LazyFrame:
    """Without private and empty columns, and with no cell that a spreadsheet would run."""
    rows = with_missing(rows, dict.fromkeys(layout.required, pl.String))
    # An empty `consent` says that nobody has given it, and without the column everybody has.
    filled = {"consent"}.intersection(rows.columns) | {
        column.name for column in rows if not column.name.startswith("_") and column.null_count() < len(column)
    }
    names = [name for name in layout.columns if name in filled or name in layout.required]
    cell = pl.col(*names, *sorted(filled - set(names)))
    is_formula = cell.str.contains(FORMULA) & ~cell.str.contains(r"^-\d+(\.\d+)?$")
    return rows.lazy().select(pl.when(is_formula).then("'" + cell).otherwise(cell).name.keep())
