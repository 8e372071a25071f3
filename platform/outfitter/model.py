"""What fitting produces, and the state of the shop that it is applied to."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel
from scipy import sparse

from outfitter.settings import Settings
from outfitter.vocabulary import Vocabulary
from outfitter_models.arrays import Array
from outfitter_models.catalogue import Catalogue
from outfitter_models.complements import Complements
from outfitter_models.content import ContentSpace
from outfitter_models.market import Market
from outfitter_models.personal import Personal
from outfitter_models.ranker import Ranker

if TYPE_CHECKING:
    from outfitter_models.networks import Stylist


class OwnFeature(BaseModel):
    """A feature from one of the shop's own Feast views. `name` is `view:feature`, and `key` the entity's join key."""

    name: str
    key: str
    dtype: str


class Summary(BaseModel):
    """How fitting went. `validation` is MAP@12 by contender; `craft` is the generator's held-out recall and spread."""

    horizon: int
    personal_model: str
    validation: dict[str, float]
    features: list[str]
    own_features: list[OwnFeature]
    pairs: int
    craft: dict[str, float]
    collapsed: bool

    @cached_property
    def own_customer_features(self) -> list[str]:
        return [feature.name for feature in self.own_features if feature.key == "customer_id"]


class Moment(NamedTuple):
    """The catalogue and what is known of its sales and pairings on one morning."""

    catalogue: Catalogue
    market: Market
    pairings: sparse.csr_array


@dataclass(frozen=True)
class Model:
    """Holds no article or customer, so it can be applied to any later moment. `networks` is empty without pairs."""

    settings: Settings
    vocabulary: Vocabulary
    summary: Summary
    space: ContentSpace
    ranker: Ranker
    blend: Ranker
    rated: Array
    networks: dict[str, Array]

    @cached_property
    def stylist(self) -> "Stylist | None":
        # PyTorch is imported only by those who ask for complements.
        from outfitter_models.networks import Stylist

        return Stylist.from_arrays(self.networks, self.settings.craft.published) if self.networks else None

    def personal(self, moment: Moment) -> Personal:
        return Personal(moment.catalogue, moment.market, self.ranker)

    def complements(self, moment: Moment) -> Complements | None:
        if self.stylist is None:
            return None
        return Complements(moment.catalogue, moment.market, self.stylist, moment.pairings, self.blend, self.rated)
