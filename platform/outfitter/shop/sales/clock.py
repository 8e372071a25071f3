"""Finding dates that cannot be right. The last sale sets the shop's clock, so one mistyped year would move it."""

import numpy as np

from outfitter_models.arrays import Array

YEAR = 365
# In days without a sale. A mistyped year can land just a season after the last sale, if it was meant for an early one.
LONG_GAP, SEASON = 300, 90
ALWAYS_TOO_LONG = 3 * YEAR
# A sale this recent after a gap is a shop that has opened again.
RECENT = 31
FEW_SALES = 5


def credible_days(days: Array, sales: Array, today: int) -> range:
    """The span outside which a date is taken for a mistake. `days` is sorted, and `sales` counts each one's rows."""
    # Somewhere it is already tomorrow. A shop that is mostly in the future, such as a simulated one, has its own time.
    past = days <= today + 1
    if 2 * sales[past].sum() >= sales.sum():
        days, sales = days[past], sales[past]
    total, so_far = int(sales.sum()), sales.cumsum()
    few = max(min(FEW_SALES, total // 10), total // 10_000)
    # Only the few sales at either end are in doubt. The days between them show how quiet this shop can be.
    first, last = np.searchsorted(so_far, [few + 1, total - few]).tolist()
    gaps = np.diff(days)
    unusual = gaps > min(2 * gaps[first:last].max(initial=0), ALWAYS_TOO_LONG)
    while first > 0 and not (unusual[first - 1] and gaps[first - 1] >= LONG_GAP):
        first -= 1
    while last < len(gaps):
        following = days[last + 1]
        too_long = gaps[last] >= (SEASON if following - YEAR >= days[first] else LONG_GAP)
        if unusual[last] and too_long and not today - RECENT <= following <= today + 1:
            break
        last += 1
    return range(days[first], days[last] + 1)
