"""Excel workbooks, with each cell as the text that a CSV file would hold."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from outfitter.errors import OutfitterError

MAX_BYTES = 1 << 30
MAX_CELLS = 50_000_000
# Excel keeps 15 digits. A longer whole number gets an exponent, by which a rounded id is known.
EXACT_BELOW = 10**15
EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')

Rows = list[list[str]]


def sheets(path: Path) -> Iterator[tuple[str, Rows]]:
    """Each visible sheet that holds anything, by name. Its rows start at the sheet's first, and are equally long."""
    try:
        _refuse_large(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    if rows := cells.to_python(skip_empty_area=False):
                        yield sheet.name, [[_text(cell) for cell in row] for row in rows]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise OutfitterError(f"{path} cannot be read as an Excel workbook: {error}. Save it as CSV.") from error


def _refuse_large(path: Path) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner would take all memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise OutfitterError(f"{path} unpacks to over {MAX_BYTES >> 30} GB. Save it as CSV.")
        for name in archive.namelist():
            with archive.open(name) as part:
                if extent := EXTENT.search(part.read(4096)):
                    column, row = (group.decode() for group in extent.groups())
                    width = sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(column)))
                    if width * int(row) > MAX_CELLS:
                        raise OutfitterError(
                            f"{path} has a sheet that reaches {column}{row}, which is over {MAX_CELLS:,} cells. "
                            "Delete what lies beyond the table, or save it as CSV."
                        )


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int | float):
        return f"{cell:.15g}" if abs(cell) < EXACT_BELOW else f"{cell:.14e}"
    return cell.isoformat(" ", "seconds") if isinstance(cell, datetime) else str(cell)
