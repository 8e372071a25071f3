"""A shop's training data, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outfitter.encoding.embeddings import Embeddings
from outfitter.labelling.themes import themes_of
from outfitter.releases.conversion import basket_pairs, baskets_of, catalogue_of, customers_of, outfit_pairs
from outfitter.releases.model import Model, ShopState, ranker_features
from outfitter.releases.vocabulary import Vocabulary
from outfitter.shop import Shop
from outfitter.stores.feast.own_features import OwnFeatures
from outfitter_models.arrays import Array, Neighbours, spans
from outfitter_models.complements.harmony import Harmony
from outfitter_models.complements.model import pairings_of
from outfitter_models.content.space import ContentSpace
from outfitter_models.craft.links import craft_links
from outfitter_models.craft.networks import Networks
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.data.catalogue import LINKS, UNDATED, Catalogue
from outfitter_models.data.history import Customers, Histories
from outfitter_models.data.themes import Themes
from outfitter_models.market.state import Market, market_on
from outfitter_models.personal.sources import LINK_FINDERS
from outfitter_models.sequence.model import Sequence

CRAFT_LINK_DAYS = 60


@dataclass(frozen=True)
class TrainingData:
    """The methods that take a day look back from its morning, and see nothing from that day on."""

    shop: Shop
    embeddings: Embeddings
    own: OwnFeatures
    vocabulary: Vocabulary
    space: ContentSpace

    @classmethod
    def of(
        cls, shop: Shop, embeddings: Embeddings, own: OwnFeatures | None = None, model: Model | None = None
    ) -> "TrainingData":
        """With `model`, in the terms that it was fitted in."""
        if model:
            return cls(shop, embeddings, own or OwnFeatures(), model.vocabulary, model.space)
        vocabulary = Vocabulary.of(shop)
        attributes = vocabulary.attributes(shop.articles)
        space = ContentSpace.fit(embeddings.pictures, embeddings.texts, attributes, shop.settings.craft.published)
        return cls(shop, embeddings, own or OwnFeatures(), vocabulary, space)

    def later(self, shop: Shop, embeddings: Embeddings) -> "TrainingData":
        """Another state of the shop in the same terms, so that a model fitted on this one applies to it."""
        later = replace(self, shop=shop, embeddings=embeddings)
        if shop.articles is self.shop.articles:
            vars(later).update(catalogue=self.catalogue, look_alikes=self.look_alikes, themes=self.themes)
        return later

    @cached_property
    def catalogue(self) -> Catalogue:
        embeddings = self.embeddings
        return catalogue_of(self.shop.articles, embeddings.pictures, embeddings.texts, self.vocabulary, self.space)

    @cached_property
    def themes(self) -> Themes:
        return themes_of(self.shop.articles).shared_with(self.look_alikes)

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
        garments, photos = self.garments, self.embeddings.worn.photo
        worn = Pairs.within(
            photos, self.catalogue.size + np.arange(len(photos)), np.full(len(photos), UNDATED), garments
        )
        bought = basket_pairs(baskets_of(self.shop.sales), garments)
        clashes = np.zeros(bought.size, bool)
        for span in spans(bought.size, 100_000):
            clashes[span] = Harmony(self.themes, bought.source[span], bought.target[span, None]).clashes[:, 0]
        bought = bought.as_outfits(garments.slot, garments.audience, clashes)
        return Pairs.joined([outfit_pairs(self.shop, garments), bought, worn])

    @property
    def feature_names(self) -> list[str]:
        return ranker_features(self.vocabulary, self.own.features)

    def customers(self, day: int, rows: Array) -> Customers:
        return self.as_on(day, rows, self.everyone.histories.before(day, rows))

    def visits(self, day: int, moments: Array) -> Customers:
        """Whoever took each of these steps, which are on or after `day`, with their history up to it."""
        histories = self.everyone.histories
        return self.as_on(day, histories.owners_of(moments), histories.up_to(moments))

    def as_on(self, day: int, rows: Array, histories: Histories) -> Customers:
        """These histories, with what else was known of their customers. Rows past the last are guests."""
        ids, everyone = self.shop.customers["customer_id"], self.everyone
        known, places = np.unique(np.minimum(rows, len(ids)), return_inverse=True)
        known = known[known < len(ids)]
        traits = np.hstack([everyone.traits[known], self.own.at(ids.gather(known), day)])
        return Customers(
            histories, np.pad(traits, ((0, 1), (0, 0)))[places], np.pad(everyone.segment[known], (0, 1))[places]
        )

    def market(self, day: int, networks: Networks | None, sequence: Sequence | None = None) -> Market:
        def complements(selling: Array, days_unsold: Array) -> Neighbours:
            if networks is None:
                return Neighbours.none(self.catalogue.size, LINKS)
            return craft_links(networks, self.catalogue, np.flatnonzero(days_unsold <= CRAFT_LINK_DAYS), selling)

        finders = LINK_FINDERS.values()
        market = market_on(self.everyone, self.catalogue, day, self.look_alikes, complements, finders, sequence)
        return market._replace(
            features=np.hstack([market.features, self.own.at(self.shop.articles["article_id"], day)])
        )

    def market_under(self, day: int, model: Model) -> Market:
        return self.market(day, model.craft, model.sequence_for(self.shop.articles["article_id"], self.catalogue))

    def state(self, day: int, model: Model) -> ShopState:
        pairings = pairings_of(self.pairs.before(day), self.catalogue.size)
        return ShopState(self.catalogue, self.market_under(day, model), pairings, self.themes)
