"""Adding ratings to a shop's `ratings.csv`, which may already hold the shop's own."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from outfitter.encoding.cache import digest
from outfitter.errors import OutfitterError
from outfitter.files import as_text, replacing, write_text
from outfitter.progress import log
from outfitter.shop.table import HEADER_WITHIN_LINES, SEPARATORS, attribute_name

COLUMNS = ("article_id", "complement_id", "rating")


def add_ratings(path: Path, ratings: Sequence[tuple[str, str, float]], records: Path) -> int:
    """Add the pairs that the file does not rate itself, in its own style, and return how many there are.

    The folder `records` remembers the lines added to each file, so that the next call replaces those and no others.
    """
    path = path.resolve()
    record = records / digest(bytes(path))
    added_before = set(_lines(record))
    own = [line for line in _lines(path) if line not in added_before] or [",".join(COLUMNS) + "\n"]
    start, separator, names = _header(path, own)
    rows = list(csv.DictReader(own[start + 1 :], names, restval="", delimiter=separator))
    rated = {_pair(row["article_id"], row["complement_id"]) for row in rows}
    decimal_mark = "," if any("," in row["rating"] for row in rows) else "."
    line_end = own[start].removeprefix(own[start].rstrip("\r\n")) or "\n"

    added = io.StringIO()
    writer = csv.DictWriter(added, names, delimiter=separator, lineterminator=line_end)
    count = 0
    for article, complement, rating in ratings:
        cells = as_text(article), as_text(complement), str(rating).replace(".", decimal_mark)
        if _pair(*cells[:2]) not in rated:
            writer.writerow(dict(zip(COLUMNS, cells, strict=True)))
            count += 1
    with replacing(path) as scratch:
        scratch.write_bytes(("".join(own).rstrip("\r\n") + line_end + added.getvalue()).encode())
    # Recorded last: after a crash, the new lines pass for the shop's own, and nothing is lost.
    write_text(record, added.getvalue())
    if count < len(ratings):
        log.info("%s has its own rating for %s of the pairs, and keeps it.", path, f"{len(ratings) - count:,}")
    return count


def _lines(path: Path) -> list[str]:
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8", newline="") as file:
            return file.readlines()
    except UnicodeError:
        raise OutfitterError(f"{path} is not a UTF-8 CSV file, so it was left alone. Name another file.") from None


def _header(path: Path, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's position, its separator and its column names."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for separator in SEPARATORS:
            names = [attribute_name(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            if set(COLUMNS) <= set(names):
                return number, separator, names
    raise OutfitterError(f"{path} lacks the columns {', '.join(COLUMNS)}, so it was left alone. Name another file.")


def _pair(article: str, complement: str) -> tuple[str, str]:
    """A spreadsheet drops the leading zeros of ids."""
    return article.strip().lstrip("0"), complement.strip().lstrip("0")
