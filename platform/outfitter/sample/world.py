"""The rules of the synthetic shop.

A bottom goes with a top of its partner colour. Each customer has an audience and a favourite colour, which follows
their age. Products launch, sell and fade. Customers sometimes buy an article again, or another colour of it.
Visitors mostly go from an article to the one that it leads to, which nothing in the catalogue gives away.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from outfitter.names import AUDIENCES, SLOTS
from outfitter.sample.drawing import COLOURS
from outfitter_models.arrays import Array
from outfitter_models.data.catalogue import BAG, BOTTOM, DRESS, OUTERWEAR, SHOES, SLOT_COUNT, TOP

LAST_DAY = date(2026, 9, 20)
COLOUR_NAMES = list(COLOURS)
PATTERNS = ("plain", "plain", "striped", "dotted")
KINDS = {
    **dict.fromkeys(("T-shirt", "Sweater", "Vest top"), TOP),
    **dict.fromkeys(("Trousers", "Skirt", "Shorts"), BOTTOM),
    **{"Coat": OUTERWEAR, "Dress": DRESS, "Boots": SHOES, "Bag": BAG},
}
CUTS = ("Classic", "Relaxed", "Slim", "Cropped", "Soft", "Weekend", "Studio", "Harbour", "Alpine", "Linen", "City")
AUDIENCE_SHARES = (0.6, 0.25, 0.15)
COLOURWAYS = 3
TASTE, MATCHING, REPEATS, RECOLOURS, RETURNS = 0.7, 0.85, 0.12, 0.08, 0.02
LED_ON, GOES_BACK, LONGEST_VISIT, PAUSE_S = 0.6, 0.15, 8, 40


def partner_colour(colour: Array) -> Array:
    """Colours go together in twos: navy with mustard, black with red, and so on."""
    return colour ^ 1


class World:
    def __init__(self, articles: int, customers: int, days: int, random: np.random.Generator) -> None:
        self.random, self.days = random, days
        self.product = np.arange(articles) // COLOURWAYS
        products = int(self.product[-1]) + 1

        def by_product(values: Array) -> Array:
            return np.asarray(values[self.product])

        self.kind = by_product(random.permutation(products) % len(KINDS))
        self.slot = np.array(list(KINDS.values()))[self.kind]
        self.audience = by_product(random.choice(len(AUDIENCE_SHARES), products, p=AUDIENCE_SHARES))
        self.colour = (
            by_product(random.integers(len(COLOURS), size=products)) + 3 * (np.arange(articles) % COLOURWAYS)
        ) % len(COLOURS)
        self.pattern, self.cut = (by_product(random.integers(len(names), size=products)) for names in (PATTERNS, CUTS))
        self.price = by_product(np.round(random.lognormal(3.3, 0.5, products)) + 0.99)
        self.launch = by_product(np.sort(random.integers(-90, days + 1, products)))
        self.lifetime = by_product(random.uniform(20, 120, products))
        self.appeal = by_product(random.lognormal(0, 1, products)) * random.lognormal(0, 0.5, articles)
        self.ids = (
            pl.Series(self.product * 1000 + np.arange(articles) % COLOURWAYS + 100_001_001)
            .cast(pl.String)
            .str.zfill(10)
        )

        self.age = random.integers(18, 74, customers)
        by_age = (self.age - 18) // 7
        self.favourite = np.where(random.random(customers) < 0.6, by_age, random.integers(len(COLOURS), size=customers))
        self.shops_for = random.choice(len(AUDIENCE_SHARES), customers, p=AUDIENCE_SHARES)
        self.activity = np.cumsum(random.lognormal(0, 1.2, customers))
        self.customer_ids = "c" + pl.Series(np.arange(1, customers + 1)).cast(pl.String).str.zfill(len(str(customers)))

        # Sorted by shelf, drawing an article of some audience, slot and colour is one binary search.
        shelf = self._shelf(self.audience, self.slot, self.colour)
        self.shelved = np.argsort(shelf, kind="stable")
        self.shelf_starts: Array = np.searchsorted(
            shelf[self.shelved], np.arange(len(AUDIENCE_SHARES) * SLOT_COUNT * len(COLOURS) + 1)
        )

    def articles(self) -> pl.DataFrame:
        def words(names: Iterable[str], numbers: Array) -> pl.Series:
            return pl.Series(list(names))[numbers]

        kind, cut, pattern = words(KINDS, self.kind), words(CUTS, self.cut), words(PATTERNS, self.pattern)
        return pl.DataFrame(
            {
                "article_id": self.ids,
                "product_code": self.ids.str.slice(1, 6),
                "prod_name": cut + " " + kind.str.to_lowercase(),
                "detail_desc": kind + " with a " + cut.str.to_lowercase() + " cut, in " + pattern + " fabric.",
                "slot": words(SLOTS, self.slot),
                "audience": words(AUDIENCES, self.audience),
                "price": self.price,
                "launched": [self._date(day) for day in self.launch.tolist()],
                "product_type_name": kind,
                "colour": words(COLOURS, self.colour),
                "pattern": pattern,
            }
        )

    def customers(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"customer_id": self.customer_ids, "age": self.age, "consent": self.random.random(len(self.age)) < 0.7}
        )

    def outfits(self, count: int) -> pl.DataFrame:
        """Coat, shoes and bag follow the top's colour, or the dress's partner colour."""
        stock = np.cumsum(np.ones(len(self.slot)))
        first = self.random.choice(np.flatnonzero(np.isin(self.slot, (BOTTOM, DRESS))), count)
        audience, colour = self.audience[first], partner_colour(self.colour[first])
        pieces = [
            first,
            *(self._draw(stock, audience, np.full(count, slot), colour) for slot in (TOP, OUTERWEAR, SHOES, BAG)),
        ]
        pieces[1] = np.where(self.slot[first] == DRESS, -1, pieces[1])
        article, outfit = np.stack(pieces, axis=1).ravel(), np.repeat(np.arange(count), len(pieces))
        return pl.DataFrame({"outfit_id": outfit[article >= 0] + 1, "article_id": self.ids[article[article >= 0]]})

    def sales(self, purchases: int) -> Iterator[pl.DataFrame]:
        """One table for each day, with `purchases` rows in all."""
        random, last = self.random, np.full(len(self.age), -1)
        for day, wanted in enumerate(np.diff(np.linspace(0, purchases, self.days + 1).astype(int))):
            age = day - self.launch
            stock = np.cumsum(
                (self.appeal * (age >= 0) * np.exp2(-np.maximum(age, 0) / self.lifetime * 3))[self.shelved]
            )
            visitors = np.searchsorted(self.activity, random.random(wanted + 10) * self.activity[-1])
            customer = np.repeat(visitors, random.geometric(0.5, len(visitors)))
            count = len(customer)
            colour = np.where(
                random.random(count) < TASTE, self.favourite[customer], random.integers(len(COLOURS), size=count)
            )
            article = self._draw(
                stock, self.shops_for[customer], self.slot[random.integers(len(self.slot), size=count)], colour
            )

            chance, before = random.random(count), last[customer]
            other_colour = np.minimum(
                before - before % COLOURWAYS + random.integers(COLOURWAYS, size=count), len(self.slot) - 1
            )
            again = (before >= 0) & (chance < REPEATS + RECOLOURS)
            article = np.where(again, np.where(chance < REPEATS, before, other_colour), article)
            top = self._draw(stock, self.audience[article], np.full(count, TOP), partner_colour(self.colour[article]))
            top[(article < 0) | (self.slot[article] != BOTTOM) | (random.random(count) > MATCHING)] = -1

            bought = np.stack([article, top], axis=1).ravel()
            customer, article = np.repeat(customer, 2)[bought >= 0][:wanted], bought[bought >= 0][:wanted]
            returning = (random.random(len(article)) < RETURNS) & (last[customer] >= 0)
            article[returning] = last[customer[returning]]
            last[customer] = np.where(returning, -1, article)
            rows = {
                "customer_id": self.customer_ids[customer],
                "article_id": self.ids[article],
                "price": self.price[article],
            }
            yield pl.DataFrame(rows | {"quantity": 1 - 2 * returning}).select(
                pl.lit(self._date(day)).alias("t_dat"), pl.all()
            )

    def leads_to(self) -> Array:
        """For each article, another of its audience that was launched a little earlier."""
        order = np.argsort(self.audience, kind="stable")
        found = np.empty_like(order)
        found[order] = np.roll(order, 2 * COLOURWAYS + 1)
        return found

    def visits(self, count: int) -> pl.DataFrame:
        """Anonymous views, in the form of `events.csv`."""
        random, leads_to = self.random, self.leads_to()
        day, lengths = np.sort(random.integers(self.days, size=count)), random.integers(2, LONGEST_VISIT + 1, count)
        # Articles are numbered in the order of launch.
        launched = np.searchsorted(self.launch, day, side="right")
        views = [(launched * random.random(count) ** 0.5).astype(np.int64)]
        for _ in range(LONGEST_VISIT - 1):
            chance, elsewhere = random.random(count), (launched * random.random(count)).astype(np.int64)
            led = (chance < LED_ON) & (leads_to[views[-1]] < launched)
            views.append(np.where(led, leads_to[views[-1]], np.where(chance > 1 - GOES_BACK, views[0], elsewhere)))
        visit, step = np.nonzero(np.arange(LONGEST_VISIT) < lengths[:, None])
        seconds = (day * 24 + random.integers(7, 23, count))[visit] * 3600 + step * PAUSE_S
        return pl.DataFrame(
            {
                "timestamp": np.datetime_as_string(np.datetime64(self._date(0), "s") + seconds),
                "type": "view",
                "visitor_id": "v" + pl.Series(visit + 1).cast(pl.String),
                "article_id": self.ids[np.stack(views, axis=1)[visit, step]],
            }
        )

    def _date(self, day: int) -> date:
        return LAST_DAY - timedelta(self.days - 1 - day)

    @staticmethod
    def _shelf(audience: Array, slot: Array, colour: Array) -> Array:
        return np.asarray((audience * SLOT_COUNT + slot) * len(COLOURS) + colour)

    def _draw(self, stock: Array, audience: Array, slot: Array, colour: Array) -> Array:
        """An article from each shelf, or -1 from an empty one. `stock` is the running total of weights."""
        shelf, totals = self._shelf(audience, slot, colour), np.append(0, stock)
        low, high = totals[self.shelf_starts[shelf]], totals[self.shelf_starts[shelf + 1]]
        place = np.searchsorted(stock, low + (high - low) * self.random.random(len(shelf)), side="right")
        return np.where(high > low, self.shelved[np.minimum(place, len(stock) - 1)], -1)
