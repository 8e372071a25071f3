"""From a shop and its embeddings to fitted models. Builds and evaluation folds both fit through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from outfitter.arrays_of import basket_pairs, baskets_of, catalogue_of, customers_of, outfit_pairs
from outfitter.embeddings import Embeddings
from outfitter.model import Model, Moment, Summary
from outfitter.progress import step
from outfitter.shop import Shop
from outfitter.vocabulary import Vocabulary
from outfitter.workers import Workers
from outfitter_models import complement_training, personal_training
from outfitter_models.arrays import Array, Neighbours
from outfitter_models.catalogue import LINKS, UNDATED, Catalogue
from outfitter_models.complements import Complements, craft_links, pairings_of, prior_blend
from outfitter_models.content import ContentSpace
from outfitter_models.craft import MIN_PAIRS, Recipe, Trained, fit_stylists
from outfitter_models.history import Customers
from outfitter_models.market import SALES_FEATURES, Market, survey
from outfitter_models.networks import STYLE_WIDTH, Stylist
from outfitter_models.pairs import Garments, Pairs
from outfitter_models.personal import Personal
from outfitter_models.ranker import Examples, Ranker
from outfitter_models.signals import feature_names

CRAFT_LINK_DAYS = 60
UNRATED = np.zeros(STYLE_WIDTH, np.float32)


@dataclass(frozen=True)
class Evidence:
    """A shop as arrays. Its methods look back from a given morning, and see nothing from that day on."""

    shop: Shop
    embeddings: Embeddings
    vocabulary: Vocabulary
    space: ContentSpace

    @classmethod
    def of(cls, shop: Shop, embeddings: Embeddings) -> "Evidence":
        vocabulary = Vocabulary.of(shop)
        space = ContentSpace.fit(
            embeddings.pictures, embeddings.texts, vocabulary.attributes(shop.articles), shop.settings.craft.published
        )
        return cls(shop, embeddings, vocabulary, space)

    def later(self, shop: Shop, embeddings: Embeddings) -> "Evidence":
        """Another state of the shop in the same terms, so that a model fitted on this one applies to it."""
        later = replace(self, shop=shop, embeddings=embeddings)
        if shop.articles is self.shop.articles:
            vars(later).update(catalogue=self.catalogue, look_alikes=self.look_alikes)
        return later

    @cached_property
    def catalogue(self) -> Catalogue:
        embeddings = self.embeddings
        return catalogue_of(self.shop.articles, embeddings.pictures, embeddings.texts, self.vocabulary, self.space)

    @cached_property
    def everyone(self) -> Customers:
        return customers_of(self.shop, self.vocabulary)

    @cached_property
    def look_alikes(self) -> Neighbours:
        return self.catalogue.look_alikes()

    @cached_property
    def garments(self) -> Garments:
        worn = self.embeddings.worn
        return Garments.of(self.catalogue, self.space.pictures_alone(worn.pictures), worn.slot, worn.photo)

    @cached_property
    def pairs(self) -> Pairs:
        photos = self.embeddings.worn.photo
        worn = Pairs.within(
            photos, self.catalogue.size + np.arange(len(photos)), np.full(len(photos), UNDATED), self.garments
        )
        return Pairs.joined(
            [outfit_pairs(self.shop, self.garments), basket_pairs(baskets_of(self.shop.sales), self.garments), worn]
        )

    def market(self, now: int, stylist: Stylist | None) -> Market:
        def complements(selling: Array, days_unsold: Array) -> Neighbours:
            if stylist is None:
                return Neighbours.none(self.catalogue.size, LINKS)
            return craft_links(stylist, self.catalogue, np.flatnonzero(days_unsold <= CRAFT_LINK_DAYS), selling)

        return survey(self.everyone, self.catalogue, now, self.look_alikes, complements)

    def moment(self, now: int, stylist: Stylist | None) -> Moment:
        pairings = pairings_of(self.pairs.before(now), self.catalogue.size)
        return Moment(self.catalogue, self.market(now, stylist), pairings)


def fit(
    evidence: Evidence, horizon: int, workers: Workers, seen: Callable[[Market, Array], None] = lambda *_: None
) -> Model:
    """`seen` is given the market and the customers that the ranker learned from at each training cut-off."""
    shop, settings = evidence.shop, evidence.shop.settings
    seed, pairs = settings.seed, evidence.pairs
    cutoffs = personal_training.plan_cutoffs(
        evidence.everyone.histories, shop.customers.height, shop.days, horizon, seed
    )

    # The rankers must meet CRAFT's output on pairs that it never saw, so an early stylist is trained without them.
    hidden, lesson = complement_training.set_aside(pairs, evidence.garments, evidence.catalogue.size, seed)
    shown = pairs.where(~hidden)
    early_from = cutoffs[len(cutoffs) // 2].days.start if cutoffs else shop.now
    early, final = _stylists(evidence, [shown.before(early_from), pairs.before(shop.now)], workers)
    early_stylist = _stylist(early, evidence)
    baskets = (pairs.day != UNDATED).any()

    def complements(market: Market) -> Complements:
        assert early_stylist is not None
        pairings = pairings_of(shown.before(market.now), evidence.catalogue.size)
        return Complements(evidence.catalogue, market, early_stylist, pairings, prior_blend(), UNRATED)

    examples: list[Examples] = []
    lessons: list[Examples] = []
    with step(f"Gathering examples at {len(cutoffs)} past cut-offs"):
        for cutoff in cutoffs:
            stylist = early_stylist if cutoff.days.start >= early_from or not baskets else None
            market = evidence.market(cutoff.days.start, stylist)
            seen(market, cutoff.buyers)
            personal = Personal(evidence.catalogue, market, Ranker.linear(np.zeros(0)))
            examples.append(personal_training.examples_at(cutoff, evidence.everyone, personal, seed))
            if stylist is not None and baskets:
                bought = pairs.where((pairs.day >= cutoff.days.start) & (pairs.day < cutoff.days.stop))
                limit = complement_training.LESSONS // (len(cutoffs) // 2 + 1)
                lessons += complement_training.lessons_from(complements(market), bought, limit, seed)
        if early_stylist is not None and lesson.any():
            model = complements(evidence.market(shop.now, None))
            lessons += complement_training.lessons_from(model, pairs.where(lesson), complement_training.LESSONS, seed)

    with step("Training the rankers"):
        names = feature_names(
            list(evidence.vocabulary.levels), SALES_FEATURES, [t.name for t in evidence.vocabulary.traits]
        )
        verdict = personal_training.choose_ranker(cutoffs, examples, names, seed)
        blend = complement_training.fit_blend(lessons, seed)
    summary = Summary(
        horizon=horizon,
        personal_model=verdict.name,
        validation=verdict.validation,
        features=names,
        pairs=pairs.size // 2,
        craft={"recall": final.recall, "spread": final.spread} if final else {},
        collapsed=bool(final and final.collapsed),
    )
    networks = final.arrays if final else {}
    model = Model(settings, evidence.vocabulary, summary, evidence.space, verdict.ranker, blend, UNRATED, networks)
    if model.stylist and shop.ratings.height:
        ratings = (shop.ratings[name].to_numpy() for name in ("article", "complement", "rating"))
        return replace(model, rated=complement_training.fit_rating_head(model.stylist, evidence.catalogue, *ratings))
    return model


def _stylists(evidence: Evidence, pair_sets: list[Pairs], workers: Workers) -> list[Trained | None]:
    if pair_sets[-1].size < MIN_PAIRS or not evidence.garments.content.any():
        return [None] * len(pair_sets)
    settings = evidence.shop.settings
    with step(f"Training CRAFT on {pair_sets[-1].size // 2:,} pairs"):
        recipe = Recipe(settings.craft.published, settings.craft.steps, settings.seed)
        return workers.run(partial(fit_stylists, evidence.garments, pair_sets, recipe))


def _stylist(trained: Trained | None, evidence: Evidence) -> Stylist | None:
    return Stylist.from_arrays(trained.arrays, evidence.shop.settings.craft.published) if trained else None
