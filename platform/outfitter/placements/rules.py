"""A placement's rules, for every kind of list: which articles it allows, and which may stand in one list."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from outfitter.catalogue.filters import HIDDEN
from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import OutfitterError
from outfitter.placements.definitions import Placement
from outfitter.shop.table import attribute_name
from outfitter_models.arrays import Array
from outfitter_models.complements.outfits import ROUNDING


def workable(placement: Placement, live: LiveCatalogue) -> tuple[Placement, list[str]]:
    """The placement without the rules that this catalogue cannot meet, and what is wrong with each of those."""

    def filters(*texts: str) -> None:
        for text in texts:
            live.matcher.mask(text.removeprefix("-"))

    def attribute(name: str) -> None:
        if attribute_name(name) not in live.articles or attribute_name(name) in HIDDEN:
            known = ", ".join(column for column in live.articles.columns if column not in HIDDEN)
            raise OutfitterError(f"There is no attribute {name[:60]!r}. The attributes are {known}.")

    checks: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(("filter", "bury"), filters),
        **dict.fromkeys(("at_most", "same", "different"), attribute),
        "attributes": lambda name: None if name == "sizes" else attribute(name),
        "boost": lambda text: live.matcher.boosts([text]),
        "size": lambda label: live.stock.in_sizes(live.available, [label]),
        "never_together": lambda pair: filters(*pair),
        "when": lambda condition: filters(condition.article, *condition.filter),
        "pins": lambda pin: live.view.row(pin.article_id),
    }
    faults, mended = [], dict[str, Any]()
    for field, check in checks.items():
        for rule in (given := getattr(placement, field)):
            try:
                check(rule)
            except OutfitterError as error:
                faults.append(f"{field}: {error}")
                kept = [other for other in mended.get(field, given) if other != rule]
                mended[field] = {name: given[name] for name in kept} if isinstance(given, dict) else kept
    return placement.model_copy(update=mended) if mended else placement, faults


def check_workable(placement: Placement, live: LiveCatalogue) -> None:
    if faults := workable(placement, live)[1]:
        raise OutfitterError(faults[0])


def beside(placement: Placement, live: LiveCatalogue, article: int | None) -> Array:
    """What is available, and meets the conditions on the page's article. One whose value is unknown sets none."""
    allowed = live.available
    if article is None:
        return allowed
    for names, wanted in ((placement.same, True), (placement.different, False)):
        for name in map(attribute_name, names):
            if (codes := live.matcher.codes(name))[article] >= 0:
                allowed = allowed & ((codes == codes[article]) == wanted)
    if placement.price_ratio and (price := live.articles["price"][article]):
        (least, most), prices = placement.price_ratio, live.articles["price"].to_numpy()
        allowed = allowed & (prices * ROUNDING >= least * price) & (prices <= most * price * ROUNDING)
    for condition in placement.when:
        if live.matcher.passing([condition.article])[article]:
            allowed = allowed & live.matcher.passing(condition.filter)
    return allowed


def buried(placement: Placement, live: LiveCatalogue) -> Array | None:
    return reduce(np.logical_or, (live.matcher.passing([text]) for text in placement.bury)) if placement.bury else None


class Company:
    """The articles of one list so far, and the rules on which others may join them."""

    def __init__(self, placement: Placement, live: LiveCatalogue) -> None:
        self.rows, self.limits, self.counts = list[int](), placement.at_most, Counter[tuple[str, int]]()
        self.codes = {name: live.matcher.codes(attribute_name(name)) for name in self.limits}
        pairs = [[live.matcher.passing([text]) for text in pair] for pair in placement.never_together]
        # Each pair both ways round, until an article that matches its first side closes the second.
        self.open = [(first, second) for pair in pairs for first, second in (pair, pair[::-1])]
        self.closed: list[Array] = []

    @property
    def is_strict(self) -> bool:
        return bool(self.limits or self.open or self.closed)

    def admitting(self, rows: Iterable[int], room: int) -> Iterable[str | None]:
        """Add those that fit, in order, while there is room. For each, None or else the rule that kept it out."""
        for row in rows:
            if room <= 0:
                return
            values = [(name, code) for name, codes in self.codes.items() if (code := codes.item(row)) >= 0]
            if row in self.rows:
                yield "repeat"
            elif full := next((name for name, value in values if self.counts[name, value] >= self.limits[name]), None):
                yield f"at_most {full}"
            elif any(mask[row] for mask in self.closed):
                yield "never_together"
            else:
                room -= 1
                self.rows.append(row)
                self.counts.update(values)
                self.closed += [second for first, second in self.open if first[row]]
                self.open = [(first, second) for first, second in self.open if not first[row]]
                yield None

    def may_join(self, allowed: Array) -> Array:
        """Those of `allowed` that no rule keeps out now."""
        allowed = allowed.copy()
        allowed[self.rows] = False
        for (name, value), count in self.counts.items():
            if count >= self.limits[name]:
                allowed &= self.codes[name] != value
        for mask in self.closed:
            allowed &= ~mask
        return allowed
