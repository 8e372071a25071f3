"""Which of a shop's sizes are alternatives to each other. M says nothing about shoes, nor 39 about shirts."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from outfitter.catalogue.sizes.spellings import ONE_SIZE, Size, size_of
from outfitter.errors import OutfitterError
from outfitter.names import AUDIENCES, SLOTS
from outfitter.stores.shop_variants import ShopVariants
from outfitter_models.arrays import Array
from outfitter_models.data.catalogue import Catalogue

BAG, CHILDREN = SLOTS.index("bag"), AUDIENCES.index("children")
NO_SCALE = 0
# Numbers this far apart, by ratio and by difference, belong to two systems, as US 12 and EU 34 do.
SYSTEM_RATIO, SYSTEM_GAP = 1.5, 6
# A size is usual if it was kept at least this share as often as the customer's commonest for that kind of garment.
USUAL_SHARE = 0.5


class Fit(NamedTuple):
    """Masks of the chart's entries: those that some sizes say anything about, and those that are in them."""

    concerns: Array
    suits: Array


class SizeChart:
    """Has an entry for each size as it is sold in one slot, for adults or for children. `entry` is each variant's.

    A scale is the sizes of one slot that are written alike: letters, codes such as 34B, or one system of numbers.
    A bag's size is not a body's, so it is on no scale; nor is a word such as One Size.
    """

    def __init__(self, variants: ShopVariants, articles: Array, catalogue: Catalogue) -> None:
        """`articles` has each variant's row in `catalogue`."""
        shape = (len(SLOTS) + 1, 2, max(len(variants.labels), 1))
        slots = catalogue.slot[articles].astype(np.int64) % shape[0]
        codes = np.ravel_multi_index((slots, catalogue.audience[articles] == CHILDREN, variants.label), shape)
        used = np.bincount(codes, minlength=1) > 0
        self.entry = (np.cumsum(used, dtype=np.int32) - 1)[codes]
        slots, for_children, labels = np.unravel_index(np.flatnonzero(used), shape)
        self.labels = [variants.labels[label] for label in labels]
        self.sizes = list(map(size_of, self.labels))
        self.scale = _scales(slots.tolist(), self.sizes)
        # One shopper buys for themselves in one size and for a child in another.
        self.kind = 2 * self.scale + for_children
        self.named = defaultdict[str, list[int]](list)
        for entry, size in enumerate(self.sizes):
            for name in size.names:
                self.named[name].append(entry)

    def fit_of(self, label: str) -> Fit:
        """For a size that a caller asks for."""
        size, suits = size_of(label), np.zeros(len(self.sizes), bool)
        for name in [size.name] if size.name in self.named else size.others:
            suits[self.named.get(name, [])] = True
        if size.family == "words" and size.name != ONE_SIZE and not suits.any():
            examples = ", ".join(list(dict.fromkeys(filter(None, self.labels)))[:8])
            raise OutfitterError(f"{label[:60]!r} is not a size that this shop has. Its sizes include {examples}.")
        alike = np.array([other.family == size.family for other in self.sizes]) & (self.scale != NO_SCALE)
        if size.family != "letters" and suits.any():
            alike &= suits
        elif size.family == "numbers" and alike.any():
            # Nothing is made in it, so it is taken to be meant for whatever is made in the nearest.
            distance = np.abs(np.array([other.order for other in self.sizes]) - size.order)
            alike &= distance == distance[alike].min()
        return Fit(suits | np.isin(self.scale, self.scale[alike]), suits)

    def usual_fit(self, kept: Mapping[int, float]) -> Fit | None:
        """For a customer who has kept so many of each entry. None if that says nothing."""
        counts = defaultdict[int, defaultdict[str, float]](lambda: defaultdict(float))
        for entry, count in kept.items():
            if self.scale[entry] != NO_SCALE:
                for name in self.sizes[entry].names:
                    counts[int(self.kind[entry])][name] += count
        if not counts:
            return None
        fit = Fit(np.zeros(len(self.sizes), bool), np.zeros(len(self.sizes), bool))
        for kind, by_name in counts.items():
            of_kind, enough = self.kind == kind, USUAL_SHARE * max(by_name.values())
            usual = np.array([entry for name, n in by_name.items() if n >= enough for entry in self.named[name]])
            fit.concerns[of_kind], fit.suits[usual[of_kind[usual]]] = True, True
        return fit


def _scales(slots: list[int], sizes: list[Size]) -> Array:
    scales, count, last = np.full(len(sizes), NO_SCALE), NO_SCALE, None
    for slot, size, entry in sorted(zip(slots, sizes, range(len(sizes)), strict=True)):
        if slot == BAG or size.family == "words":
            continue
        is_new = last is None or (slot, size.family) != last[:2]
        if last and size.family == "numbers":
            is_new |= size.order > max(SYSTEM_RATIO * last[2], last[2] + SYSTEM_GAP)
        count, last = count + is_new, (slot, size.family, size.order)
        scales[entry] = count
    return scales
