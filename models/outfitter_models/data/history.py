"""What customers did, as one array cut into a run for each customer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, offsets_of, ranges

KINDS = 4
PURCHASE, RETURN, VIEW, CART = range(KINDS)
# Of each kind, so that browsing cannot push out what was bought or returned.
MAX_HISTORY = 1000

# One entry for each customer, day, article and kind. A price of zero is unknown.
DETAILS = [("day", "<i4"), ("quantity", "<f4"), ("price", "<f4"), ("kind", "i1"), ("channel", "i1")]
ENTRY = np.dtype([("article", "<i4"), *DETAILS], align=True)


class Histories(NamedTuple):
    """Customer `c` has `entries[offsets[c]:offsets[c + 1]]`, sorted by day, article and kind."""

    offsets: Array
    entries: Array

    @classmethod
    def joined(cls, parts: Sequence["Histories"]) -> "Histories":
        lengths = np.concatenate([np.zeros(0, np.int64), *(np.diff(part.offsets) for part in parts)])
        entries = np.concatenate([np.zeros(0, ENTRY), *(part.entries for part in parts)], dtype=ENTRY)
        return cls(offsets_of(lengths), entries)

    @property
    def customers(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> Array:
        """The customer of each entry."""
        return np.repeat(np.arange(self.customers, dtype=np.int32), np.diff(self.offsets))

    def of_customer(self, customer: int) -> Array:
        return self.entries[self.offsets[customer] : self.offsets[customer + 1]]

    def before(self, day: int, customers: Array) -> "Histories":
        """All that a model may know of `customers` on the morning of `day`: their latest entries before it."""
        return self._cut(self.offsets[customers], _first_from(self, customers, day)).latest()

    def latest(self) -> "Histories":
        """Each customer's last MAX_HISTORY entries of each kind."""
        too_long = len(self.entries) > MAX_HISTORY and np.diff(self.offsets).max() > MAX_HISTORY
        return self._where(_among_latest(self)) if too_long else self

    def during(self, days: range, customers: Array) -> "Histories":
        return self._cut(_first_from(self, customers, days.start), _first_from(self, customers, days.stop))

    def purchases(self, articles: float = np.inf) -> "Histories":
        """Without the other kinds of entry, or any article past the first `articles`."""
        return self._where((self.entries["kind"] == PURCHASE) & (self.entries["article"] < articles))

    def _where(self, kept: Array) -> "Histories":
        return Histories(offsets_of(kept)[self.offsets], self.entries[kept])

    def _cut(self, starts: Array, ends: Array) -> "Histories":
        return Histories(offsets_of(ends - starts), self.entries[ranges(starts, ends - starts)])


@compiled
def _first_from(histories: Histories, customers: Array, day: int) -> Array:
    """For each customer, the position of their first entry on or after `day`."""
    positions: Array = histories.offsets[customers + 1]
    for i, customer in enumerate(customers):
        while positions[i] > histories.offsets[customer] and histories.entries[positions[i] - 1].day >= day:
            positions[i] -= 1
    return positions


@compiled
def _among_latest(histories: Histories) -> Array:
    kept = np.zeros(len(histories.entries), np.bool_)
    for customer in range(len(histories.offsets) - 1):
        counts = np.zeros(KINDS, np.int64)
        for i in range(histories.offsets[customer + 1] - 1, histories.offsets[customer] - 1, -1):
            counts[histories.entries[i].kind] += 1
            kept[i] = counts[histories.entries[i].kind] <= MAX_HISTORY
    return kept


@compiled
def returned_articles(history: Array) -> Array:
    """The articles that one customer returned and has not bought again since."""
    standing = np.array([entry.kind == RETURN for entry in history], np.bool_)
    for i in np.flatnonzero(standing):
        for later in history[i + 1 :]:
            if later.article == history[i].article and later.kind == PURCHASE:
                standing[i] = False
                break
    return np.array([history[i].article for i in np.flatnonzero(standing)], np.int32)


class Customers(NamedTuple):
    """A batch of customers. `traits` is (customers, traits), zero where unknown; so is `segment`."""

    histories: Histories
    traits: Array
    segment: Array

    def before(self, day: int, customers: Array) -> "Customers":
        return Customers(self.histories.before(day, customers), self.traits[customers], self.segment[customers])

    def part(self, span: slice) -> "Customers":
        offsets = self.histories.offsets[span.start : span.stop + 1]
        histories = Histories(offsets - offsets[0], self.histories.entries[offsets[0] : offsets[-1]])
        return Customers(histories, self.traits[span], self.segment[span])
