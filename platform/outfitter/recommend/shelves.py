"""Lists that are the same for everyone: best sellers, trending and new arrivals."""

import time
from collections.abc import Callable
from contextlib import closing
from datetime import date
from typing import NamedTuple, Protocol, cast

import numpy as np

from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.recommend import reasons
from outfitter.shop import day_number
from outfitter.stores.journal.opening import open_events
from outfitter_models.arrays import Array
from outfitter_models.data.catalogue import UNDATED
from outfitter_models.market.sales import DAYS_SEEN, PEOPLE_2D, PEOPLE_28D
from outfitter_models.market.tallies import NEVER

TRENDS_KEPT_S = 20
# As if every article usually had so many more people, so that three in place of one is no trend.
TREND_PRIOR = 5


class Shelf(NamedTuple):
    """`scores` has one for each article, on a log scale, so that boosts mean what they do elsewhere."""

    source: str
    scores: Array
    reason: Callable[[int], str]
    degraded: list[str]


class ActivityService(Protocol):
    def people(self, day: int) -> dict[str, int]: ...


class Activity:
    """What the journal says of the days that a release has not seen."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def people(self, day: int) -> dict[str, int]:
        with closing(open_events(self.home)) as events:
            return events.people(day)


def _daily(stock: Callable[[LiveCatalogue], Shelf]) -> Callable[[LiveCatalogue], Shelf]:
    """Worked out once a day for each view."""

    def kept(live: LiveCatalogue) -> Shelf:
        if (found := live.view.shelves.get(stock)) is None or found[0] != date.today():
            found = live.view.shelves[stock] = date.today(), stock(live)
        return cast(Shelf, found[1])

    return kept


@_daily
def best_sellers(live: LiveCatalogue) -> Shelf:
    return Shelf("best-seller", _by_sales(live.view), lambda row: reasons.in_general(live, row), [])


@_daily
def new_arrivals(live: LiveCatalogue) -> Shelf:
    """By launch date; without one, by when an article was added, or else first viewed or sold."""
    view, market = live.view, live.view.market
    seen, launched = np.expm1(market.features[:, DAYS_SEEN]), view.catalogue.launched
    age = np.where(seen > 0, seen, NEVER)
    age[live.release.articles.height :] = 0
    age = np.where(launched == UNDATED, age, np.maximum(market.now - launched, 0))
    scores = np.where(launched > max(market.now, day_number(date.today())), -np.inf, -np.log1p(age))
    return Shelf(
        "new-arrival",
        scores + 1e-4 * _by_sales(view),
        lambda row: "new in" if age[row] <= 28 else reasons.in_general(live, row),
        [],
    )


class Trends:
    """Asks for the live counts at most once every TRENDS_KEPT_S."""

    def __init__(self, activity: ActivityService) -> None:
        self.activity = activity
        self.kept: tuple[ReleaseView, float, Shelf] | None = None

    def shelf(self, live: LiveCatalogue) -> Shelf:
        if (kept := self.kept) is None or kept[0] is not live.view or time.monotonic() > kept[1]:
            kept = self.kept = live.view, time.monotonic() + TRENDS_KEPT_S, self._counted(live)
        return kept[2]

    def _counted(self, live: LiveCatalogue) -> Shelf:
        """The score is how far the people of the last days exceed the article's usual share of them."""
        view = live.view
        try:
            counts, degraded = self.activity.people(view.market.now), []
        except UnavailableError:
            counts, degraded = {}, ["writer"]
        rows = np.array(view.find(list(counts)), np.int64)
        lately, usually = _people(view, PEOPLE_2D), _people(view, PEOPLE_28D)
        # Someone who tried two sizes is counted under both, so the larger count stands.
        np.maximum.at(live_people := np.zeros(len(lately)), rows[rows >= 0], np.array(list(counts.values()))[rows >= 0])
        lately = lately + live_people
        expected = usually * (lately.sum() - live_people.max(initial=0)) / max(usually.sum(), 1)
        excess = (lately - expected) / np.sqrt(expected + TREND_PRIOR)

        def reason(row: int) -> str:
            return "drawing more people than usual" if excess[row] > 0 else reasons.in_general(live, row)

        return Shelf("trending", np.arcsinh(excess) + 1e-4 * _by_sales(view), reason, degraded)


def _people(view: ReleaseView, feature: int) -> Array:
    """Zero for arrivals, whose features are borrowed."""
    built = view.release.articles.height
    return np.pad(np.expm1(view.market.features[:built, feature], dtype=np.float64), (0, view.catalogue.size - built))


def _by_sales(view: ReleaseView) -> Array:
    """Articles that are only expected to sell come after those that do."""
    order = view.market.by_sales
    order = order[np.argsort(_people(view, PEOPLE_28D)[order] == 0, kind="stable")]
    scores = np.empty(len(order))
    scores[order] = -np.log1p(np.arange(len(order)))
    return scores
