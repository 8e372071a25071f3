"""A file given to `import`, whose kind is told by its first bytes and not by its name."""

import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import ParseError

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.importers.reading import nested
from outfitter.importers.reading.text import or_null
from outfitter.shop.delimited import ROW
from outfitter.shop.table import Layout, MissingColumnError, Table, read_table

KINDS = {
    ".xlsx": rb"PK\x03\x04",
    ".parquet": rb"PAR1",
    ".xml": rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<",
    ".json": rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{",
}
RECORDS = {".xml": nested.xml_records, ".json": nested.json_records}
# Records leave out what they lack, so a file's headers are gathered from this many.
SAMPLED_RECORDS = 1000


class Source:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise OutfitterError(f"{path} is not a file.")
        self.path = path
        with self._reading(), nested.open_bytes(path) as file, path.open("rb") as raw:
            start, is_packed = file.read(4096), raw.read(2) == nested.GZIP
        delimited = ".csv.gz" if is_packed else ".csv"
        self.kind = next((kind for kind, pattern in KINDS.items() if re.match(pattern, start)), delimited)
        if self.kind == ".xlsx" and path.suffix.lower() == ".zip":
            raise OutfitterError(f"{path} is a ZIP archive. Unpack it, and import the files inside.")

    @property
    def has_records(self) -> bool:
        return self.kind in RECORDS

    def headers(self, known: Collection[str]) -> Sequence[str]:
        """The header is the row with the most `known` keys."""
        with self._reading(), self._with_suffix() as path:
            if self.has_records:
                sample = islice(RECORDS[self.kind](path), SAMPLED_RECORDS)
                return list({name: None for record in sample for name in record})
            if self.kind == ".parquet":
                return nested.parquet_rows(path).drop(ROW).collect_schema().names()
            try:
                # No table has this column, so the reading stops at the header.
                return read_table(path, Layout("export", ("no such column",), tuple(known)), {}).cells.columns
            except MissingColumnError as error:
                return error.headers

    def table(self, headers: Mapping[str, Sequence[str]]) -> Table:
        """Each column takes the first of its headers that has a value. A table's column has one header."""
        with self._reading(), self._with_suffix() as path:
            if not self.has_records and self.kind != ".parquet":
                renames = {name: found[0] for name, found in headers.items()}
                return replace(read_table(path, Layout("import", (), tuple(headers)), renames), path=self.path)
            wanted = {header for found in headers.values() for header in found}
            rows = (
                nested.record_rows(RECORDS[self.kind](path), wanted) if self.has_records else nested.parquet_rows(path)
            )
            cells = {
                name: pl.coalesce(or_null(pl.col(header).cast(pl.String).str.strip_chars()) for header in found)
                for name, found in headers.items()
            }
            columns = (cell.cast(pl.Categorical).alias(name) for name, cell in cells.items())
            return Table(self.path, rows.select(ROW, *columns).collect(engine="streaming"))

    @contextmanager
    def _with_suffix(self) -> Iterator[Path]:
        """The table reader goes by a file's suffix."""
        with TemporaryDirectory() as folder:
            (link := Path(folder, f"export{self.kind}")).symlink_to(self.path.resolve())
            try:
                yield link
            except OutfitterError as error:
                raise OutfitterError(str(error).replace(str(link), str(self.path))) from error

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise OutfitterError(f"{self.path} is not UTF-8. Save it as UTF-8, or export it again.") from error
        except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, ParseError, ValueError) as error:
            raise OutfitterError(f"{self.path} cannot be read: {str(error).strip().splitlines()[0]}") from error
