"""Reading a feature view's source through Feast's offline stores."""

from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from feast import FeatureView, FileSource, RepoConfig
from feast.infra.offline_stores.offline_utils import get_offline_store_from_config
from feast.types import Bool, Float32, Float64, Int32, Int64, String, from_feast_to_pyarrow_type

from outfitter.errors import OutfitterError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
KEYS = ("article_id", "customer_id")
SCALARS = (Bool, Int32, Int64, Float32, Float64, String)


def is_plain(view: Any) -> bool:
    """Whether the view's values are its source's rows, for either articles or customers."""
    derived = any(getattr(view, how, None) for how in ("feature_transformation", "aggregations", "source_views"))
    keyed = isinstance(view, FeatureView) and len(view.join_keys) == 1 and view.join_keys[0] in KEYS
    return keyed and not derived and view.batch_source is not None


def valid_from(view: FeatureView, moment: datetime) -> datetime:
    """Values older than this have expired by `moment`."""
    return max(moment - view.ttl, EPOCH) if view.ttl else EPOCH


def latest_rows(config: RepoConfig, view: FeatureView, start: datetime, end: datetime) -> pa.Table:
    """Each id's latest row of a plain view, both ends included, with the view's names and types.

    This is Feast's point-in-time join for a single moment. It is faster, and needs no right to write to a database.
    """
    source, key = deepcopy(view.batch_source), view.join_keys[0]
    assert source is not None
    if isinstance(source, FileSource):
        # DuckDB would look in the working directory, and a database cannot read files at all.
        source.file_options.uri = FileSource.get_uri_for_file_path(config.repo_path, source.path)
        if config.offline_store.type not in ("file", "dask", "duckdb"):
            config = _with_file_store(config)
    elif config.offline_store.type in ("file", "dask"):
        raise OutfitterError(f"{view.name} has a {type(source).__name__}: name its offline_store in feature_store.yaml")
    column = {name: original for original, name in source.field_mapping.items()}
    stamps = [name for name in (source.timestamp_field, source.created_timestamp_column) if name]
    names = [key, *(field.name for field in view.features), *stamps]
    try:
        job = get_offline_store_from_config(config.offline_store).pull_latest_from_table_or_query(
            config=config,
            data_source=source,
            join_key_columns=[column.get(key, key)],
            feature_name_columns=[column.get(field.name, field.name) for field in view.features],
            timestamp_field=column.get(stamps[0], stamps[0]),
            created_timestamp_column=column.get(stamps[-1], stamps[-1]) if stamps[1:] else None,
            start_date=start,
            end_date=end,
        )
        table = job.to_arrow()
        return _typed({name: table[column.get(name, name)] for name in names}, view)
    except Exception as error:  # Each store's driver has errors of its own.
        raise OutfitterError(f"The source of {view.name} cannot be read: {cause_of(error)}") from error


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _with_file_store(config: RepoConfig) -> RepoConfig:
    return RepoConfig(
        project=config.project,
        provider="local",
        registry=config.registry_config,
        repo_path=config.repo_path,
        entity_key_serialization_version=config.entity_key_serialization_version,
    )


def _typed(columns: dict[str, pa.ChunkedArray], view: FeatureView) -> pa.Table:
    key = view.join_keys[0]
    if pa.types.is_integer(kind := columns[key].type) or pa.types.is_floating(kind):
        raise TypeError(f"{key} must be text, not {kind}: a number loses an id's leading zeros")
    for name, dtype in [(key, String), *((field.name, field.dtype) for field in view.features)]:
        if dtype in SCALARS:
            columns[name] = columns[name].cast(from_feast_to_pyarrow_type(dtype), safe=False)
    return pa.table(columns).filter(columns[key].is_valid())
