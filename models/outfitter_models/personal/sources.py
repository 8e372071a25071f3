"""The sources of personal candidates: together, a few hundred articles that one customer might buy next."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, Neighbours, best, compiled
from outfitter_models.data.catalogue import LINKS, Catalogue
from outfitter_models.market.sales import SALES_7D, SALES_28D
from outfitter_models.market.state import LinkFinder, LinkInputs, Market
from outfitter_models.market.together import chosen_together
from outfitter_models.personal.interests import Interests
from outfitter_models.personal.pool import Pool, Seed, propose
from outfitter_models.sequence.index import likeliest

COLOURWAYS = 12
TASTE_WEIGHT = 6.0


class SeededSource(NamedTuple):
    """Its code proposes articles for each recent history entry. The `quota` with the highest sums are candidates.

    The ranker reads each sum as the feature `<name>_score`.
    """

    name: str
    quota: int
    reason: str  # May name the seed's {article}, and what was {done} with it.
    code: Callable[[Pool, Seed, Catalogue, Market], None]
    links: LinkFinder | None = None  # Works out, once a day, the table that `code` finds at `seed.link_table`.
    seeds: float = 30  # How many of the latest entries it is given.
    by_product: bool = False  # It proposes a product's best-selling colour, whose score all the colours share.


class ListSource(NamedTuple):
    """Its code lists articles (int32), best first. The first `quota` that may be offered are candidates."""

    name: str
    quota: int
    reason: str | None  # May name the {trait} that makes segments. None says how the article is selling.
    code: Callable[[Interests, int, Array, Catalogue, Market], Array]
    fills: bool = False  # Its quota grows to the length of the list that was asked for.


@compiled
def _same_article(pool: Pool, seed: Seed, catalogue: Catalogue, market: Market) -> None:
    propose(pool, seed, seed.article, 1.0)


@compiled
def _other_colours(pool: Pool, seed: Seed, catalogue: Catalogue, market: Market) -> None:
    product = catalogue.product[seed.article]
    start = market.colourway_offsets[product]
    for i in range(start, min(market.colourway_offsets[product + 1], start + COLOURWAYS)):
        article = market.colourways[i]
        if article != seed.article:
            propose(pool, seed, article, 0.5 + market.features[article, SALES_28D])


@compiled
def _linked(pool: Pool, seed: Seed, catalogue: Catalogue, market: Market) -> None:
    for rank in range(LINKS):
        article = market.links[seed.link_table, seed.article, rank]
        if article < 0:
            break
        propose(pool, seed, article, market.link_scores[seed.link_table, seed.article, rank])


@compiled
def _linked_and_fresh(pool: Pool, seed: Seed, catalogue: Catalogue, market: Market) -> None:
    for rank in range(LINKS):
        article = market.links[seed.link_table, seed.article, rank]
        if article < 0:
            break
        similarity = market.link_scores[seed.link_table, seed.article, rank]
        propose(pool, seed, article, similarity**3 * (0.2 + market.freshness[article]))


@compiled
def _linked_to_latest(pool: Pool, seed: Seed, catalogue: Catalogue, market: Market) -> None:
    for rank in range(LINKS):
        article = market.links[seed.link_table, seed.article, rank]
        if article < 0:
            break
        propose(pool, seed, article, market.link_scores[seed.link_table, seed.article, rank] / (1 + seed.steps_ago))


@compiled
def _likely_next(customer: Interests, quota: int, allowed: Array, catalogue: Catalogue, market: Market) -> Array:
    if not customer.intent.any():
        return np.zeros(0, np.int32)
    return likeliest(market.sequence_index, customer.intent, allowed, quota)


@compiled
def _near_taste(customer: Interests, quota: int, allowed: Array, catalogue: Catalogue, market: Market) -> Array:
    taste = customer.taste
    if not taste.any():
        return np.zeros(0, np.int32)
    appeal = np.empty(len(market.selling), np.float32)
    for i, article in enumerate(market.selling):
        closeness = np.float32(0)
        for axis in range(len(taste)):
            closeness += market.selling_look[i, axis] * taste[axis]
        appeal[i] = TASTE_WEIGHT * closeness + market.features[article, SALES_7D]
        if not allowed[article]:
            appeal[i] = -np.inf
    return market.selling[best(appeal, quota)]


@compiled
def _segment_best(customer: Interests, quota: int, allowed: Array, catalogue: Catalogue, market: Market) -> Array:
    known = 0 < customer.segment < len(market.segment_best)
    return market.segment_best[customer.segment] if known else np.zeros(0, np.int32)


@compiled
def _best_sellers(customer: Interests, quota: int, allowed: Array, catalogue: Catalogue, market: Market) -> Array:
    return market.by_sales


def _articles_together(known: LinkInputs) -> Neighbours:
    return chosen_together(known.histories.purchases(), np.arange(known.catalogue.size, dtype=np.int32), known.now)


def _viewed_together(known: LinkInputs) -> Neighbours:
    return chosen_together(known.histories.browsing(), np.arange(known.catalogue.size, dtype=np.int32), known.now)


def _following(known: LinkInputs) -> Neighbours:
    articles = np.arange(known.catalogue.size, dtype=np.int32)
    return chosen_together(known.histories.without_returns(), articles, known.now, in_order=True)


def _products_together(known: LinkInputs) -> Neighbours:
    found = chosen_together(known.histories.purchases(), known.lead, known.now)
    return Neighbours(*(part[known.lead] for part in found))


# An article that several sources find is given the reason of the first.
SOURCES: tuple[SeededSource | ListSource, ...] = (
    SeededSource("repurchase", 80, "{done}", _same_article, seeds=np.inf),
    SeededSource("colourway", 40, "another colour of the {article} {done}", _other_colours),
    SeededSource(
        "also-bought", 25, "chosen by customers who also chose the {article} {done}", _linked, _articles_together
    ),
    SeededSource(
        "related",
        15,
        "chosen by customers who also chose the style of the {article} {done}",
        _linked,
        _products_together,
        by_product=True,
    ),
    SeededSource("follows", 15, "often chosen after the {article} {done}", _linked_to_latest, _following, seeds=8),
    SeededSource(
        "also-viewed", 25, "viewed by those who also viewed the {article} {done}", _linked_to_latest, _viewed_together
    ),
    SeededSource("craft", 8, "goes with the {article} {done}", _linked, lambda known: known.complements),
    SeededSource(
        "look-alike", 12, "resembles the {article} {done}", _linked_and_fresh, lambda known: known.look_alikes
    ),
    ListSource("sequence", 70, "a likely next step after earlier choices", _likely_next),
    ListSource("taste", 40, "close to the style of earlier choices", _near_taste),
    ListSource("segment", 15, "popular with customers of similar {trait}", _segment_best),
    ListSource("best-seller", 50, None, _best_sellers, fills=True),
)

SOURCE_NAMES = tuple(source.name for source in SOURCES)
SEEDED = {number: source for number, source in enumerate(SOURCES) if isinstance(source, SeededSource)}
LISTED = {number: source for number, source in enumerate(SOURCES) if isinstance(source, ListSource)}
LINK_FINDERS = {source.name: source.links for source in SEEDED.values() if source.links}
LINK_TABLES = tuple(LINK_FINDERS)


def quotas_of(names: Collection[str]) -> Array:
    """A quota for each of SOURCES. It is zero, which turns the source off, for those not named."""
    return np.array([source.quota if source.name in names else 0 for source in SOURCES])


DEFAULT_QUOTAS = quotas_of(SOURCE_NAMES)
