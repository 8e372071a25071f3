"""What a caller's options do to a list: which articles are allowed, which are lifted, and which are chosen."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.sizes import usual
from outfitter.catalogue.sizes.chart import Fit
from outfitter.names import DEFAULT_COMPLEMENT_DIVERSITY
from outfitter.schemas import Item, Options, Shaping
from outfitter_models.arrays import Array
from outfitter_models.data.history import PURCHASE, Customers, returned_articles
from outfitter_models.ranking.selection import ANY_KINDS, select

BOOST_LEVELS = 6


def rows_of(live: LiveCatalogue, ids: Sequence[str]) -> Array:
    """Each article once, however many of its variants are named."""
    return np.array([row for row in dict.fromkeys(live.view.find(ids)) if row >= 0], np.int32)


def purchases_of(customer: Customers) -> Array:
    entries = customer.histories.entries
    return np.asarray(entries["article"][entries["kind"] == PURCHASE])


def allowed_by(live: LiveCatalogue, options: Shaping) -> Array:
    available = live.stock.in_sizes(live.available, options.size)
    if not options.filter and not options.exclude:
        return available
    allowed = available & live.matcher.passing(options.filter)
    allowed[rows_of(live, options.exclude)] = False
    return np.asarray(allowed)


def without_owned(live: LiveCatalogue, allowed: Array, options: Shaping, customer: Customers) -> Array:
    """Less the customer's purchases, or their other colours, if the options say so."""
    if not options.exclude_purchased and not options.exclude_other_colours:
        return allowed
    bought, product = purchases_of(customer), live.view.catalogue.product
    kept = allowed & ~np.isin(product, product[bought]) if options.exclude_other_colours else allowed.copy()
    kept[bought] = allowed[bought] & (not options.exclude_purchased)
    return np.asarray(kept)


def allowed_for(live: LiveCatalogue, options: Shaping, customer: Customers) -> Array:
    """What the options allow, less what the customer returned."""
    allowed = without_owned(live, allowed_by(live, options), options, customer)
    if len(returned := returned_articles(customer.histories.entries)):
        allowed = allowed.copy()
        allowed[returned] = False
    return allowed


def boosts_of(live: LiveCatalogue, options: Shaping) -> Array | None:
    return live.matcher.boosts(options.boost) if options.boost else None


def boost_levels(boosts: Array | None, allowed: Array) -> list[Array]:
    """Masks of the articles that are boosted at least so much. Each needs its own candidates, to be lifted at all."""
    if boosts is None:
        return []
    levels = np.unique(boosts[allowed])[:0:-1]
    if len(levels) > BOOST_LEVELS:
        levels = levels[np.linspace(0, len(levels) - 1, BOOST_LEVELS, dtype=int)]
    return [boosts >= level for level in levels]


def first_of_each(articles: Array) -> Array:
    first = np.sort(np.unique(articles, return_index=True)[1])
    return first[articles[first] >= 0]


def kinds_for(live: LiveCatalogue, options: Options) -> Array:
    """A personal list mixes types of article, unless the caller asks for no diversity at all."""
    return ANY_KINDS if options.diversity == 0 else live.view.themes.kind


def choose(
    live: LiveCatalogue,
    rows: Array,
    scores: Array,
    options: Options,
    boosts: Array | None,
    fit: Fit | None,
    personal: bool,
) -> tuple[Array, Array]:
    """Positions among `rows` and their final scores, best first."""
    default, kinds = (0, kinds_for(live, options)) if personal else (DEFAULT_COMPLEMENT_DIVERSITY, ANY_KINDS)
    diversity, catalogue = default if options.diversity is None else options.diversity, live.view.catalogue
    scores = usual.sunk(live, rows, scores if boosts is None else scores + boosts[rows], fit).astype(np.float32)
    return select(rows, scores, options.k, float(diversity), catalogue.look, catalogue.product, kinds)


def in_turns(lists: Sequence[list[Item]], k: int) -> list[Item]:
    """The first of each list, then the second of each, and so on. Scores are lowered where that keeps them in order."""
    items = list({item.article_id: item for turn in zip_longest(*lists) for item in turn if item}.values())[:k]
    for item, score in zip(items, np.minimum.accumulate([item.score for item in items]).tolist(), strict=True):
        item.score = score
    return items
