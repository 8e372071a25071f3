"""This repository's features. Add your own here or in another file beside it; Outfitter never rewrites them."""

from feast import FeatureService

from outfitter_features.definitions import *  # noqa: F403 (Feast registers what it finds in this module)
from outfitter_features.definitions import OUTFITTER_VIEWS

# The next build trains the ranker on every numeric feature of the article and customer views added to this list.
ranker = FeatureService(name="ranker", features=[*OUTFITTER_VIEWS])
