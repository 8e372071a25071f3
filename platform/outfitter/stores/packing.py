"""A customer's history as bytes. Articles are named by a hash of their id, so the bytes suit every release.

Where it is known which variant was bought, its id stands in place of the article's.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from outfitter.stores.journal.interface import Entry
from outfitter.stores.merging import merged, with_present_visit
from outfitter_models.arrays import Array, compiled, offsets_of
from outfitter_models.data.history import DETAILS, ENTRY, Histories, in_time_order

PACKED = np.dtype([("key", "<u8"), *DETAILS])
# A record of this kind is no entry. Its key is the time of the entry that follows it.
TIME = -1
# Nor is one of this kind, which may end a customer's recent entries. Its key is that of their latest visitor.
LINK = -2


def article_keys(article_ids: Iterable[str]) -> Array:
    return np.frombuffer(b"".join(blake2b(name.encode(), digest_size=8).digest() for name in article_ids), "<u8").copy()


def pack(histories: Histories, keys: Array) -> pl.Series:
    """One value for each customer. `keys` has a key for each row that the entries name."""
    packed = np.empty(len(histories.entries), PACKED)
    packed["key"] = keys[histories.entries["article"]]
    for name, _ in DETAILS:
        packed[name] = histories.entries[name]
    packed, offsets = _with_times(packed, histories.entries["time"], histories.offsets)
    buffers = [None, pa.py_buffer(offsets * PACKED.itemsize), pa.py_buffer(packed.view(np.uint8))]
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), histories.customers, buffers))


def pack_entries(entries: Sequence[Entry]) -> bytes:
    records = list[tuple[float, ...]]()
    for key, entry in zip(article_keys(entry.article_id for entry in entries).tolist(), entries, strict=True):
        records += [(int(entry.time), 0, 0, 0, TIME, 0)] if entry.time else []
        records.append((key, entry.day, entry.quantity, entry.price, entry.kind, entry.origin))
    return np.array(records, PACKED).tobytes()


def pack_link(visitor: int) -> bytes:
    return np.array([(visitor % 2**64, 0, 0, 0, LINK, 0)], PACKED).tobytes()


def linked_visitor(packed: bytes) -> int | None:
    last = packed[-PACKED.itemsize :]
    is_link = last and np.frombuffer(last, PACKED)["kind"][0] == LINK
    return int.from_bytes(last[:8], "little", signed=True) if is_link else None


def _with_times(records: Array, times: Array, offsets: Array) -> tuple[Array, Array]:
    if not len(timed := np.flatnonzero(times)):
        return records, offsets
    stamps = np.zeros(len(timed), PACKED)
    stamps["key"], stamps["kind"] = times[timed], TIME
    return np.insert(records, timed, stamps), offsets + np.searchsorted(timed, offsets)


def packed_recent(entries: Mapping[str, Sequence[Entry]], links: Mapping[str, int]) -> pl.DataFrame:
    """Rows of the recent view, from each customer's entries in the journal and their latest visitor."""
    packed = [pack_entries(own) + (pack_link(links[name]) if name in links else b"") for name, own in entries.items()]
    columns = [list(entries), packed]
    return pl.DataFrame(columns, {"customer_id": pl.String, "recent": pl.Binary}, orient="col")


class Keys(NamedTuple):
    """Hashes of ids in order, and the row of each."""

    keys: Array
    rows: Array

    @classmethod
    def of(cls, keys: Array) -> "Keys":
        rows = np.argsort(keys).astype(np.int32)
        return cls(keys[rows], rows)

    def find(self, wanted: Array) -> Array:
        """-1 for a key that is not here."""
        if not len(self.keys):
            return np.full(len(wanted), -1, np.int32)
        places = np.searchsorted(self.keys[:-1], wanted)
        return np.where(self.keys[places] == wanted, self.rows[places], np.int32(-1))


NO_KEYS = Keys.of(article_keys([]))


class Unpacker:
    """Reads packed histories as rows of one catalogue. Articles that it lacks are passed over."""

    def __init__(
        self, article_ids: Iterable[str], variants: Keys = NO_KEYS, variant_articles: Array = NO_KEYS.rows
    ) -> None:
        self.articles, self.variants, self.variant_articles = (
            Keys.of(article_keys(article_ids)),
            variants,
            variant_articles,
        )

    def histories(self, packed: Sequence[bytes], now: int = 0) -> Histories:
        """Each value is a customer's entries in the files, and then their events. `now` is the release's."""
        histories, variants = self._unpacked(packed)
        _sum_sizes(histories, variants)
        return in_time_order(with_present_visit(merged(histories), now, int(time.time()))).latest()

    def by_variant(self, packed: bytes) -> Iterator[tuple[int, int, int, int]]:
        """One customer's entries, oldest first, as article, variant or -1, kind and quantity."""
        (histories, variants), count = self._unpacked([packed]), len(self.variant_articles)
        # Merging goes by article, so each variant passes for an article, and the articles come after them.
        articles = histories.entries["article"]
        articles[:] = np.where((variants >= 0) | (articles < 0), variants, articles + count)
        entries = in_time_order(merged(histories)).entries
        for row, kind, quantity in zip(
            *(entries[name].tolist() for name in ("article", "kind", "quantity")), strict=True
        ):
            article, variant = (self.variant_articles.item(row), row) if row < count else (row - count, -1)
            yield article, variant, kind, math.ceil(quantity)

    def _unpacked(self, packed: Sequence[bytes]) -> tuple[Histories, Array]:
        """Not yet merged, and with each entry's variant or -1."""
        offsets = offsets_of(np.array([len(value) // PACKED.itemsize for value in packed]))
        records = np.frombuffer(b"".join(packed), PACKED)
        entries = np.zeros(len(records), ENTRY)
        variants = _unpack(records, offsets, self.articles, self.variants, self.variant_articles, entries)
        return Histories(offsets, entries[: len(variants)]), variants


@compiled
def _unpack(
    records: Array, offsets: Array, articles: Keys, variants: Keys, variant_articles: Array, entries: Array
) -> Array:
    """Fills `entries`, and makes `offsets` count those in place of records."""
    found, count, start = np.empty(len(records), np.int32), 0, 0
    for customer in range(1, len(offsets)):
        for record in records[start : offsets[customer]]:
            entry = entries[count]
            if record.kind < 0:
                entry.time = record.key if record.kind == TIME else 0
                continue
            found[count] = row = _row_of(variants, record.key)
            entry.article = variant_articles[row] if row >= 0 else _row_of(articles, record.key)
            entry.day, entry.kind, entry.channel = record.day, record.kind, record.channel
            entry.quantity, entry.price, count = record.quantity, record.price, count + 1
        start, offsets[customer] = offsets[customer], count
    return found[:count]


@compiled
def _row_of(known: Keys, key: int) -> int:
    place = np.searchsorted(known.keys, key)
    return known.rows[place] if place < len(known.keys) and known.keys[place] == key else -1


@compiled
def _sum_sizes(histories: Histories, variants: Array) -> None:
    """The files' entries for several sizes of one article on one day are neighbours. The first takes them all."""
    for customer in range(len(histories.offsets) - 1):
        head = histories.offsets[customer]
        for i in range(head + 1, histories.offsets[customer + 1]):
            first, entry = histories.entries[head], histories.entries[i]
            is_same = entry.article == first.article and entry.day == first.day and entry.kind == first.kind
            if is_same and entry.time == first.time and variants[i] >= 0 and entry.channel >= 0:
                first.quantity, entry.article = first.quantity + entry.quantity, -1
            else:
                head = i
