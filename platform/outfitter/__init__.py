"""Outfitter: what a customer will buy next, and what goes with a garment."""

import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outfitter.recommend.recommender import Recommender
    from outfitter.stores.feast.feature_repo import feature_store

__all__ = ["Recommender", "feature_store"]

# Opening a Feast repository warns about one of its stores that Outfitter does not use.
warnings.filterwarnings("ignore", 'Field name "vector_enabled"', UserWarning)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `outfitter --help` loads no numerical library.
    if name == "Recommender":
        from outfitter.recommend.recommender import Recommender

        return Recommender
    if name == "feature_store":
        from outfitter.stores.feast.feature_repo import feature_store

        return feature_store
    raise AttributeError(name)
