"""What fitting produces, and the state of the shop that it is applied to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel
from scipy import sparse

from outfitter.releases.vocabulary import Vocabulary
from outfitter.settings import Settings
from outfitter_models.arrays import Array
from outfitter_models.complements.model import Complements
from outfitter_models.content.space import ContentSpace
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.themes import Themes
from outfitter_models.market.state import Market
from outfitter_models.personal.model import Personal
from outfitter_models.personal.signals import feature_names
from outfitter_models.personal.sources import quotas_of
from outfitter_models.ranking.ranker import Ranker
from outfitter_models.sequence.model import Learned
from outfitter_models.sequence.model import Sequence as SequenceModel

if TYPE_CHECKING:
    from outfitter_models.craft.networks import Networks


class OwnFeature(BaseModel):
    """A feature from one of the shop's own Feast views. `name` is `view:feature`, and `key` the entity's join key."""

    name: str
    key: str
    dtype: str


def ranker_features(vocabulary: Vocabulary, own: Sequence[OwnFeature]) -> list[str]:
    """Every feature that is computed for the personal ranker, whether or not it reads them all."""
    of_articles, of_customers = ([one.name for one in own if one.key == key] for key in ("article_id", "customer_id"))
    return feature_names(
        list(vocabulary.levels), of_articles, [trait.name for trait in vocabulary.traits], of_customers
    )


class Inputs(BaseModel):
    """What a model was trained with, by name and in its own order. `sources` are those of personal candidates."""

    slots: tuple[str, ...]
    sources: tuple[str, ...]
    ranker_features: tuple[str, ...]
    blend_features: tuple[str, ...]


class Summary(BaseModel):
    """How fitting went. `validation` is MAP@12 by model; `craft` is the generator's held-out recall and spread."""

    horizon: int
    personal_model: str
    validation: dict[str, float]
    features: list[str]
    own_features: list[OwnFeature]
    pairs: int
    craft: dict[str, float]
    collapsed: bool
    sequence: Literal["used", "left out", "not trained"] = "not trained"

    @cached_property
    def own_customer_features(self) -> list[str]:
        return [feature.name for feature in self.own_features if feature.key == "customer_id"]


class ShopState(NamedTuple):
    """The catalogue and what is known of its sales and pairings on one morning."""

    catalogue: Catalogue
    market: Market
    pairings: sparse.csr_array
    themes: Themes | None = None  # Format 1 has none.

    @property
    def known_themes(self) -> Themes:
        return self.themes or Themes.unknown(self.catalogue.size)


class NamedSequence(NamedTuple):
    """The sequence model, and the id of the article that each of its rows was learned for."""

    learned: Learned
    article_ids: Array


@dataclass(frozen=True)
class Model:
    """Holds no customer, and applies to any later state of the shop. `networks` is empty without pairs."""

    settings: Settings
    vocabulary: Vocabulary
    summary: Summary
    inputs: Inputs
    space: ContentSpace
    ranker: Ranker
    blend: Ranker
    rated: Array
    networks: dict[str, Array]
    sequence: NamedSequence | None = None

    @cached_property
    def craft(self) -> "Networks | None":
        # PyTorch is imported only by those who ask for complements.
        from outfitter_models.craft.networks import Networks

        published = self.settings.craft.published
        return Networks.from_arrays(self.networks, published, self.inputs.slots) if self.networks else None

    @cached_property
    def quotas(self) -> Array:
        return quotas_of(self.inputs.sources)

    def sequence_for(self, article_ids: pl.Series, catalogue: Catalogue) -> SequenceModel | None:
        """Articles that it has not met go by their looks."""
        if self.sequence is None:
            return None
        learned, met = self.sequence.learned, {name: row for row, name in enumerate(self.sequence.article_ids.tolist())}
        own = np.pad(learned.own, ((0, 1), (0, 0)))[[met.get(name, -1) for name in article_ids]]
        return learned._replace(own=own).applied(catalogue.look)

    def personal(self, state: ShopState) -> Personal:
        return Personal(state.catalogue, state.market, self.ranker, self.quotas)

    def complements(self, state: ShopState) -> Complements | None:
        if self.craft is None:
            return None
        themes = state.known_themes
        return Complements(state.catalogue, state.market, themes, self.craft, state.pairings, self.blend, self.rated)
