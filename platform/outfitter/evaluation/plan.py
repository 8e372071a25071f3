"""Which days are tested."""

from dataclasses import dataclass
from datetime import date
from typing import get_args

from outfitter.errors import OutfitterError
from outfitter.names import ComplementMethod, Distance, PersonalMethod, Split
from outfitter.shop import Shop, day_number, day_of
from outfitter_models.personal.training import default_horizon

# The first day of the validation period, the first of the test, and their length.
SPLITS: dict[Split, tuple[date, date, int]] = {
    "kaggle": (date(2020, 9, 9), date(2020, 9, 16), 7),
    # RelBench's cut-offs are 7 and 14 September, and its seven days start on the day after.
    "rel-hm": (date(2020, 9, 8), date(2020, 9, 15), 7),
    # Validation and test are random halves of the same period's purchases.
    "report": (date(2020, 7, 23), date(2020, 7, 23), 62),
}
REPORT_STARTS = date(2020, 1, 1)


@dataclass(frozen=True)
class Plan:
    folds: int = 1
    horizon: int | None = None
    cutoff: date | None = None
    split: Split | None = None
    validation: bool = False
    fits: int = 3
    methods: tuple[str, ...] = ()
    distance: Distance = "cosine"
    seeds: int = 1

    def __post_init__(self) -> None:
        known = dict.fromkeys(get_args(PersonalMethod) + get_args(ComplementMethod))
        if unknown := set(self.methods) - set(known):
            raise OutfitterError(f"There is no method {min(unknown)}. The methods are {', '.join(known)}.")
        if self.split and (self.cutoff or self.horizon or self.folds > 1):
            raise OutfitterError("--split sets the days itself, so it takes no --cutoff, --horizon or --folds")
        if self.validation and not self.split:
            raise OutfitterError("--validation needs --split")

    def includes(self, method: str) -> bool:
        return not self.methods or method == "outfitter" or method in self.methods

    def periods(self, shop: Shop) -> list[range]:
        """Each fold's test days, oldest first."""
        horizon = self.horizon or default_horizon(len(shop.days))
        first = day_number(self.cutoff) if self.cutoff else shop.now - self.folds * horizon
        if self.split:
            validation, test, horizon = SPLITS[self.split]
            first = day_number(validation if self.validation else test)
        last = first + self.folds * horizon
        if first <= shop.days.start or last > shop.now:
            raise OutfitterError(
                f"Testing {self.folds} × {horizon} days needs sales from before the first and up to the last, "
                f"and the shop's run from {day_of(shop.days[0])} to {day_of(shop.days[-1])}"
            )
        return [range(start, start + horizon) for start in range(first, last, horizon)]
