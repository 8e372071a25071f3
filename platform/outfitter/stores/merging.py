"""Merging a customer's events with their entries in the shop's files, so that what is in both counts once."""

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.history import KINDS, VIEW, Histories

# An event has no sales channel, and holds its origin in that field. One that came without a date was given the shop's
# now, and happened on that day or later; or also the day before, if the files were exported before that day was over.
DATED, UNDATED, UNDATED_MIDDAY = -1, -2, -3
PRESENT_S = 2 * 3600


@compiled
def unfiled(histories: Histories) -> Array:
    """Each entry's quantity; for an event, less what the files already hold of it. Entries may be in any order."""
    quantity = np.array([entry.quantity for entry in histories.entries], np.float32)
    for customer in range(len(histories.offsets) - 1):
        span = slice(histories.offsets[customer], histories.offsets[customer + 1])
        run, left = histories.entries[span], quantity[span]
        groups = np.array([entry.article * KINDS + entry.kind for entry in run], np.int64)
        order, start = np.argsort(groups * 2**32 + np.array([entry.day for entry in run], np.int64)), 0
        for end in range(1, len(run) + 1):
            if end == len(run) or groups[order[end]] != groups[order[start]]:
                if end - start > 1:
                    _match(run, order[start:end], left)
                start = end
    return quantity


@compiled
def _match(run: Array, group: Array, left: Array) -> None:
    """`group` is the entries of one article and kind, oldest first. Dated events get the first pick."""
    filed = np.array([i for i in group if run[i].channel >= 0], np.int64)
    spare = left[filed]
    for origin in (DATED, UNDATED_MIDDAY, UNDATED):
        place = 0
        for event in group:
            if run[event].channel == origin:
                first = run[event].day - (origin == UNDATED_MIDDAY)
                while left[event] > 0 and place < len(filed) and (origin != DATED or run[filed[place]].day <= first):
                    if run[filed[place]].day >= first:
                        taken = min(left[event], spare[place])
                        left[event], spare[place] = left[event] - taken, spare[place] - taken
                    if left[event] > 0:
                        place += 1


@compiled
def merged(histories: Histories) -> Histories:
    """One entry for each day, article and kind, in that order. Those of article -1 are passed over.

    Browsing that has a time is not summed, and comes first in its day in the order given.
    """
    quantity = unfiled(histories)
    offsets, entries = np.zeros_like(histories.offsets), np.empty_like(histories.entries)
    for customer in range(len(offsets) - 1):
        first = histories.offsets[customer]
        run = histories.entries[first : histories.offsets[customer + 1]]
        apart = (run["kind"] >= VIEW) & (run["time"] > 0)
        keys = (run["day"].astype(np.int64) << 34) + ~apart * (
            1 + run["article"].astype(np.int64) * KINDS + run["kind"]
        )
        start = end = offsets[customer]
        previous = -1
        for i in np.argsort(keys, kind="mergesort"):
            if run[i].article < 0 or quantity[first + i] == 0:
                continue
            if end == start or apart[i] or keys[i] != keys[previous]:
                entries[end] = run[i]
                entries[end].quantity, entries[end].channel = 0, max(run[i].channel, 0)
                end, previous = end + 1, i
            # Online rows that were written in format 1 hold events with no origin, and the larger count stands.
            total, own = entries[end - 1].quantity, quantity[first + i]
            entries[end - 1].quantity = total + own if run[i].channel < 0 else max(total, own)
            entries[end - 1].time = max(entries[end - 1].time, run[i].time)
        offsets[customer + 1] = end
    return Histories(offsets, entries[: offsets[-1]])


@compiled
def with_present_visit(histories: Histories, now: int, clock: int) -> Histories:
    """Moves the last hours' browsing to the customer's latest day, and to `now` at least, in place.

    An event is on its own day if it was dated and on the shop's if not, and a release may be a day ahead of the clock.
    """
    for customer in range(len(histories.offsets) - 1):
        run = histories.entries[histories.offsets[customer] : histories.offsets[customer + 1]]
        for entry in run:
            if entry.kind >= VIEW and abs(np.int64(entry.time) - clock) <= PRESENT_S:
                entry.day = max(now, run[-1].day)
    return histories
