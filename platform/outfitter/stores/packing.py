"""A customer's history as bytes. Articles are named by a hash of their id, so the bytes suit every release."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

import numpy as np
import polars as pl
import pyarrow as pa

from outfitter.stores.journal.interface import Entry
from outfitter.stores.merging import merged
from outfitter_models.arrays import Array, compiled, offsets_of
from outfitter_models.data.history import DETAILS, ENTRY, Histories

PACKED = np.dtype([("key", "<u8"), *DETAILS])


def article_keys(article_ids: Iterable[str]) -> Array:
    return np.frombuffer(b"".join(blake2b(name.encode(), digest_size=8).digest() for name in article_ids), "<u8").copy()


def pack(histories: Histories, keys: Array) -> pl.Series:
    """One value for each customer. `keys` has a key for each article row."""
    packed = np.empty(len(histories.entries), PACKED)
    packed["key"] = keys[histories.entries["article"]]
    for name, _ in DETAILS:
        packed[name] = histories.entries[name]
    buffers = [None, pa.py_buffer(histories.offsets * PACKED.itemsize), pa.py_buffer(packed.view(np.uint8))]
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), histories.customers, buffers))


def pack_entries(entries: Sequence[Entry]) -> bytes:
    keys = article_keys(entry.article_id for entry in entries)
    records = [(key, e.day, e.quantity, e.price, e.kind, e.origin) for key, e in zip(keys, entries, strict=True)]
    return np.array(records, PACKED).tobytes()


def packed_recent(entries: Mapping[str, Sequence[Entry]]) -> pl.DataFrame:
    """Rows of the recent view, from each customer's entries in the journal."""
    columns = [list(entries), list(map(pack_entries, entries.values()))]
    return pl.DataFrame(columns, {"customer_id": pl.String, "recent": pl.Binary}, orient="col")


class Unpacker:
    """Reads packed histories as rows of one catalogue. Articles that it lacks are passed over."""

    def __init__(self, article_ids: Iterable[str]) -> None:
        keys = article_keys(article_ids)
        self.rows = np.argsort(keys).astype(np.int32)
        self.keys = keys[self.rows]

    def histories(self, packed: Sequence[bytes]) -> Histories:
        """Each value is a customer's entries in the files, followed by those of their events."""
        offsets = offsets_of(np.array([len(value) // PACKED.itemsize for value in packed]))
        records = np.frombuffer(b"".join(packed), PACKED)
        entries = np.zeros(len(records), ENTRY)
        _unpack(records, self.keys, self.rows, entries)
        return merged(Histories(offsets, entries)).latest()


@compiled
def _unpack(records: Array, keys: Array, rows: Array, entries: Array) -> None:
    for i in range(len(records)):
        record, entry = records[i], entries[i]
        place = min(np.searchsorted(keys, record.key), len(keys) - 1)
        entry.article = rows[place] if keys[place] == record.key else -1
        entry.day, entry.kind, entry.channel = record.day, record.kind, record.channel
        entry.quantity, entry.price = record.quantity, record.price
