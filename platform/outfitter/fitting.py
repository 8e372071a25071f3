"""From a shop's evidence to fitted models. Builds and evaluation folds both fit through here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from outfitter.evidence import Evidence
from outfitter.model import Model, Summary
from outfitter.progress import step
from outfitter.workers import Workers
from outfitter_models import complement_training, personal_training
from outfitter_models.arrays import Array
from outfitter_models.catalogue import UNDATED
from outfitter_models.complements import Complements, Rack, pairings_of, prior_blend
from outfitter_models.craft import MIN_PAIRS, Recipe, Trained, fit_stylists
from outfitter_models.market import Market
from outfitter_models.networks import STYLE_WIDTH, Stylist
from outfitter_models.pairs import Pairs
from outfitter_models.personal import Personal
from outfitter_models.ranker import Examples, Ranker

UNRATED = np.zeros(STYLE_WIDTH, np.float32)


class Fitted(NamedTuple):
    """`untaught` is the model as it was before it learned from the last horizon of sales, so those can test it."""

    model: Model
    untaught: Model


def fit(
    evidence: Evidence, horizon: int, workers: Workers, seen: Callable[[Market, Array], None] = lambda *_: None
) -> Fitted:
    """`seen` is given the market and the customers that the ranker learned from at each training cut-off."""
    shop, pairs, seed = evidence.shop, evidence.pairs, evidence.shop.settings.seed
    histories = evidence.everyone.histories
    cutoffs = personal_training.plan_cutoffs(histories, shop.customers.height, shop.days, horizon, seed)

    # The rankers must meet CRAFT's output on pairs that it never saw, so an early stylist is trained without some
    # outfits, and without the baskets of the later half of the cut-offs. Earlier cut-offs do without CRAFT.
    hidden, lesson = complement_training.set_aside(pairs, evidence.garments, evidence.catalogue.size, seed)
    shown, has_baskets = pairs.where(~hidden), (pairs.day != UNDATED).any()
    later_half = cutoffs[: len(cutoffs) // 2 + 1]
    early_pairs = shown.before(later_half[-1].days.start if cutoffs else shop.now)
    early, final = _train_craft(evidence, [early_pairs, pairs.before(shop.now)], workers)
    early_stylist, racks = _stylist(early, evidence), dict[tuple[int, int], Rack]()

    def lessons_at(market: Market, unseen: Pairs, limit: int) -> list[Examples]:
        if early_stylist is None or not unseen.size:
            return []
        pairings = pairings_of(shown.before(market.now), evidence.catalogue.size)
        model = Complements(evidence.catalogue, market, early_stylist, pairings, prior_blend(), UNRATED, racks)
        return complement_training.lessons_from(model, unseen, limit, seed)

    with step(f"Gathering examples at {len(cutoffs)} past cut-offs"):
        examples, lessons = list[Examples](), list[Examples]()
        for number, cutoff in enumerate(cutoffs):
            day, is_later = cutoff.days.start, number < len(later_half)
            market = evidence.market(day, early_stylist if is_later or not has_baskets else None)
            seen(market, cutoff.buyers)
            personal = Personal(evidence.catalogue, market, Ranker.linear(np.zeros(0)))
            buyers = evidence.customers(day, cutoff.buyers)
            examples.append(personal_training.examples_at(cutoff, buyers, histories, personal, seed))
            if is_later:
                lessons += lessons_at(market, pairs.during(cutoff.days), complement_training.LESSONS // len(later_half))
        if lesson.any():
            lessons += lessons_at(evidence.market(shop.now, None), pairs.where(lesson), complement_training.LESSONS)

    with step("Training the rankers"):
        verdict = personal_training.choose_ranker(cutoffs, examples, evidence.feature_names, seed)
        blend = complement_training.fit_blend(lessons, seed)

    summary = Summary(
        horizon=horizon,
        personal_model=verdict.name,
        validation=verdict.validation,
        features=evidence.feature_names,
        own_features=evidence.own.features,
        pairs=pairs.size // 2,
        craft={"recall": final.recall, "spread": final.spread} if final else {},
        collapsed=bool(final and final.collapsed),
    )
    networks, rated = final.arrays if final else {}, _rating_head(_stylist(final, evidence), evidence)
    model = Model(shop.settings, evidence.vocabulary, summary, evidence.space, verdict.ranker, blend, rated, networks)
    return Fitted(model, replace(model, ranker=verdict.validated, networks=early.arrays if early else {}))


def _train_craft(evidence: Evidence, pair_sets: list[Pairs], workers: Workers) -> list[Trained | None]:
    if pair_sets[-1].size < MIN_PAIRS or not evidence.garments.content.any():
        return [None] * len(pair_sets)
    settings = evidence.shop.settings
    with step(f"Training CRAFT on {pair_sets[-1].size // 2:,} pairs"):
        recipe = Recipe(settings.craft.published, settings.craft.steps, settings.seed)
        return workers.run(partial(fit_stylists, evidence.garments, pair_sets, recipe))


def _stylist(trained: Trained | None, evidence: Evidence) -> Stylist | None:
    return Stylist.from_arrays(trained.arrays, evidence.shop.settings.craft.published) if trained else None


def _rating_head(stylist: Stylist | None, evidence: Evidence) -> Array:
    if stylist is None or evidence.shop.ratings.is_empty():
        return UNRATED
    columns = (evidence.shop.ratings[name].to_numpy() for name in ("article", "complement", "rating"))
    return complement_training.fit_rating_head(stylist, evidence.catalogue, *columns)
