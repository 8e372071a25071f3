"""The register of the ranker's features of a customer and a candidate.

`feature` gives a name its column. A function marked `fills_features` writes those columns of `rows`, which has a row
of zeros for each of `articles`.
"""

from collections.abc import Callable

from outfitter_models.arrays import Array, compiled
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.market.state import Market
from outfitter_models.personal.interests import Interests

Filler = Callable[[Array, Array, Interests, Catalogue, Market], None]
CUSTOMER_FEATURES: list[str] = []
FILLERS: list[Filler] = []


def feature(name: str) -> int:
    CUSTOMER_FEATURES.append(name)
    return len(CUSTOMER_FEATURES) - 1


def fills_features(function: Filler) -> Filler:
    FILLERS.append(compiled(function))
    return FILLERS[-1]
