"""What one customer's history says that they want now."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.history import PURCHASE, RETURN

BROWSING_WEIGHT = 0.5
TASTE_ENTRIES = 120


class Interests(NamedTuple):
    history: Array
    weights: Array  # One for each entry of `history`.
    taste: Array
    segment: int  # Zero where unknown.
    steps: Array  # For each entry, how many steps ago it was.
    visit: int  # Where in `history` the present visit starts.
    intent: Array  # The sequence model's.


@compiled
def entry_weights(history: Array, now: int) -> Array:
    """How much each entry says about what the customer wants now. Entries from after `now` count as today's."""
    weights = np.zeros(len(history), np.float32)
    for i, entry in enumerate(history):
        if entry.kind != RETURN:
            weights[i] = (1 if entry.kind == PURCHASE else BROWSING_WEIGHT) / (1 + max(now - entry.day, 0) / 7)
    return weights


@compiled
def taste_of(history: Array, weights: Array, look: Array) -> Array:
    """The customer's average look. It is shorter the more their purchases differ."""
    taste, total = np.zeros(look.shape[1], np.float32), np.float32(1e-6)
    for i in range(max(len(history) - TASTE_ENTRIES, 0), len(history)):
        weight = np.sqrt(weights[i])
        total += weight
        for axis in range(len(taste)):
            taste[axis] += weight * look[history[i].article, axis]
    return np.asarray(taste / total)
