"""CSV and TSV files, read so that a damaged row can neither swallow its neighbours nor shift its cells.

Polars is fast, but it takes a quote in the middle of a cell for an opening one, pads short rows, and checks nothing in
columns that are not asked for. So it is given only the lines that are well-formed rows, which is nearly always all of
them. The others are split here, one at a time, or refused.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn, TextIO

import numpy as np
import polars as pl

from outfitter.errors import OutfitterError

ROW = "__row"
# In characters. A row with line breaks may be as long as this.
BLOCK = 8 << 20
SAMPLED_ROWS = 20
# Goes before a block, whose first bytes Polars might take for those of a compressed file, as it does "x^".
SPACER = "-\n"
# What reports, databases and chat programs put under a table. It would pass for an id.
FOOTER = r"(?i)^((grand |sub)?totals?:?|sum|```|\(\d+ rows?( affected)?\))$"
IS_FOOTER = "looks like a footer. Remove that row."
HOW_TO_QUOTE = 'Put the whole cell in quotes, and write each quote inside it as "".'
# How a quote is written inside a quoted cell, and the pattern of such a cell's text. The standard way is tried first.
ESCAPES = {'""': r'[^"]*(?:""[^"]*)*', '\\"': r'[^"\\]*(?:\\.[^"\\]*)*'}


class Record(NamedTuple):
    cells: list[str]
    end: int  # Of its last line, before the line break.


class DelimitedFile:
    """`file` is open in text mode at its header, which is on line `line`."""

    def __init__(self, path: Path, file: TextIO, separator: str, line: int) -> None:
        self.path, self.file, self.separator = path, file, separator
        between = f"[{separator}]"
        # A quote that does not open a cell is an inch mark, and `"Big" shirt` is no quoted cell either.
        unquoted = rf'(?! *")[^{separator}\n]*| *"[^"{separator}\n]*"[^"{separator}\n]+'
        self.cell_patterns = {
            escape: re.compile(rf'(?: *"({quoted})" *|({unquoted}))({between}|(?=\n)|\Z)', re.DOTALL)
            for escape, quoted in ESCAPES.items()
        }
        if not (text := self._read()).strip():
            raise OutfitterError(f"{path} is empty. It needs at least a header.")
        header = next(self._readings(text, 0), None) or self._refuse(line, f"a quote is out of place. {HOW_TO_QUOTE}")
        self.first_block, self.first_line = text[header.end + 1 :], line + text.count("\n", 0, header.end) + 1
        # Some programs end the header, or every row, with spare separators.
        self.headers = header.cells[: max(1, _filled(header.cells))]
        self.width = self._width(len(header.cells))
        cell, spare = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)', self.width - len(self.headers)
        self.well_formed = rf"^{cell}(?:{between}{cell}){{{len(self.headers) - 1}}}{between}{{{spare}}}$"

    def blocks(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The rows in order: each one's line number, and these columns as text, named by their positions."""
        yield pl.DataFrame(schema=_schema(columns))
        text, line = self.first_block, self.first_line
        while text := text or self._read():
            rows, lines_read, rest = self._block(text, line, columns)
            yield rows
            line += lines_read
            text = rest and rest + self._read()

    def _read(self) -> str:
        text = self.file.read(BLOCK)
        self.at_end = len(text) < BLOCK
        return text + self.file.readline()

    def _block(self, text: str, first_line: int, columns: Sequence[int]) -> tuple[pl.DataFrame, int, str]:
        """The rows, how many lines they took, and the text left over where the block may have cut a row in two."""
        data = (SPACER + text).encode()
        lines = pl.read_lines(data, name="line").slice(1)
        checks = lines.lazy().select(
            filled=pl.col("line").str.len_bytes() > 0, well_formed=pl.col("line").str.contains(self.well_formed)
        )
        filled, well_formed = (column.to_numpy() for column in checks.collect(engine="streaming"))
        plain, others, done, count, rest = filled & well_formed, [], 0, lines.height, ""
        if len(odd := np.flatnonzero(filled & ~well_formed)):
            starts = np.append(0, (lines["line"].str.len_chars() + 1).cum_sum())
            for index, start in zip(odd.tolist(), starts[odd].tolist(), strict=True):
                if index < done:
                    continue
                record = next(filter(self._fits, self._readings(text, start)), None)
                if not record and not self.at_end and len(text) - start < BLOCK:
                    plain[index:], count, rest = False, index, text[start:]
                    break
                if not record or self._are_rows(text[start : record.end].split("\n")):
                    self._refuse(first_line + index, self._fault(text, start, first_line + index))
                done = index + text.count("\n", start, record.end) + 1
                plain[index:done] = False
                if _filled(record.cells):
                    others.append((first_line + index, *(record.cells[column] for column in columns)))
        rows = pl.DataFrame(others, _schema(columns), orient="row")
        if plain.any():
            if not plain.all():
                data = (SPACER + lines["line"].filter(plain).str.join("\n").item()).encode()
            schema = dict.fromkeys(map(str, range(self.width)), pl.String)
            parsed = pl.scan_csv(data, has_header=False, skip_lines=1, separator=self.separator, schema=schema)
            numbers = pl.Series(ROW, first_line + np.flatnonzero(plain), pl.UInt32)
            parsed_rows = parsed.select(map(str, columns)).collect().insert_column(0, numbers)
            rows = pl.concat([parsed_rows, rows]).sort(ROW) if others else parsed_rows
        return rows, count, rest

    def _readings(self, text: str, start: int) -> Iterator[Record]:
        """The record at `start`, for each way of escaping quotes that can read it."""
        for escape, pattern in self.cell_patterns.items():
            cells, position = [], start
            while found := pattern.match(text, position):
                quoted, unquoted, separator = found.groups()
                cells.append(unquoted if quoted is None else quoted.replace(escape, '"'))
                position = found.end()
                if not separator:
                    yield Record(cells, position)
                    break

    def _width(self, header_cells: int) -> int:
        """How many cells a row has: as many as the header, unless the first rows agree on other spare ones."""
        text, start, counts = self.first_block, 0, list[int]()
        while len(counts) < SAMPLED_ROWS and start < len(text) and (record := next(self._readings(text, start), None)):
            counts += [len(record.cells)] if _filled(record.cells) else []
            start = record.end + 1
        if len(set(counts)) != 1 or counts[0] < len(self.headers):
            return header_cells
        # One row alone may be too long by a stray separator.
        return counts[0] if len(counts) > 1 else min(counts[0], header_cells)

    def _fits(self, record: Record) -> bool:
        filled = _filled(record.cells)
        return not filled or (len(record.cells) == self.width and filled <= len(self.headers))

    def _fault(self, text: str, start: int, line: int) -> str:
        """Why the row at `start` cannot be read."""
        if not (record := next(self._readings(text, start), None)):
            return f"a quote is out of place, or is never closed. {HOW_TO_QUOTE}"
        cells, quote_it = record.cells, f"put any cell that holds {self.separator!r} in quotes."
        if footer := next((cell for cell in cells if re.search(FOOTER, cell.strip())), None):
            return f"{footer!r} {IS_FOOTER}"
        if further := text.count("\n", start, record.end):
            count = "" if len(cells) == self.width else f", in a row of {len(cells)} cells, not {self.width}"
            return f"a quote opens a cell that runs on to line {line + further}{count}. {HOW_TO_QUOTE}"
        if len(cells) < self.width:
            return f"the row has only {len(cells)} of {self.width} cells. Add those it lacks, even if they are empty."
        if len(cells) > self.width:
            return f"the row has {len(cells)} cells, not {self.width}. Remove the extra ones, or {quote_it}"
        return f"{cells[_filled(cells) - 1][:60]!r} is in a column with no name. Name that column, or {quote_it}"

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of one record are each a whole row, joined by a stray quote that a later one closed.

        Prose differs from rows: it has a space after a comma, and no column of dates or ids runs through it.
        """
        if len(lines) < 2 or self.width < 3:
            return False
        rows = [re.split(f"[{self.separator}](?! )", line) for line in lines if line]
        if any(len(row) != self.width for row in rows):
            return False
        shapes = ({re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*rows, strict=True))
        return any(len(shape) == 1 and "0" in min(shape) for shape in shapes)

    def _refuse(self, line: int, cause: str) -> NoReturn:
        raise OutfitterError(f"{self.path}, line {line}: {cause}")


def _filled(cells: list[str]) -> int:
    """How many cells there are up to the last that holds anything."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def _schema(columns: Sequence[int]) -> pl.Schema:
    return pl.Schema({ROW: pl.UInt32} | {str(column): pl.String for column in columns})
