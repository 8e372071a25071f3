"""Every call to a part of Feast that it does not promise to keep. Check this file when upgrading Feast."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pyarrow as pa
from feast import FeatureStore, FeatureView
from feast.infra.key_encoding_utils import deserialize_entity_key, serialize_entity_key
from feast.infra.online_stores.helpers import _mmh3
from feast.infra.provider import Provider
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value as Value
from feast.repo_contents import RepoContents
from feast.utils import _convert_arrow_to_proto

# As online stores take it: the key, the values by feature, the event time and the time of creation.
Row = tuple[EntityKey, dict[str, Value], datetime, datetime | None]


def provider_of(feast: FeatureStore) -> Provider:
    return feast._get_provider()


def sqlite_connection(feast: FeatureStore) -> sqlite3.Connection:
    provider: Any = provider_of(feast)
    return provider.online_store._get_conn(feast.config)  # type: ignore[no-any-return]


def sqlite_table(feast: FeatureStore, view: str) -> str:
    return f"{feast.project}_{view}"


def sqlite_query(feast: FeatureStore, features: Iterable[str]) -> str:
    """Gives one row, with each `view:feature` of the entity whose key it is given."""

    def cell(view: str, _: str, name: str) -> str:
        table, name = sqlite_table(feast, view).replace('"', '""'), name.replace("'", "''")
        return f"""(SELECT value FROM "{table}" WHERE entity_key = ?1 AND feature_name = '{name}')"""

    return "SELECT " + ", ".join(cell(*feature.partition(":")) for feature in features)


def redis_client(feast: FeatureStore) -> Any:
    provider: Any = provider_of(feast)
    return provider.online_store._get_client(feast.config.online_store)


def redis_field(feature: str) -> bytes:
    """Redis has one hash for all of an entity's views. This is the field of a `view:feature` in it."""
    return bytes(_mmh3(feature))


def stored_key(feast: FeatureStore, key: EntityKey) -> bytes:
    """As SQLite has it. In Redis, the project's name follows."""
    return serialize_entity_key(key, feast.config.entity_key_serialization_version)


def customer_in(feast: FeatureStore, key: bytes) -> str | None:
    """The customer that a stored key names, alone or beside other entities."""
    if b"customer_id" not in key:
        return None
    found = deserialize_entity_key(key, feast.config.entity_key_serialization_version)
    values = dict(zip(found.join_keys, found.entity_values, strict=True))
    return str(values["customer_id"].string_val) if "customer_id" in values else None


def online_rows(table: pa.Table, view: FeatureView) -> list[Row]:
    return _convert_arrow_to_proto(table, view, {key.name: key.dtype.to_value_type() for key in view.entity_columns})


def infer_schemas(feast: FeatureStore, repo: RepoContents) -> None:
    """Fill in what the definitions leave to Feast, without registering anything."""
    feast._make_inferences(
        repo.data_sources,
        repo.entities,
        repo.feature_views,
        repo.on_demand_feature_views,
        repo.stream_feature_views,
        repo.feature_services,
        repo.label_views,
    )
