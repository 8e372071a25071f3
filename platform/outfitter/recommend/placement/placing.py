"""Making a placement's list: asking the recommender, as often as its rules need, and keeping what they allow."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.names import MAX_K
from outfitter.placements import rules
from outfitter.placements.definitions import ABOUT_ARTICLES, Kind, Placement
from outfitter.recommend import shaping
from outfitter.recommend.placement import pictures
from outfitter.recommend.profiles import Asked
from outfitter.recommend.replies import describe
from outfitter.schemas import ComplementOptions, Item, Look, OutfitOptions, Page, PlacedItem
from outfitter.shop.table import attribute_name
from outfitter_models.arrays import Array

if TYPE_CHECKING:
    from outfitter.recommend.recommender import Recommender

# Where rules may turn articles away, a list is asked for so many times as long as it has to be.
DEPTH = 2
LOOK_TRIES = 3
# These have every field that any list reads. Copying them is several times faster than making new ones.
ANY_OPTIONS = ComplementOptions.model_construct()
SHAPING = ("filter", "boost", "exclude_purchased", "exclude_other_colours", "slot")


class Placing:
    """One placement on one page. `placement` is workable on `live`, and `asked` is the shopper."""

    def __init__(
        self, shop: "Recommender", live: LiveCatalogue, placement: Placement, page: Page, asked: Asked
    ) -> None:
        self.shop, self.live, self.placement, self.page, self.asked = shop, live, placement, page, asked
        if placement.kind in ABOUT_ARTICLES and not page.article_id:
            raise OutfitterError(f"This placement shows {placement.kind}, so it needs an article_id")
        self.on_page = shaping.rows_of(live, page.article_id)
        self.allowed = rules.beside(placement, live, int(self.on_page[-1]) if len(self.on_page) else None)
        self.buried, self.degraded = rules.buried(placement, live), list(asked.degraded)
        self.options: dict[str, Any] = {name: getattr(placement, name) for name in SHAPING}
        self.options |= {"size": page.size or placement.size, "exclude": [*placement.exclude, *page.exclude]}

    def items(self) -> list[PlacedItem]:
        placement, company = self.placement, rules.Company(self.placement, self.live)
        pinned, items = self._pins(company), list[PlacedItem]()
        for kind, allowed, label in self._sources():
            while (room := placement.length - len(company.rows)) > 0:
                depth = min(DEPTH * room, MAX_K) if company.is_strict else room
                found = self._list(kind, self._off_page(company.may_join(allowed)), depth)
                moved_up = None
                refusals = company.admitting([self.live.view.rows[item.article_id] for item in found], room)
                for item, refusal in zip(found, refusals, strict=False):
                    moved_up = refusal or moved_up
                    if not refusal:
                        items.append(_placed(item, label or self._boost_of(item) or moved_up))
                if len(found) < depth:
                    break
        for position, item in sorted(pinned.items()):
            items.insert(position - 1, item)
        # Each score is lowered where that keeps them in order, and a pin takes that of its place.
        highest = max((item.score for item in items), default=0)
        for item in items:
            item.score = highest = highest if item.rule == "pin" else min(item.score, highest)
        return self._described(items)

    def looks(self) -> list[Look]:
        """A look that breaks a rule is asked for again without the piece at fault, and at last just loses it."""
        if not len(self.on_page):
            return self._unknown_article()
        alone = rules.Company(self.placement, self.live)
        list(alone.admitting(self.on_page[-1:].tolist(), 1))
        allowed = alone.may_join(self.allowed)
        if self.buried is not None:
            slots = self.live.view.catalogue.slot
            allowed &= ~self.buried | ~np.isin(slots, np.unique(slots[allowed & ~self.buried]))
        options = OutfitOptions.model_construct(**self.options, k=self.placement.k, budget=self.placement.budget)
        for _ in range(LOOK_TRIES):
            reply, faults = self._within(allowed).outfits(self.page.article_id[-1], options), []
            for look in reply.outfits:
                rows = [self.live.view.rows[item.article_id] for item in look.items]
                refusals = list(rules.Company(self.placement, self.live).admitting(rows, len(rows)))
                faults += [row for row, refusal in zip(rows, refusals, strict=True) if refusal]
                kept = [item for item, refusal in zip(look.items, refusals, strict=True) if not refusal]
                look.items = [*self._described([_placed(item, self._boost_of(item)) for item in kept])]
            if not faults:
                break
            allowed = allowed & ~np.isin(np.arange(len(allowed)), faults)
        return [look for look in reply.outfits if len(look.items) > 1]

    def _sources(self) -> Iterator[tuple[Kind, Array, str | None]]:
        """In the order in which they fill the list, each with the rule that its items then name."""
        for kind, label in ((self.placement.kind, None), (self.placement.fallback, "fallback")):
            if kind and kind != "outfit":
                yield kind, self.allowed if self.buried is None else self.allowed & ~self.buried, label
                if self.buried is not None:
                    yield kind, self.allowed & self.buried, "bury"

    def _pins(self, company: rules.Company) -> dict[int, PlacedItem]:
        """By position. A pin beats the placement's filters and conditions, but nothing about the stock or shopper."""
        if not (pins := [pin for pin in self.placement.pins if pin.holds_at(datetime.now(UTC))]):
            return {}
        options = ANY_OPTIONS.model_copy(update=self.options | {"filter": []})
        allowed, (fit,), pinned = (
            self._off_page(shaping.allowed_for(self.live, options, self.asked.customers)),
            self.asked.fits,
            {},
        )
        for pin, row in zip(pins, self.live.view.find([pin.article_id for pin in pins]), strict=True):
            fits = allowed[row] and not (fit and self.live.stock.is_sold_out(np.array([row]), fit)[0])
            if fits and pin.position not in pinned and list(company.admitting([row], 1)) == [None]:
                pinned[pin.position] = PlacedItem(self.live.view.ids[row], 0, ["pin"], "chosen by the shop", rule="pin")
        return pinned

    def _list(self, kind: Kind, allowed: Array, k: int) -> list[Item]:
        if kind in ABOUT_ARTICLES and not len(self.on_page):
            return self._unknown_article()
        shop, article_ids = self._within(allowed), [self.live.view.ids[row] for row in self.on_page]
        options: Any = ANY_OPTIONS.model_copy(update=self.options | {"k": k, "diversity": self.placement.diversity})
        queries: dict[Kind, Callable[[], Any]] = {
            "recommendations": lambda: shop.recommendations(None, options),
            "complements": lambda: shop.complements(article_ids[-1], options),
            "similar": lambda: shop.similar(article_ids[-1], options),
            "basket": lambda: shop.basket(article_ids, options),
            "best-sellers": lambda: shop.best_sellers(options),
            "trending": lambda: shop.trending(options),
            "new-arrivals": lambda: shop.new_arrivals(options),
        }
        reply = queries[kind]()
        self.degraded += [name for name in reply.degraded if name not in self.degraded]
        return list(reply.items)

    def _unknown_article(self) -> list[Any]:
        if self.placement.fallback:
            return []
        raise NotFoundError(f"There is no article {self.page.article_id[-1][:60]!r} in the catalogue")

    def _within(self, allowed: Array) -> "Recommender":
        return self.shop.within(replace(self.live, available=allowed), self.asked)

    def _off_page(self, allowed: Array) -> Array:
        if len(self.on_page):
            allowed = allowed.copy()
            allowed[self.on_page] = False
        return allowed

    def _boost_of(self, item: Item) -> str | None:
        row = self.live.view.rows[item.article_id]
        return next((f"boost {text}" for text, mask in self._boosted if mask[row]), None)

    @cached_property
    def _boosted(self) -> list[tuple[str, Array]]:
        return [(text, self.live.matcher.passing([text.rpartition("^")[0]])) for text in self.placement.boost]

    def _described(self, items: list[PlacedItem]) -> list[PlacedItem]:
        """With every attribute only if the placement says `details`, and is not for browsers."""
        placement = self.placement
        if placement.details or placement.attributes or placement.public:
            listed = {attribute_name(name) for name in placement.attributes}
            for item in describe(self.live, items):
                item.picture_url = item.picture_url and pictures.signed_url(self.shop.home, item.article_id)
                if placement.public or not placement.details:
                    item.attributes = {name: value for name, value in (item.attributes or {}).items() if name in listed}
        return items


def _placed(item: Item, rule: str | None) -> PlacedItem:
    return PlacedItem(item.article_id, item.score, item.sources, item.reason, rule=rule)
