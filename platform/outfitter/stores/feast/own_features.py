"""The features that a shop's own engineers define in Feast: which of them the ranker reads, and their values."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from feast import FeatureService, FeatureStore, FeatureView, FileSource, OnDemandFeatureView, RepoConfig
from feast.types import from_feast_to_pyarrow_type

from outfitter.errors import OutfitterError
from outfitter.releases.model import OwnFeature
from outfitter.stores.feast.snapshots import midnight
from outfitter.stores.feast.view_sources import SCALARS, cause_of, is_plain, latest_rows, valid_from
from outfitter_features.definitions import OUTFITTER_VIEWS, TIMESTAMP, article_sales, customer_history, customer_recent
from outfitter_models.arrays import Array
from outfitter_models.market.sales import SALES_FEATURES

SERVICE = "ranker"
OURS = {view.name for view in OUTFITTER_VIEWS}
# Feast's views by name. They are of several classes.
Views = Mapping[str, Any]


class OwnFeatures:
    """Reads them point-in-time from Feast's offline stores. Without a store there are none.

    `unlisted` are the features of `article_sales` that the ranker's service leaves out.
    """

    def __init__(self, feast: FeatureStore | None = None) -> None:
        self.feast = feast
        self.views: Views = views_of(feast) if feast else {}
        services = feast.list_feature_services() if feast else []
        self.features = listed_in(services, self.views) if feast else []
        listed = _listed(services) if feast else None
        self.unlisted = [name for name in SALES_FEATURES if listed and f"{article_sales.name}:{name}" not in listed]

    def names(self, key: str) -> list[str]:
        return [feature.name for feature in self.features if feature.key == key]

    def at(self, ids: pl.Series, day: int) -> Array:
        """(ids, features) as they stood on the morning of `day`; zero where missing. `ids` is named for its key."""
        if not (names := self.names(ids.name)) or ids.is_empty():
            return np.zeros((len(ids), len(names)), np.float32)
        return np.stack([_numbers(column) for column in self._columns(ids, day, names)], axis=1)

    def sales_at(self, snapshot: Path, ids: pl.Series, day: int) -> Array:
        """(ids, SALES_FEATURES) of `article_sales`, from a snapshot that is not in the home yet."""
        assert self.feast is not None
        view = deepcopy(self.views[article_sales.name])
        view.batch_source = FileSource(path=str(snapshot), timestamp_field=TIMESTAMP)
        found = values_at(self.feast.config, view, self.views, ids, midnight(day))
        return found.select(SALES_FEATURES).to_numpy(order="c")

    def article_attributes(self, articles: pl.DataFrame, names: Sequence[str], day: int) -> pl.DataFrame:
        """`article_id` and these features as text. One whose short name is taken is called `view__feature`."""
        uses = Counter([*articles.columns, *(name.partition(":")[2] for name in names)])
        return articles.select("article_id").with_columns(
            _texts(column).alias(column.name if uses[column.name] == 1 else name.replace(":", "__"))
            for name, column in zip(names, self._columns(articles["article_id"], day, names), strict=True)
        )

    def _columns(self, ids: pl.Series, day: int, names: Sequence[str]) -> list[pl.Series]:
        assert self.feast is not None
        parts = [name.partition(":")[::2] for name in names]
        tables = {
            view: values_at(self.feast.config, self.views[view], self.views, ids, midnight(day))
            for view in dict.fromkeys(view for view, _ in parts)
        }
        return [tables[view][feature] for view, feature in parts]


def number_of(value: object) -> float:
    """What the ranker reads of a value. Its trees need only tell texts apart, so a text is its hash."""
    if isinstance(value, str):
        return 1 + zlib.crc32(value.encode()) % 2**23 if value else 0  # Exact as a float32.
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else 0


def _numbers(column: pl.Series) -> Array:
    if column.dtype == pl.String:
        numbers = {text: number_of(text) for text in column.drop_nulls().unique()}
        column = column.replace_strict(numbers, default=None, return_dtype=pl.Float32)
    return np.asarray(np.nan_to_num(column.cast(pl.Float32).to_numpy(), posinf=0, neginf=0))


def _texts(column: pl.Series) -> pl.Series:
    return (column.set(~column.is_finite(), None) if column.dtype.is_float() else column).cast(pl.String)


def values_at(config: RepoConfig, view: Any, views: Views, ids: pl.Series, moment: datetime) -> pl.DataFrame:
    """A row for each id, in order, of the view's numbers and texts. `ids` is named for the view's key."""
    if not isinstance(view, OnDemandFeatureView):
        rows = latest_rows(config, view, valid_from(view, moment), moment).select([ids.name, *_scalars(view)])
        return ids.to_frame().join(pl.DataFrame(rows), ids.name, "left", maintain_order="left")
    inputs = ids.to_frame()
    for source in view.source_feature_view_projections.values():
        values = values_at(config, views[source.name], views, ids, moment)
        inputs = inputs.with_columns(values[field.name] for field in source.features)
    try:
        outputs = view.transform_arrow(inputs.to_arrow())
        return ids.to_frame().with_columns(
            pl.Series(field.name, outputs[field.name].cast(from_feast_to_pyarrow_type(field.dtype), safe=False))
            for field in view.features
            if field.dtype in SCALARS
        )
    except Exception as error:  # It is the shop's own code.
        raise OutfitterError(
            f"The on-demand view {view.name} failed with {cause_of(error)}. It must accept missing values."
        ) from error


def _scalars(view: Any) -> list[str]:
    return [field.name for field in view.features if field.dtype in SCALARS]


def sources_of(view: Any, views: Views) -> list[FeatureView]:
    """The plain views that a view's values come from. Raises if the ranker could not read it."""
    if not isinstance(view, OnDemandFeatureView):
        if not is_plain(view):
            raise OutfitterError(f"{view.name} must be a plain view of either the article or the customer entity")
        return [view]
    if view.source_request_sources or view.aggregations or view.write_to_online_store:
        raise OutfitterError(
            f"{view.name} cannot be computed for past days: it has a request source, aggregations or stored results"
        )
    inputs = view.source_feature_view_projections.values()
    if others := [source.name for source in inputs if source.name in OURS or not is_plain(views.get(source.name))]:
        raise OutfitterError(f"{view.name} reads {others[0]}, but may only read plain views of the shop's own")
    fields = [field for source in inputs for field in source.features]
    if len({field.name for field in fields}) < len(fields) or any(field.dtype not in SCALARS for field in fields):
        raise OutfitterError(f"The inputs of {view.name} must be numbers, booleans or strings, with distinct names")
    sources = [views[source.name] for source in inputs]
    if len({source.join_keys[0] for source in sources}) != 1:
        raise OutfitterError(f"{view.name} must read either article views or customer views, not both")
    return sources


def key_of(view: Any, views: Views) -> str:
    return sources_of(view, views)[0].join_keys[0]


def _listed(services: Iterable[FeatureService]) -> dict[str, Any]:
    """Each `view:feature` in the ranker's service, with its view's projection."""
    if not (service := next((service for service in services if service.name == SERVICE), None)):
        raise OutfitterError(f"The feature repository has no feature service named {SERVICE}")
    return {f"{view.name}:{field.name}": view for view in service.feature_view_projections for field in view.features}


def listed_in(services: Iterable[FeatureService], views: Views) -> list[OwnFeature]:
    """The shop's own features in the ranker's service. Raises if the ranker could not read what it lists."""
    listed = _listed(services)
    for name in (
        f"{view.name}:{field.name}" for view in (customer_history, customer_recent) for field in view.features
    ):
        if name not in listed:
            raise OutfitterError(f"The {SERVICE} service must list {name}: candidates come from a customer's history")
    features = []
    for name, projection in listed.items():
        if projection.name in OURS:
            continue
        if not (view := views.get(projection.name)):
            raise OutfitterError(f"{projection.name} is in the {SERVICE} service, but no file has it as a variable")
        key, dtype = key_of(view, views), projection.get_feature(name.partition(":")[2]).dtype
        if dtype not in SCALARS:
            raise OutfitterError(f"The ranker reads numbers, booleans and strings, but {name} is {dtype}")
        if projection.join_key_map:
            raise OutfitterError(f"The ranker joins {view.name} by {key}, so it cannot have a join key map")
        if key == "customer_id" and not all(source.online for source in sources_of(view, views)):
            raise OutfitterError(f"{name} is read on every request, so it cannot come from a view with online=False")
        features.append(OwnFeature(name=name, key=key, dtype=str(dtype)))
    return features


def attributes_in(views: Views) -> list[str]:
    """The article features that lists can be filtered and boosted on, whether or not the ranker reads them."""

    def names() -> Iterator[str]:
        for name in sorted(views.keys() - OURS):
            with suppress(OutfitterError):
                if key_of(views[name], views) == "article_id":
                    yield from (f"{name}:{feature}" for feature in _scalars(views[name]))

    return list(names())


def views_of(feast: FeatureStore) -> Views:
    return {view.name: view for view in feast.list_all_feature_views()}


def check_present(pinned: Sequence[OwnFeature], views: Views, release: str) -> None:
    types = {f"{name}:{field.name}": str(field.dtype) for name, view in views.items() for field in view.features}
    for feature in pinned:
        if (dtype := types.get(feature.name)) != feature.dtype:
            state = f"is now {dtype}, not {feature.dtype}" if dtype else "is missing from the feature repository"
            raise OutfitterError(f"Release {release} needs {feature.name}, which {state}")
        view = views[feature.name.partition(":")[0]]
        if key_of(view, views) != feature.key:
            raise OutfitterError(f"Release {release} needs {feature.name} by {feature.key}, which is no longer its key")
