"""The features that a shop's own engineers add to the `ranker` feature service."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from feast import FeatureStore
from feast.errors import FeastError
from feast.types import Bool, Float32, Float64, Int32, Int64

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.model import OwnFeature
from outfitter.snapshots import midnight
from outfitter_features.definitions import OUTFITTER_VIEWS, TIMESTAMP
from outfitter_models.arrays import Array

SERVICE = "ranker"
NUMERIC = (Bool, Int32, Int64, Float32, Float64)


class OwnFeatures:
    """Reads them point-in-time from Feast's offline store. Without a store there are none."""

    def __init__(self, feast: FeatureStore | None = None) -> None:
        self.feast, self.features = feast, listed_in(feast) if feast else []

    def names(self, key: str) -> list[str]:
        return [feature.name for feature in self.features if feature.key == key]

    def at(self, ids: pl.Series, day: int) -> Array:
        """(ids, features) as they stood on the morning of `day`; zero where missing. `ids` is named for its key."""
        if not (names := self.names(ids.name)) or ids.is_empty():
            return np.zeros((len(ids), len(names)), np.float32)
        columns = [self.joined(ids, day, [name])[name.partition(":")[2]].astype("float32") for name in names]
        return np.asarray(np.nan_to_num(np.stack(columns, axis=1), posinf=0, neginf=0))

    def joined(self, ids: pl.Series, day: int, names: Sequence[str]) -> Any:
        """A pandas table with a row for each id, in order, of features from one view."""
        assert self.feast is not None
        asked = ids.to_frame().with_columns(pl.lit(midnight(day)).alias(TIMESTAMP)).to_pandas()
        try:
            found = self.feast.get_historical_features(asked, list(names)).to_df()
        except (FeastError, OSError, KeyError, ValueError, TypeError) as error:
            raise OutfitterError(f"Feast could not join {names[0]}: {error}") from error
        # The file store reorders rows, and drops those whose only values are from later.
        return asked.merge(found.drop(columns=TIMESTAMP).drop_duplicates(ids.name), how="left", on=ids.name)


def listed_in(feast: FeatureStore) -> list[OwnFeature]:
    services = {service.name: service for service in feast.list_feature_services()}
    if SERVICE not in services:
        raise OutfitterError(f"The feature repository has no feature service named {SERVICE}")
    ours, features = {view.name for view in OUTFITTER_VIEWS}, []
    views = {view.name: view for view in feast.list_feature_views()}
    for projection in services[SERVICE].feature_view_projections:
        if projection.name in ours:
            continue
        keys = views[projection.name].join_keys if projection.name in views else []
        if keys not in (["article_id"], ["customer_id"]):
            raise OutfitterError(f"{projection.name} must be a plain view of either the article or the customer entity")
        for field in projection.features:
            name = f"{projection.name}:{field.name}"
            if field.dtype not in NUMERIC:
                raise OutfitterError(
                    f"The ranker reads numbers, but {name} is {field.dtype}. Give each value a number."
                )
            features.append(OwnFeature(name=name, key=keys[0], dtype=str(field.dtype)))
    return features


def types_of(views: Sequence[Any]) -> dict[str, dict[str, str]]:
    return {view.name: {field.name: str(field.dtype) for field in view.features} for view in views}


def check_present(pinned: Sequence[OwnFeature], views: dict[str, dict[str, str]], release: str) -> None:
    """A view with no features listed leaves them for Feast to infer, and passes."""
    for feature in pinned:
        view, _, field = feature.name.partition(":")
        if (dtype := views.get(view, {}).get(field)) != feature.dtype and views.get(view) != {}:
            state = f"is now {dtype}, not {feature.dtype}" if dtype else "is missing from the feature repository"
            raise OutfitterError(f"Release {release} needs {feature.name}, which {state}")


def declared_in_files(home: Home) -> dict[str, dict[str, str]]:
    """What `feast apply` would register. The files are the user's code, so they run in a process of their own."""
    found = subprocess.run(
        [sys.executable, "-m", __name__], cwd=home.feature_repo, capture_output=True, text=True, check=False
    )
    if found.returncode:
        raise OutfitterError(f"{home.feature_repo} cannot be read: {found.stderr.strip().splitlines()[-1]}")
    return dict(json.loads(found.stdout.splitlines()[-1]))


if __name__ == "__main__":
    from feast.repo_operations import parse_repo

    print(json.dumps(types_of(parse_repo(Path.cwd()).feature_views)))
