"""Rolling folds. Each is made from the shop as it stood on its first morning, so nothing later can reach it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from outfitter.encoding.embeddings import Embeddings
from outfitter.evaluation.plan import REPORT_STARTS, Plan
from outfitter.progress import log
from outfitter.releases.model import Model, ShopState
from outfitter.runtime.workers import InProcess
from outfitter.shop import Shop, day_number, day_of
from outfitter.stores.feast.own_features import OwnFeatures
from outfitter.training.data import TrainingData
from outfitter.training.fitting import fit
from outfitter_models.arrays import Array
from outfitter_models.data.history import PURCHASE


@dataclass(frozen=True)
class Fold:
    """`bought` and `rows` speak of the whole shop's articles; `rows` has one for each article known to `past`."""

    days: range
    past: TrainingData
    model: Model
    state: ShopState
    bought: pl.DataFrame
    rows: Array

    def in_shop(self, lists: Array) -> Array:
        return np.append(self.rows, -1)[lists]


def folds_of(shop: Shop, embeddings: Embeddings, plan: Plan, own: OwnFeatures | None = None) -> Iterator[Fold]:
    """Between refits the rankers are kept, as a shop might keep them, and only the sales move on."""
    periods = plan.periods(shop)
    if plan.split == "report":
        shop = replace(shop, sales=shop.sales.filter(pl.col("day") >= day_number(REPORT_STARTS)))
    refits = {int(group[0]) for group in np.array_split(np.arange(len(periods)), min(plan.fits, len(periods)))}
    data = model = None
    for number, days in enumerate(periods):
        log.info("Fold %d of %d, from %s", number + 1, len(periods), day_of(days.start))
        past = shop.before(days.start)
        rows = np.flatnonzero(shop.articles["article_id"].is_in(past.articles["article_id"].implode()))
        if number in refits or data is None or model is None:
            data = TrainingData.of(past, embeddings.of_rows(rows), own)
            model = fit(data, len(days), InProcess()).model
        else:
            data = data.later(past, embeddings.of_rows(rows))
        bought = shop.sales.filter(pl.col("day").is_between(days.start, days.stop, "left"), pl.col("kind") == PURCHASE)
        if plan.split == "report":
            validating = np.random.default_rng(shop.settings.seed).permutation(bought.height) % 2 == 0
            bought = bought.filter(validating == plan.validation)
        yield Fold(days, data, model, data.state(past.now, model), bought, rows)
