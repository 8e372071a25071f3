"""What customers did, as one array cut into a run for each customer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, offsets_of, ranges

KINDS = 4
# Sales come first, and then browsing.
PURCHASE, RETURN, VIEW, CART = range(KINDS)
# Of each kind, so that browsing cannot push out what was bought or returned.
MAX_HISTORY = 1000
DAY_S = 86_400
# A longer pause ends a visit.
VISIT_GAP_S = 30 * 60

# One entry for each customer, day, article and kind; but browsing that has a time has an entry for each time.
# `time` is in seconds since 1970. A price or a time of zero is unknown.
DETAILS = [("day", "<i4"), ("quantity", "<f4"), ("price", "<f4"), ("kind", "i1"), ("channel", "i1")]
ENTRY = np.dtype([("article", "<i4"), *DETAILS, ("time", "<u4")], align=True)


class Histories(NamedTuple):
    """Customer `c` has `entries[offsets[c]:offsets[c + 1]]`, sorted by day, and then as `in_time_order` says."""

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

    def owners_of(self, positions: Array) -> Array:
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def up_to(self, positions: Array) -> "Histories":
        """For each of these entries, all that a model may know of its customer just before it."""
        return self._cut(self.offsets[self.owners_of(positions)], positions).latest()

    def latest(self, all_sales: bool = False) -> "Histories":
        """Each customer's last MAX_HISTORY entries of each kind, or of each kind of browsing."""
        too_long = len(self.entries) > MAX_HISTORY and np.diff(self.offsets).max() > MAX_HISTORY
        return self._where(_among_latest(self) | (all_sales & (self.entries["kind"] < VIEW))) if too_long else self

    def during(self, days: range, customers: Array) -> "Histories":
        return self._cut(_first_from(self, customers, days.start), _first_from(self, customers, days.stop))

    def purchases(self, articles: float = np.inf) -> "Histories":
        """Without the other kinds of entry, or any article past the first `articles`."""
        return self._where((self.entries["kind"] == PURCHASE) & (self.entries["article"] < articles))

    def sales(self) -> "Histories":
        return self._where(self.entries["kind"] < VIEW)

    def browsing(self) -> "Histories":
        return self._where(self.entries["kind"] >= VIEW)

    def without_returns(self) -> "Histories":
        return self._where(self.entries["kind"] != RETURN)

    def renumbered(self, rows: Array) -> "Histories":
        """With each article as `rows` has it, and without those that are -1 there."""
        entries = self.entries.copy()
        entries["article"] = rows[entries["article"]]
        return self._replace(entries=entries)._where(entries["article"] >= 0)

    def _where(self, kept: Array) -> "Histories":
        return self if kept.all() else Histories(offsets_of(kept)[self.offsets], self.entries[kept])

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
def in_time_order(histories: Histories) -> Histories:
    """Sorts in place. What has no time comes last in its day, so a sale never precedes the views that led to it."""
    for customer in range(len(histories.offsets) - 1):
        run = histories.entries[histories.offsets[customer] : histories.offsets[customer + 1]]
        if run["time"].any():
            keys = np.array([(entry.day << 32) + (entry.time or 2**32 - 1) for entry in run], np.int64)
            run[:] = run[np.argsort(keys, kind="mergesort")]
    return histories


@compiled
def steps_back(history: Array) -> Array:
    """For each entry, how many steps the customer has taken since. A step is one view, or one basket."""
    steps = np.zeros(len(history), np.int64)
    for i in range(len(history) - 2, -1, -1):
        entry, later = history[i], history[i + 1]
        apart = entry.day != later.day or entry.time != later.time or (entry.time > 0 and entry.kind >= VIEW)
        steps[i] = steps[i + 1] + apart
    return steps


@compiled
def visit_start(history: Array, now: int) -> int:
    """Where the latest visit since the morning of `now` starts, or the history's length if there is none."""
    start = len(history)
    while start > 0 and history[start - 1].time > 0 and history[start - 1].day >= now:
        if start < len(history) and history[start].time > history[start - 1].time + VISIT_GAP_S:
            break
        start -= 1
    return start if (history["kind"][start:] >= VIEW).any() else len(history)


@compiled
def next_steps(histories: Histories, first_day: int, end_day: int, most_each: int) -> Array:
    """The positions of the entries on these days that follow browsing within a visit, up to so many a customer."""
    found = []
    for customer in range(len(histories.offsets) - 1):
        count = 0
        for i in range(histories.offsets[customer] + 1, histories.offsets[customer + 1]):
            before, entry = histories.entries[i - 1], histories.entries[i]
            follows = before.kind >= VIEW and 0 < before.time < entry.time <= before.time + VISIT_GAP_S
            if follows and entry.kind != RETURN and before.day >= first_day and entry.day < end_day:
                count += 1
                if count <= most_each:
                    found.append(i)
    return np.array(found, np.int64)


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
