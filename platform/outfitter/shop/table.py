"""One file of a shop as text: finding its header, naming its columns, and pointing at its lines."""

import gzip
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.shop.delimited import FOOTER, IS_FOOTER, ROW, DelimitedFile
from outfitter.shop.workbook import Rows, sheets

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet", ".xlsx")
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20
OTHER_TABLE_SUFFIXES = {
    *(".json", ".jsonl", ".ndjson", ".xml", ".xlsm", ".xls", ".ods", ".numbers"),
    *(".feather", ".arrow", ".avro", ".orc", ".sqlite", ".db", ".sql", ".zip"),
}


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of table must and may have. It must also have `one_of` some optional ones.

    `headers` lists, for a column that goes by several, those that need no mapping. The first that a file has is read.
    """

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    takes_attributes: bool = False
    headers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    one_of: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.required + self.optional

    def headers_of(self, column: str) -> tuple[str, ...]:
        return self.headers.get(column, (column,))

    def keys_among(self, headers: Iterable[str], renames: Mapping[str, str]) -> dict[str, str]:
        """The key of the header that each column is read from. One that is renamed to nothing is not read."""
        present = set(map(name_key, headers))

        def usual(column: str) -> str:
            return next((header for header in self.headers_of(column) if name_key(header) in present), column)

        wanted = {column: renames.get(column, usual(column)) for column in self.columns}
        return {column: name_key(header) for column, header in wanted.items() if header}


class MissingColumnError(OutfitterError):
    """A table lacks a column that it needs. `headers` are those that it has."""

    def __init__(self, message: str, headers: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.headers = headers


@dataclass(frozen=True)
class Table:
    """Cells are trimmed text, null when empty. Columns are categorical, so each distinct value is parsed once.

    The column `ROW` has each row's line in the file or, where the file has no lines, its number from 1.
    """

    path: Path
    cells: pl.DataFrame
    separator: str | None = None
    name: str = "rows"

    def text(self, column: str) -> pl.Series:
        if column in self.cells.columns:
            return self.cells[column]
        return pl.repeat(None, self.cells.height, dtype=pl.Categorical, eager=True).alias(column)

    def distinct(self, column: str) -> pl.Series:
        return self.text(column).drop_nulls().unique().cast(pl.String).sort()

    def mapped(self, column: str, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """Apply a function of the column's distinct values to every row."""
        values = self.distinct(column)
        if values.is_empty():
            return function(values).clear(self.cells.height).alias(column)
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
            raise OutfitterError(f"{self.path}, {self.cite(wrong.arg_true()[0], column)} {cause}")

    def cite(self, row: int, column: str) -> str:
        """A cell as a message names it: `line 3: price 'x'`."""
        value = self.text(column)[row]
        shown = "" if value is None else f" {value[:60]!r}"
        return f"{'line' if self.separator else 'row'} {self.cells[ROW][row]}: {column}{shown}"


def table_files(shop: Path, name: str, split: bool = False) -> list[Path]:
    """The files that hold a table; with `split`, any whose name starts with the table's."""
    pattern = re.compile(rf"{name}{'.*' if split else ''}({'|'.join(map(re.escape, SUFFIXES))})", re.IGNORECASE)
    paths = sorted(path for path in shop.iterdir() if pattern.fullmatch(path.name))
    stems = [path.name.lower().removesuffix(".gz").rpartition(".")[0] for path in paths]
    if twins := [path.name for path, stem in zip(paths, stems, strict=True) if stems.count(stem) > 1]:
        raise OutfitterError(f"{shop} holds the same table twice: {' and '.join(twins)}. Remove one.")
    return paths


def unread_files(shop: Path, names: Collection[str], read: Collection[Path]) -> list[str]:
    """What is named like a table or has a table's suffix, and yet is not read."""

    def is_table(path: Path) -> bool:
        known_suffix = {suffix.lower() for suffix in path.suffixes} & {*SUFFIXES, *OTHER_TABLE_SUFFIXES}
        return path.name.lower().startswith(tuple(names)) or bool(known_suffix and path.is_file())

    visible = (path for path in shop.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path.name for path in visible if path not in read and is_table(path))


def read_table(path: Path, layout: Layout, renames: Mapping[str, str]) -> Table:
    """`renames` gives the shop's own header for any of the layout's columns."""
    if unknown := [name for name in renames if name not in layout.columns]:
        raise OutfitterError(
            f"outfitter.toml names {unknown[0]} under [columns.{layout.name}], where the columns are "
            f"{', '.join(layout.columns)}."
        )
    read = {".parquet": _read_parquet, ".xlsx": _read_workbook}.get(path.suffix.lower(), _read_delimited)
    try:
        table = read(path, layout, renames)
    except (pl.exceptions.PolarsError, OSError, EOFError, UnicodeError, zlib.error) as error:
        cause = str(error).strip().splitlines()[0]
        hint = ". Save it as UTF-8." if "utf-8" in cause.lower() else ""
        raise OutfitterError(f"{path} cannot be read: {cause}{hint}") from error
    last = replace(table, cells=table.cells.tail(1))
    for name in layout.required:
        last.refuse(last.text(name).cast(pl.String).str.contains(FOOTER), name, IS_FOOTER)
    return replace(table, name=layout.name)


def read_headers(path: Path) -> Sequence[str]:
    """Asks for a column that no table has, which stops the reading at the header."""
    try:
        return read_table(path, Layout("unknown", ("no column has this name",)), {}).cells.columns
    except MissingColumnError as error:
        return error.headers


def _read_parquet(path: Path, layout: Layout, renames: Mapping[str, str]) -> Table:
    rows = pl.scan_parquet(path, glob=False).select(~pl.selectors.nested())
    headers = rows.collect_schema().names()
    sources = {name: headers[position] for name, position in _name_columns(path, headers, layout, renames).items()}
    return Table(path, _cells(rows.with_row_index(ROW, 1), sources, layout))


def _read_workbook(path: Path, layout: Layout, renames: Mapping[str, str]) -> Table:
    rows, number = _find_sheet(path, _known_keys(layout, renames))
    headers, body = rows[number - 1], rows[number:]
    positions = _name_columns(path, headers, layout, renames)
    columns = {str(position): [row[position] for row in body] for position in positions.values()}
    frame = pl.LazyFrame(columns, dict.fromkeys(columns, pl.String)).with_row_index(ROW, number + 1)
    return Table(path, _cells(frame, {name: str(position) for name, position in positions.items()}, layout))


def _find_sheet(path: Path, known: set[str]) -> tuple[Rows, int]:
    """The sheet, and the number of its row, that give the most known column names."""
    found = []
    for name, rows in sheets(path):
        merits = [(_count_known(row, known), any(row)) for row in rows[:HEADER_WITHIN_LINES]]
        found.append((max(merits)[0], name, rows, merits.index(max(merits)) + 1))
    if not found:
        raise OutfitterError(f"{path} is empty. It needs at least a header.")
    most, _, rows, number = max(found, key=lambda sheet: sheet[0])
    if most and len(twins := [name for count, name, *_ in found if count == most]) > 1:
        raise OutfitterError(f"{path} has this table on the sheets {' and '.join(twins)}. Keep one sheet in a file.")
    return rows, number


def _read_delimited(path: Path, layout: Layout, renames: Mapping[str, str]) -> Table:
    with _open(path) as file:
        separator, line = _find_header(file, _known_keys(layout, renames))
        delimited = DelimitedFile(path, file, separator, line)
        positions = _name_columns(path, delimited.headers, layout, renames)
        sources = {name: str(position) for name, position in positions.items()}
        blocks = delimited.blocks(sorted(set(positions.values())))
        return Table(path, pl.concat(_cells(rows.lazy(), sources, layout) for rows in blocks), separator)


def _open(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _cells(rows: pl.LazyFrame, sources: Mapping[str, str], layout: Layout) -> pl.DataFrame:
    """The named columns, trimmed, without the rows that are empty."""

    def is_wording(name: str) -> bool:
        return layout.takes_attributes and name not in (*layout.required, "image")

    return (
        rows.select(ROW, *(_trimmed(source, is_wording(name)).alias(name) for name, source in sources.items()))
        .filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
        .collect(engine="streaming")
    )


def _trimmed(header: str, is_wording: bool) -> pl.Expr:
    """In wording, a pasted no-break space would make a second value that looks the same. Ids and paths keep theirs."""
    text = pl.selectors.by_name(header).cast(pl.String).str.strip_chars()
    text = text.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True) if is_wording else text
    return pl.when(text != "").then(text).cast(pl.Categorical)


def name_key(header: str) -> str:
    """`Article ID`, `articleId` and `article_id` are one name."""
    return re.sub(r"[\W_]", "", header.lower())


def _known_keys(layout: Layout, renames: Mapping[str, str]) -> set[str]:
    return set(layout.keys_among((), renames).values())


def _count_known(cells: Iterable[str], known: set[str]) -> int:
    return len(known & set(map(name_key, cells)))


def _find_header(file: TextIO, known: set[str]) -> tuple[str, int]:
    """The separator and line number that give the most known column names. The file is left at that line."""
    lines = list(islice(file, HEADER_WITHIN_LINES))

    def merit(choice: tuple[str, int]) -> tuple[int, int, int]:
        separator, number = choice
        cells = lines[number - 1].split(separator)
        return _count_known(cells, known), -number, len(cells)

    choices = [(separator, number) for number in range(1, len(lines) + 1) for separator in SEPARATORS]
    separator, number = max(choices, key=merit, default=(",", 1))
    file.seek(0)
    for _ in range(number - 1):
        file.readline()
    return separator, number


def _name_columns(path: Path, headers: Sequence[str], layout: Layout, renames: Mapping[str, str]) -> dict[str, int]:
    """Each column's position among the headers. One header may serve as several columns."""
    keys = layout.keys_among(headers, renames)
    positions: dict[str, int] = {}
    for position, header in enumerate(headers):
        names, attribute = [name for name, key in keys.items() if key == name_key(header)], attribute_name(header)
        unnamed = re.fullmatch(r"|unnamed_\d+|index_level_\d+", attribute)
        if not names and layout.takes_attributes and not unnamed and attribute not in layout.columns:
            names = [attribute]
        for name in names:
            if positions.setdefault(name, position) != position:
                raise OutfitterError(f"{path} has two columns that both mean {name}. Remove or rename one.")
    needed = [*layout.required, *(name for name, header in renames.items() if header)]
    missing = [renames.get(name) or name for name in dict.fromkeys(needed) if name not in positions]
    if layout.one_of and positions.keys().isdisjoint(layout.one_of):
        missing.append(" or ".join(layout.one_of))
    if missing:
        raise MissingColumnError(f"{path} has no {missing[0]} column; it has {', '.join(headers)[:300]}.", headers)
    return positions


@lru_cache(maxsize=256)
def attribute_name(header: str) -> str:
    """`Colour Group` and `colourGroup` become `colour_group`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))
