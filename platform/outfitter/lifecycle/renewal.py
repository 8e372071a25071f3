"""Daily builds: when the live model will still do, so that only the sales and the catalogue move on."""

import json
from importlib.metadata import version

from outfitter.encoding.cache import digest
from outfitter.home import Home
from outfitter.lifecycle import notes
from outfitter.releases.release import Manifest, Release, Training
from outfitter.shop import Shop, day_of
from outfitter.stores.feast.own_features import OwnFeatures

WATCHED_COUNTS = ("articles", "with a picture", "with a slot", "purchases", "outfits", "photos")
MAY_DRIFT = 0.1


def training_on(shop: Shop, own: OwnFeatures, horizon: int) -> Training:
    terms = [
        *(version("outfitter"), horizon, shop.settings.model_dump(), shop.ratings.height),
        *(shop.articles.columns, shop.customers.columns, [feature.model_dump() for feature in own.features]),
        *own.unlisted,
    ]
    return Training(now=day_of(shop.now), terms=digest(json.dumps(terms).encode()), counts=notes.counts(shop))


def still_good(home: Home, due: Training) -> Release | None:
    """The live release, if its model is less than a horizon old and would have learned much the same today.

    A build that brings no new day was run because something else changed, so it trains afresh.
    """
    if not (newest := home.release_names()[-1:]) or newest != home.promotions()[-1:]:
        return None
    live = Manifest.read(home.releases / newest[0])
    if not (last := live.training) or last.terms != due.terms or live.summary.personal_model != "ranker":
        return None
    recent = live.now < due.now and (due.now - last.now).days < live.summary.horizon
    alike = all(abs(due.counts[what] - last.counts[what]) <= MAY_DRIFT * last.counts[what] for what in WATCHED_COUNTS)
    return Release.load(home, live.name) if recent and alike else None
