"""From a shop's training data to fitted models. Builds and evaluation folds both fit through here."""

from bisect import bisect_right
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from outfitter.progress import step
from outfitter.releases.model import Inputs, Model, NamedSequence, Summary
from outfitter.runtime.workers import Workers
from outfitter.training.data import TrainingData
from outfitter_models.arrays import Array
from outfitter_models.complements import training as complement_training
from outfitter_models.complements.model import Complements, SlotCandidates, pairings_of, prior_blend
from outfitter_models.complements.signals import FEATURES as BLEND_FEATURES
from outfitter_models.craft.networks import STYLE_WIDTH, Networks
from outfitter_models.craft.pairs import Pairs
from outfitter_models.craft.training import MIN_PAIRS, Recipe, Trained, fit_networks
from outfitter_models.data.catalogue import UNDATED
from outfitter_models.data.slots import SLOTS
from outfitter_models.market.state import Market
from outfitter_models.personal import training as personal_training
from outfitter_models.personal.model import Personal
from outfitter_models.personal.signals import TRAIT_PREFIX
from outfitter_models.personal.sources import SOURCE_NAMES
from outfitter_models.ranking.ranker import Examples, Ranker
from outfitter_models.sequence.model import Learned
from outfitter_models.sequence.training import MIN_TARGETS, Steps, fit_stages
from outfitter_models.worker_group import WorkerGroup, in_turn

Job = Callable[[WorkerGroup], Any]
UNRATED = np.zeros(STYLE_WIDTH, np.float32)


class Fitted(NamedTuple):
    """`holdout_model` is the model before it was trained on the last horizon of sales, so those can test it."""

    model: Model
    holdout_model: Model


def fit(
    data: TrainingData,
    horizon: int,
    workers: Workers,
    seen: Callable[[Market, Array], None] = lambda *_: None,
) -> Fitted:
    """`seen` is given the market and the customers that the ranker learned from at each training cut-off."""
    shop, pairs, seed = data.shop, data.pairs, data.shop.settings.seed
    histories, names = data.everyone.histories, data.feature_names
    cutoffs = personal_training.plan_cutoffs(histories, shop.customers.height, shop.days, horizon, seed)

    # The rankers must meet CRAFT's output on pairs that it never saw, so early networks are trained without some
    # outfits, and without the baskets of the later half of the cut-offs. Earlier cut-offs do without CRAFT.
    hidden, held_out = complement_training.set_aside(pairs, data.garments, data.catalogue.size, seed)
    shown, has_baskets = pairs.where(~hidden), (pairs.day != UNDATED).any()
    later_half = cutoffs[: len(cutoffs) // 2 + 1]
    early_pairs = shown.before(later_half[-1].days.start if cutoffs else shop.now)
    mornings = personal_training.sequence_mornings(cutoffs, shop.now)
    early, final, stages = _train_networks(data, [early_pairs, pairs.before(shop.now)], mornings, workers)

    def stage_on(day: int) -> Learned | None:
        return stages[bisect_right(mornings, day) - 1] if day >= mornings[0] else None

    early_networks, slot_cache = _networks(early, data), dict[tuple[int, int], SlotCandidates]()

    def blend_examples_at(market: Market, unseen: Pairs, limit: int) -> list[Examples]:
        if early_networks is None or not unseen.size:
            return []
        pairings = pairings_of(shown.before(market.now), data.catalogue.size)
        model = Complements(
            data.catalogue, market, data.themes, early_networks, pairings, prior_blend(), UNRATED, slot_cache
        )
        return complement_training.examples_from(model, unseen, limit, seed)

    with step(f"Gathering examples at {len(cutoffs)} past cut-offs"):
        examples, blend_examples = list[Examples](), list[Examples]()
        for number, cutoff in enumerate(cutoffs):
            day, is_later = cutoff.days.start, number < len(later_half)
            sequence = stage.applied(data.catalogue.look) if (stage := stage_on(day)) else None
            market = data.market(day, early_networks if is_later or not has_baskets else None, sequence)
            seen(market, cutoff.buyers)
            personal = Personal(data.catalogue, market, Ranker.linear(np.zeros(0)))
            buyers, visits = data.customers(day, cutoff.buyers), data.visits(day, cutoff.moments)
            examples.append(personal_training.examples_at(cutoff, buyers, visits, histories, personal, seed))
            if is_later:
                blend_examples += blend_examples_at(
                    market, pairs.during(cutoff.days), complement_training.MAX_LISTS // len(later_half)
                )
        if held_out.any():
            blend_examples += blend_examples_at(
                data.market(shop.now, None), pairs.where(held_out), complement_training.MAX_LISTS
            )

    with step("Training the rankers"):
        choice = personal_training.choose_ranker(cutoffs, examples, names, seed, set(names) - set(data.own.unlisted))
        blend = complement_training.fit_blend(blend_examples, seed)

    read = tuple(names[column] for column in choice.ranker.columns)
    sources = tuple(name for name in SOURCE_NAMES if name != "sequence" or choice.reads_sequence)
    inputs = Inputs(slots=SLOTS, sources=sources, ranker_features=read, blend_features=BLEND_FEATURES)
    summary = Summary(
        horizon=horizon,
        personal_model=choice.name,
        validation=choice.validation,
        features=[name.removeprefix(TRAIT_PREFIX) for name in read],
        own_features=data.own.features,
        pairs=pairs.size // 2,
        craft={"recall": final.recall, "spread": final.spread} if final else {},
        collapsed=bool(final and final.collapsed),
        sequence="used" if choice.reads_sequence else "left out" if stages[-1] else "not trained",
    )
    networks, rated = final.arrays if final else {}, _rating_head(_networks(final, data), data)
    model = Model(shop.settings, data.vocabulary, summary, inputs, data.space, choice.ranker, blend, rated, networks)

    def sequence_on(day: int) -> NamedSequence | None:
        stage = stage_on(day) if choice.reads_sequence else None
        return stage and NamedSequence(stage, np.array(shop.articles["article_id"].to_list()))

    early_model = replace(model, ranker=choice.holdout_ranker, networks=early.arrays if early else {})
    return Fitted(
        replace(model, sequence=sequence_on(shop.now)), replace(early_model, sequence=sequence_on(shop.now - horizon))
    )


def _train_networks(
    data: TrainingData, pair_sets: list[Pairs], mornings: list[int], workers: Workers
) -> tuple[Trained | None, Trained | None, list[Learned | None]]:
    """CRAFT on each of two sets of pairs, and the sequence model's stages, as one job for the workers."""
    settings, steps, jobs, named = data.shop.settings, Steps.of(data.everyone.histories), list[Job](), list[str]()
    if with_craft := pair_sets[-1].size >= MIN_PAIRS and data.garments.content.any():
        recipe = Recipe(settings.craft.published, settings.craft.steps, settings.seed)
        jobs += [partial(fit_networks, data.garments, pairs, recipe) for pairs in pair_sets]
        named.append(f"CRAFT on {pair_sets[-1].size // 2:,} pairs")
    if with_sequence := (targets := len(steps.targets(-np.inf, mornings[-1]))) >= MIN_TARGETS:
        jobs.append(partial(fit_stages, steps, data.catalogue.look, mornings, settings.seed))
        named.append(f"the sequence model on {targets:,} steps")
    with step(f"Training {' and '.join(named)}") if jobs else nullcontext():
        done = workers.run(partial(in_turn, jobs)) if jobs else []
    early, final = done[:2] if with_craft else (None, None)
    return early, final, done[-1] if with_sequence else [None] * len(mornings)


def _networks(trained: Trained | None, data: TrainingData) -> Networks | None:
    return Networks.from_arrays(trained.arrays, data.shop.settings.craft.published) if trained else None


def _rating_head(networks: Networks | None, data: TrainingData) -> Array:
    if networks is None or data.shop.ratings.is_empty():
        return UNRATED
    columns = (data.shop.ratings[name].to_numpy() for name in ("article", "complement", "rating"))
    return complement_training.fit_rating_head(networks, data.catalogue, *columns)
