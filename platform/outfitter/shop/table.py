"""One file of a shop as text: finding its header, naming its columns, and pointing at its lines."""

import csv
import gzip
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NoReturn, TextIO

import polars as pl

from outfitter.errors import OutfitterError

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet")
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20
ROW = "__row"
# What reports, databases and chat programs put under a table. It would pass for an id.
FOOTER = r"(?i)^((grand |sub)?totals?:?|sum|```|\(\d+ rows?( affected)?\))$"


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of table must and may have."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    takes_attributes: bool = False


@dataclass(frozen=True)
class Table:
    """Cells are trimmed text, null when empty. Columns are categorical, so each distinct value is parsed once."""

    path: Path
    cells: pl.DataFrame
    separator: str = ","
    header_line: int = 0

    def text(self, column: str) -> pl.Series:
        if column in self.cells.columns:
            return self.cells[column]
        return pl.repeat(None, self.cells.height, dtype=pl.Categorical, eager=True).alias(column)

    def distinct(self, column: str) -> pl.Series:
        return self.text(column).drop_nulls().unique().cast(pl.String).sort()

    def mapped(self, column: str, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """Apply a function of the column's distinct values to every row."""
        values = self.distinct(column)
        mapping = pl.DataFrame({column: values.cast(pl.Categorical), "__mapped": function(values)})
        rows = self.text(column).to_frame().join(mapping, on=column, how="left", maintain_order="left")
        return rows["__mapped"].alias(column)

    def parsed(self, column: str, parse: Callable[[pl.Series], pl.Series], expected: str) -> pl.Series:
        """Like `mapped`, but a cell that `parse` turns into null is an error."""
        values = self.mapped(column, parse)
        self.refuse(values.is_null() & self.text(column).is_not_null(), column, f"is not {expected}")
        return values

    def require(self, column: str) -> None:
        self.refuse(self.text(column).is_null(), column, "is empty")

    def refuse_values(self, values: pl.Series, column: str, cause: str) -> None:
        if len(values):
            self.refuse(self.text(column).cast(pl.String).is_in(values.implode()), column, cause)

    def refuse(self, wrong: pl.Series, column: str, cause: str) -> None:
        """Raise for the first row where `wrong` holds."""
        if wrong.any():
            first = wrong.arg_true()[0]
            value = self.text(column)[first]
            shown = "" if value is None else f" {value[:60]!r}"
            raise OutfitterError(f"{self.path}, {self._place(self.cells[ROW][first])}: {column}{shown} {cause}")

    def _place(self, row: int) -> str:
        if not self.header_line:
            return f"row {row + 1}"
        # Quoted line breaks put a row's line beyond its number, so count again.
        with _opener(self.path)(self.path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
            records = csv.reader(islice(file, self.header_line - 1, None), delimiter=self.separator)
            next(islice(records, row, None), None)
            return f"line {self.header_line + records.line_num}"


def table_files(shop: Path, name: str, split: bool = False) -> list[Path]:
    """The files that hold a table; with `split`, any whose name starts with the table's."""
    pattern = re.compile(rf"{name}{'.*' if split else ''}({'|'.join(map(re.escape, SUFFIXES))})", re.IGNORECASE)
    paths = sorted(path for path in shop.iterdir() if pattern.fullmatch(path.name))
    stems = [path.name.lower().removesuffix(".gz").rpartition(".")[0] for path in paths]
    if twins := [path.name for path, stem in zip(paths, stems, strict=True) if stems.count(stem) > 1]:
        raise OutfitterError(f"{shop} holds the same table twice: {' and '.join(twins)}. Remove one.")
    return paths


def read_table(path: Path, layout: Layout, renames: Mapping[str, str]) -> Table:
    """`renames` gives the shop's own header for any of the layout's columns."""
    known = {_key(renames.get(name, name)): name for name in layout.required + layout.optional}

    def is_wording(name: str) -> bool:
        return layout.takes_attributes and name not in (*layout.required, "image")

    try:
        separator, header_line = ",", 0
        if path.suffix.lower() == ".parquet":
            rows = pl.scan_parquet(path, glob=False).select(~pl.selectors.nested())
        else:
            separator, header_line, line_end = _find_header(path, set(known))
            rows = pl.scan_csv(
                path, separator=separator, skip_lines=header_line - 1, eol_char=line_end, infer_schema=False, glob=False
            )
        headers = rows.collect_schema().names()
        names = _name_columns(path, headers, known, layout)
        for name in (*layout.required, *renames):
            if name not in names.values():
                _missing_column(path, renames.get(name, name), name, layout, headers)
        cells = (
            rows.select(_trimmed(header, is_wording(name)).alias(name) for header, name in names.items())
            .with_row_index(ROW)
            .filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
            .collect(engine="streaming")
        )
    except (pl.exceptions.PolarsError, OSError, EOFError, UnicodeError, csv.Error) as error:
        cause = str(error).strip().splitlines()[0]
        hint = ". Save it as UTF-8." if "utf-8" in cause.lower() else ""
        raise OutfitterError(f"{path} cannot be read: {cause}{hint}") from error
    table = Table(path, cells, separator, header_line)
    last = replace(table, cells=cells.tail(1))
    for name in layout.required:
        last.refuse(last.text(name).cast(pl.String).str.contains(FOOTER), name, "looks like a footer. Remove that row.")
    return table


def _opener(path: Path) -> Callable[..., TextIO]:
    return gzip.open if path.suffix.lower() == ".gz" else open


def _trimmed(header: str, is_wording: bool) -> pl.Expr:
    """In wording, a pasted no-break space would make a second value that looks the same. Ids and paths keep theirs."""
    text = pl.selectors.by_name(header).cast(pl.String).str.strip_chars()
    text = text.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True) if is_wording else text
    return pl.when(text != "").then(text).cast(pl.Categorical)


def _key(header: str) -> str:
    """`Article ID`, `articleId` and `article_id` are one name."""
    return re.sub(r"[\W_]", "", header.lower())


def _find_header(path: Path, known: set[str]) -> tuple[str, int, str]:
    """The separator and line number that give the most known column names, and that line's end."""
    with _opener(path)(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, HEADER_WITHIN_LINES))

    def merit(choice: tuple[str, int]) -> tuple[int, int, int]:
        separator, number = choice
        cells = next(csv.reader([lines[number - 1]], delimiter=separator), [])
        return len(known & set(map(_key, cells))), -number, len(cells)

    choices = [(separator, number) for number in range(1, len(lines) + 1) for separator in SEPARATORS]
    separator, number = max(choices, key=merit, default=(",", 1))
    return separator, number, "\r" if lines and lines[number - 1].endswith("\r") else "\n"


def _name_columns(path: Path, headers: list[str], known: Mapping[str, str], layout: Layout) -> dict[str, str]:
    names: dict[str, str] = {}
    for header in headers:
        original = re.sub(r"_duplicated_\d+$", "", header)
        name = known.get(_key(original))
        if name is None:
            name = attribute_name(original)
            unnamed = re.fullmatch(r"|unnamed_\d+|index_level_\d+", name)
            if unnamed or not layout.takes_attributes or name in known.values():
                continue
        if name in names.values():
            raise OutfitterError(f"{path} has two columns that both mean {name}. Remove or rename one.")
        names[header] = name
    return names


def attribute_name(header: str) -> str:
    """`Colour Group` and `colourGroup` become `colour_group`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _missing_column(path: Path, header: str, name: str, layout: Layout, headers: list[str]) -> NoReturn:
    raise OutfitterError(
        f"{path} has no {header} column; it has {', '.join(headers)[:300]}. If it goes by another name, put "
        f'{name} = "that name" under [columns.{layout.name}] in outfitter.toml.'
    )
