"""This repository's features. Add your own here or in another file beside it; Outfitter never rewrites them."""

from feast import FeatureService

from outfitter_features.definitions import *  # noqa: F403 (Feast registers what it finds in this module)
from outfitter_features.definitions import OUTFITTER_VIEWS

# The next build trains the ranker on the features that this lists.
ranker = FeatureService(name="ranker", features=[*OUTFITTER_VIEWS])
