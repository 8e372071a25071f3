"""Pairs of garments that were worn, styled or bought together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, keys_of, parts_of, ranges, unit
from outfitter_models.content.space import PICTURE
from outfitter_models.data.catalogue import AUDIENCES_MIX, IN_OUTFITS, SLOTS_MIX, UNDATED, UNISEX, Catalogue

LARGEST_GROUP = 16
HALF_LIFE = 90
CLASHING_WEIGHT = 0.2
EVENING, USUAL_WEIGHT = 0.35, 0.25


class Garments(NamedTuple):
    """What pairs point at: the catalogue's articles, followed by garments cut out of photos."""

    content: Array
    slot: Array
    audience: Array
    product: Array

    @classmethod
    def of(cls, catalogue: Catalogue, worn: Array, slots: Array, photos: Array) -> "Garments":
        """`worn` is the content of the garments from photos. A photo counts as one product."""
        if not len(worn):
            return cls(catalogue.content, catalogue.slot, catalogue.audience, catalogue.product)
        # All cut-outs differ from all product shots in the same ways (folds, shadows, ragged edges). Take that out.
        worn = worn.copy()
        for slot in np.intersect1d(slots, catalogue.slot):
            pictures, listed = worn[slots == slot, PICTURE], catalogue.content[catalogue.slot == slot, PICTURE]
            moved = pictures - pictures.mean(axis=0) + listed.mean(axis=0)
            worn[slots == slot, PICTURE] = unit(moved) * np.linalg.norm(listed, axis=1).mean()
        return cls(
            np.concatenate([catalogue.content, worn]),
            np.concatenate([catalogue.slot, slots]),
            np.concatenate([catalogue.audience, np.full(len(worn), UNISEX, np.int8)]),
            np.concatenate([catalogue.product, catalogue.size + photos.astype(np.int32)]),
        )


class Pairs(NamedTuple):
    """Each pair is there in both directions. The pairs of one group (an outfit, basket or photo) weigh 1 in all."""

    source: Array
    target: Array
    weight: Array
    group: Array
    day: Array  # UNDATED for outfits and photos.

    @classmethod
    def within(cls, group: Array, garment: Array, day: Array, garments: Garments) -> "Pairs":
        """Every two garments of a group that one person could wear at once."""
        worn = np.flatnonzero(IN_OUTFITS[garments.slot[garment]])
        worn = worn[np.unique(keys_of(group[worn], garment[worn]), return_index=True)[1]]
        _, starts, sizes = np.unique(group[worn], return_index=True, return_counts=True)
        # In a huge basket each garment meets only some of the others, so that cost stays linear.
        met = np.repeat(np.minimum(sizes, LARGEST_GROUP), sizes)
        first, size = np.repeat(np.arange(len(worn)), met), np.repeat(np.repeat(sizes, sizes), met)
        start = np.repeat(np.repeat(starts, sizes), met)
        stride = np.maximum(size // LARGEST_GROUP, 1)
        second = start + (first - start + ranges(np.zeros(len(met), np.int64), met) * stride) % np.maximum(size, 1)
        first, second = worn[first], worn[second]

        source, target = garment[first], garment[second]
        wearable = SLOTS_MIX[garments.slot[source], garments.slot[target]]
        wearable &= AUDIENCES_MIX[garments.audience[source], garments.audience[target]]
        groups = group[first][wearable].astype(np.int64)
        weight = (1 / np.bincount(groups)[groups]).astype(np.float32)
        return cls(source[wearable], target[wearable], weight, groups, day[first][wearable])

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        starts = np.cumsum([0, *(part.group.max(initial=-1) + 1 for part in parts)])
        shifted = (part._replace(group=part.group + start) for part, start in zip(parts, starts, strict=False))
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    @property
    def size(self) -> int:
        return len(self.source)

    def where(self, kept: Array) -> "Pairs":
        return Pairs(*(column[kept] for column in self))

    def during(self, days: range) -> "Pairs":
        return self.where((self.day >= days.start) & (self.day < days.stop))

    def as_outfits(self, slot: Array, audience: Array, clashes: Array) -> "Pairs":
        """Baskets weigh less the less they resemble one person's outfit. `clashes` is a mask of the pairs."""

        def distinct(values: Array) -> Array:
            return np.bincount(parts_of(np.unique(keys_of(self.group, values[self.source])))[0])[self.group]

        has_unisex = np.bincount(self.group, audience[self.source] == UNISEX)[self.group] > 0
        wearers = np.maximum(distinct(audience) - has_unisex, 1)
        likeness = distinct(slot) / distinct(np.arange(len(slot))) / wearers * np.where(clashes, CLASHING_WEIGHT, 1)
        return self._replace(weight=(self.weight * likeness).astype(np.float32))

    def evened(self) -> "Pairs":
        """Baskets' best sellers weigh less, or the networks would learn little but those. Outfits stay as they are."""
        is_basket = self.day != UNDATED
        if not is_basket.any():
            return self
        bought = np.bincount(self.target, self.weight * is_basket, self.source.max() + 1) + USUAL_WEIGHT
        evened = self.weight * (bought[self.source] * bought[self.target]) ** -EVENING
        evened *= self.weight[is_basket].sum() / evened[is_basket].sum()
        return self._replace(weight=np.where(is_basket, evened, self.weight).astype(np.float32))

    def before(self, now: int) -> "Pairs":
        """The pairs known on the morning of `now`, with old baskets weighing less."""
        known = self.where(self.day < now)
        age = np.where(known.day == UNDATED, 0, now - known.day)
        return known._replace(weight=(known.weight * np.exp2(-age / HALF_LIFE)).astype(np.float32))


def some_products(product: Array, share: float, seed: int) -> Array:
    """A mask of garments that takes whole products, so that no colourway gives another away."""
    return np.asarray(np.random.default_rng(seed).random(product.max(initial=0) + 1)[product] < share)
