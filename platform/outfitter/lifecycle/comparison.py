"""Whether a new model is worse than the live release, judged on sales that neither has seen."""

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.home import Home
from outfitter.recommend.profiles import stored_together
from outfitter.releases.model import Model
from outfitter.releases.release import Comparison
from outfitter.releases.signature import IncompatibleReleaseError
from outfitter.training.data import TrainingData
from outfitter_models.arrays import Array
from outfitter_models.data.history import Customers
from outfitter_models.personal.model import Personal
from outfitter_models.personal.training import BUYERS_PER_CUTOFF, K, buyers_during, purchases_during
from outfitter_models.ranking import metrics

# A bootstrap interval over fewer buyers is too narrow to trust.
MIN_BUYERS = 30
# The new model is tested without its newest examples, so it may trail by this share of the live score.
ALLOWANCE = 0.02


def against_live(home: Home, data: TrainingData, holdout_model: Model) -> Comparison | None:
    """The live release reads the histories that the home holds, so a damaged export counts against the new one only."""
    shop, histories = data.shop, data.everyone.histories
    if not home.promotions() or not shop.days:
        return None
    try:
        live = CatalogueCache(home).get().view
    except IncompatibleReleaseError:
        return None  # This build is what replaces it.
    days = range(max(live.market.now, shop.now - holdout_model.summary.horizon), shop.now)
    buyers = buyers_during(histories, days, shop.customers.height)
    buyers = np.sort(np.random.default_rng(0).permutation(buyers)[:BUYERS_PER_CUTOFF])
    if len(buyers) < MIN_BUYERS:
        return Comparison(verdict="inconclusive", live_release=live.release.name, buyers=len(buyers))
    truth = purchases_during(histories, days, buyers)

    def precision(personal: Personal, customers: Customers, rows: Array) -> Array:
        lists = personal.recommend(customers, K, np.ones(personal.catalogue.size, bool)).article
        return metrics.average_precision(truth.hits(np.append(rows, -1)[lists]), truth.counts(len(buyers)))[:, -1]

    row_of = {name: row for row, name in enumerate(shop.articles["article_id"])}
    known = stored_together(home, live, shop.customers["customer_id"].gather(buyers))
    known = known.before(days.start, np.arange(len(buyers)))
    theirs = precision(live.personal, known, np.array([row_of.get(name, -1) for name in live.ids]))
    market = data.market_under(days.start, holdout_model)
    personal = Personal(data.catalogue, market, holdout_model.ranker, holdout_model.quotas)
    own = precision(personal, data.customers(days.start, buyers), np.arange(len(row_of)))
    low, high = metrics.mean_interval(own - theirs, np.ones(len(buyers)), buyers)
    return Comparison(
        verdict="better" if low > 0 else "worse" if high < -ALLOWANCE * theirs.mean() else "inconclusive",
        live_release=live.release.name,
        buyers=len(buyers),
        own=own.mean(),
        live=theirs.mean(),
        interval=(low, high),
    )
