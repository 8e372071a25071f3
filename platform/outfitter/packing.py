"""A customer's history as bytes. Articles are named by a hash of their id, so the bytes suit every release."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import polars as pl
import pyarrow as pa

from outfitter_models.arrays import Array, compiled, offsets_of
from outfitter_models.history import DETAILS, ENTRY, MAX_HISTORY, Histories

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


class Unpacker:
    """Reads packed histories as rows of one catalogue. Articles that it lacks are passed over."""

    def __init__(self, article_ids: Iterable[str]) -> None:
        keys = article_keys(article_ids)
        self.rows = np.argsort(keys).astype(np.int32)
        self.keys = keys[self.rows]

    def histories(self, packed: Sequence[bytes]) -> Histories:
        """Each value may be several histories of one customer laid end to end. They are merged."""
        offsets = offsets_of(np.array([len(value) // PACKED.itemsize for value in packed]))
        records = np.frombuffer(b"".join(packed), PACKED)
        entries = np.zeros(len(records), ENTRY)
        _unpack(records, self.keys, self.rows, entries)
        return merged(Histories(offsets, entries))


@compiled
def _unpack(records: Array, keys: Array, rows: Array, entries: Array) -> None:
    for i in range(len(records)):
        record, entry = records[i], entries[i]
        place = min(np.searchsorted(keys, record.key), len(keys) - 1)
        entry.article = rows[place] if keys[place] == record.key else -1
        entry.day, entry.kind, entry.channel = record.day, record.kind, record.channel
        entry.quantity, entry.price = record.quantity, record.price


@compiled
def merged(histories: Histories) -> Histories:
    """Sort each customer's entries and keep the latest. Of two for one day, article and kind, the larger count stands.

    So an event that has since arrived in the shop's files counts once.
    """
    offsets, entries = np.zeros_like(histories.offsets), np.empty_like(histories.entries)
    for customer in range(len(offsets) - 1):
        run = histories.entries[histories.offsets[customer] : histories.offsets[customer + 1]]
        keys = np.array([(entry.day << 34) + (entry.article << 2) + entry.kind for entry in run], np.int64)
        start = end = offsets[customer]
        previous = -1
        for i in np.argsort(keys, kind="mergesort"):
            if run[i].article < 0:
                continue
            if end > start and keys[i] == keys[previous]:
                entries[end - 1].quantity = max(entries[end - 1].quantity, run[i].quantity)
            else:
                entries[end] = run[i]
                end, previous = end + 1, i
        if end - start > MAX_HISTORY:
            entries[start : start + MAX_HISTORY] = entries[end - MAX_HISTORY : end].copy()
        offsets[customer + 1] = min(end, start + MAX_HISTORY)
    return Histories(offsets, entries[: offsets[-1]])
