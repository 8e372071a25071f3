"""Saying truthfully, in a few words, why an article is in a list."""

from functools import lru_cache

import numpy as np

from outfitter.catalogue.live import LiveCatalogue
from outfitter.shop import day_of
from outfitter_models.arrays import Array
from outfitter_models.complements.harmony import Harmony
from outfitter_models.complements.sources import COMPLEMENT_SOURCES
from outfitter_models.data.catalogue import IN_OUTFITS
from outfitter_models.data.history import PURCHASE
from outfitter_models.market.sales import LAST_WEEK
from outfitter_models.personal.sources import SOURCE_NAMES, SOURCES

VERBS = ("bought", "returned", "viewed", "added to the cart")
FOR_CUSTOMER = {source.name: source.reason for source in SOURCES}
BY_PRECEDENCE = sorted(COMPLEMENT_SOURCES, key=lambda source: -source.precedence)


@lru_cache(maxsize=4096)
def named(bits: int, names: tuple[str, ...] = SOURCE_NAMES) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(names) if bits >> bit & 1)


@lru_cache(maxsize=4096)
def done_on(kind: int, day: int) -> str:
    when = day_of(day)
    return f"{VERBS[kind]} on {when.day} {when:%B}"


def for_customer(live: LiveCatalogue, article: int, sources: tuple[str, ...], cause: int, history: Array) -> str:
    """`cause` is the history entry behind the first of `sources`."""
    if not sources:
        return "in the list that was given"
    if (reason := FOR_CUSTOMER[sources[0]]) is None:
        return in_general(live, article)
    if cause >= 0:
        entry = history[cause]
        return reason.format(article=live.labels[entry["article"]], done=done_on(int(entry["kind"]), int(entry["day"])))
    traits = live.release.model.vocabulary.traits
    return reason.format(trait=traits[0].name.replace("_", " ") if traits else "habits")


def for_article(live: LiveCatalogue, article: int, sources: tuple[str, ...], label: str) -> str:
    reason = next((source.reason for source in BY_PRECEDENCE if source.name in sources), None)
    return reason.format(article=label) if reason else in_general(live, article)


def for_outfit(live: LiveCatalogue, article: int, piece: int, history: Array) -> tuple[list[str], str]:
    """The sources of a piece in a look around `article`, and its reason."""
    if len(bought := history[(history["article"] == piece) & (history["kind"] == PURCHASE)]):
        return ["outfit", "owned"], f"already owned: {done_on(PURCHASE, int(bought['day'][-1]))}"
    if Harmony(live.view.themes, np.array([article]), np.array([piece])).is_set.item():
        return ["outfit", "set"], for_article(live, piece, ("set",), live.labels[article])
    learned = live.release.model.networks and IN_OUTFITS[live.view.catalogue.slot[article]]
    return ["outfit"], for_article(live, piece, ("craft" if learned else "related",), live.labels[article])


def label_of(live: LiveCatalogue, articles: Array) -> str:
    """Such as "skirt, blouse and boots"."""
    *others, last = dict.fromkeys(live.labels[article] for article in articles)
    return f"{', '.join(others)} and {last}" if others else last


def in_general(live: LiveCatalogue, article: int) -> str:
    market = live.view.market
    if article >= live.release.articles.height or live.view.catalogue.launched[article] >= market.now - 7:
        return "new in"
    return "selling this week" if market.features[article, LAST_WEEK] > 0 else "from the catalogue"
