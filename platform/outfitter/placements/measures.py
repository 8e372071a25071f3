"""Keeping what placements show, and reading what they earned. This runs where the journal is."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from outfitter.home import Home
from outfitter.placements.results import Results, results_of
from outfitter.placements.saved import Saved
from outfitter.stores import erasure
from outfitter.stores.journal.opening import open_events
from outfitter.stores.journal.outcomes import Outcomes, Shown


class Measures:
    """An action waits `delay_s` to be credited, for the list behind it to arrive from its replica."""

    def __init__(self, home: Home, delay_s: float = 0) -> None:
        self.home, self.delay_s, self.saved = home, delay_s, Saved(home)
        self._erased: tuple[int, set[int]] = (0, set())

    def show(self, lists: Sequence[Shown]) -> None:
        if (version := erasure.version(self.home)) != self._erased[0]:
            self._erased = version, set(map(erasure.key, erasure.marks(self.home)))
        self._outcomes.show(one for one in lists if one.customer not in self._erased[1])

    def keep_up(self) -> None:
        if self.saved.refreshed().placements.versions:
            self._outcomes.credit(time.time() - self.delay_s, self.saved.ends())
            self._outcomes.prune()

    def results(self, name: str) -> Results:
        self.keep_up()
        experiment = self.saved.experiments.get(name)
        # On a connection of its own, so that lists and actions do not wait for the sums.
        with closing(open_events(self.home)) as events:
            return results_of(experiment, events.outcomes.sums(self.saved.run_of(name)))

    def days(self, placement: str | None = None) -> list[dict[str, Any]]:
        """Each placement's figures, by the UTC day on which the list was shown."""
        self.keep_up()
        if placement:
            self.saved.placements.history(placement)
        return [
            day
            | {f"{name}_per_shopper": day[name] / max(day["shoppers"], 1) for name in ("clicks", "orders", "revenue")}
            for day in self._outcomes.days(placement)
        ]

    @cached_property
    def _outcomes(self) -> Outcomes:
        return open_events(self.home).outcomes
