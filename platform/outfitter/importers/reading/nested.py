"""XML, JSON and nested Parquet as flat tables, whose columns are named like `items.item_id`."""

import gzip
from collections.abc import Collection, Iterator
from functools import lru_cache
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
BATCH = 5000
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
            namespace, name = _split_tag(element.tag)
            if name in ("item", "entry"):
                record: Record = {}
                extension: Record = {}
                # The first of a repeated element counts, and an extension's `g:id` before the feed's own `id`.
                for child in reversed(element):
                    inner, field = _split_tag(child.tag)
                    text = " ".join(child.itertext()) if len(child) else child.text or child.get("href")
                    (record if inner == namespace else extension)[field] = text
                element.clear()
                yield record | extension


@lru_cache(maxsize=1024)
def _split_tag(tag: str) -> tuple[str, str]:
    namespace, _, name = tag.rpartition("}")
    return namespace, name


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
