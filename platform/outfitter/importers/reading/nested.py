"""XML, JSON and nested Parquet as flat tables, whose columns are named like `items.item_id`."""

import gzip
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast
from xml.etree import ElementTree

import orjson
import polars as pl

from outfitter.errors import OutfitterError
from outfitter.shop.delimited import ROW

Record = dict[str, Any]
GZIP = b"\x1f\x8b"
BOM = b"\xef\xbb\xbf"
BATCH = 20_000
# The one list whose entries each get a row.
ITEMS = "items"


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def xml_records(path: Path) -> Iterator[Record]:
    """The items of an RSS feed, or the entries of an Atom one."""
    with open_bytes(path) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith(("item", "entry")) and element.tag.rpartition("}")[2] in ("item", "entry"):
                record: Record = {}
                # An extension's `g:id` comes before the feed's own `id`, and the first of a repeated element counts.
                own = element.tag[: element.tag.find("}") + 1]
                for child in sorted(element, key=lambda child: child.tag[: child.tag.find("}") + 1] == own):
                    text = " ".join(child.itertext()) if len(child) else child.text or child.get("href")
                    record.setdefault(child.tag.rpartition("}")[2], text)
                element.clear()
                yield record


def json_records(path: Path) -> Iterator[Record]:
    """From one object on each line, or one array of them."""
    with open_bytes(path) as file:
        for number, line in enumerate(file, 1):
            if not (text := line.removeprefix(BOM).strip()):
                continue
            try:
                objects = orjson.loads(text + file.read()) if text.startswith(b"[") else [orjson.loads(text)]
            except orjson.JSONDecodeError as error:
                raise OutfitterError(f"{path}, line {number + error.lineno - 1} is not JSON: {error.msg}") from error
            for found in objects:
                if not isinstance(found, dict):
                    raise OutfitterError(f"{path}, line {number}: each record must be a JSON object.")
                items = found.get(ITEMS)
                for item in items if items and isinstance(items, list) else [None]:
                    yield _flat(found if item is None else found | {ITEMS: item})


def _flat(record: Record) -> Record:
    inner = {
        f"{name}.{key}": value
        for name, values in record.items()
        if type(values) is dict
        for key, value in values.items()
    }
    return record | inner


def record_rows(records: Iterator[Record], headers: Collection[str]) -> pl.LazyFrame:
    schema = dict.fromkeys(headers, pl.Categorical)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(records, BATCH)):
        cells = {name: [None if (cell := row.get(name)) is None else str(cell) for row in batch] for name in headers}
        batches.append(pl.DataFrame(cells, schema))
    return pl.concat(batches).lazy().with_row_index(ROW, 1)


def parquet_rows(path: Path) -> pl.LazyFrame:
    rows = pl.scan_parquet(path, glob=False).with_row_index(ROW, 1)
    if isinstance(rows.collect_schema().get(ITEMS), pl.List):
        rows = rows.explode(ITEMS, empty_as_null=True)
    return rows.unnest(pl.selectors.struct(), separator=".").select(~pl.selectors.nested())
