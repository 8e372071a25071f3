"""A home's online rows in Feast: in SQLite, or in Redis."""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import polars as pl
import redis
import yaml
from feast import FeatureStore, FeatureView, RepoConfig
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.home import Home
from outfitter.stores.feast.internals import (
    customer_in,
    provider_of,
    redis_client,
    redis_field,
    sqlite_connection,
    sqlite_query,
    sqlite_table,
    stored_key,
)

READ_TIMEOUT_S, WRITE_TIMEOUT_S = 0.5, 5
VALUE_FIELDS = {pl.Binary: "bytes_val", pl.String: "string_val", pl.Float32: "float_val"}


def redis_url() -> str | None:
    return os.environ.get("OUTFITTER_REDIS_URL") or None


def configuration(home: Home, timeout_s: float) -> dict[str, Any]:
    config: dict[str, Any] = yaml.safe_load(
        os.path.expandvars((home.feature_repo / "feature_store.yaml").read_text("utf-8"))
    )
    if url := redis_url():
        # Redis would skip a write that is not stamped later than the last. SQLite never does.
        config["online_store"] = {"type": "redis", "connection_string": _connection(url, timeout_s), "skip_dedup": True}
    return config


def _connection(url: str, timeout_s: float) -> str:
    """Feast's form of a Redis URL: options split at commas, with values read as JSON."""
    try:
        parts = urlsplit(url)
        # After one of / ? # in a password, the rest of it would be read as the host, the port or the path.
        cut_short = "@" in parts.path + parts.fragment + re.sub(r"(^|&)(username|password)=[^&]*", "", parts.query)
        if parts.scheme not in ("redis", "rediss") or cut_short:
            raise ValueError
        options = dict(redis.connection.parse_url(url))
    except ValueError:
        # The error itself may quote part of the password.
        raise OutfitterError(
            "OUTFITTER_REDIS_URL must look like redis://:PASSWORD@HOST:PORT/0, or the same with rediss://. "
            "In a password, write / as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D."
        ) from None
    address = f"{options.pop('host', 'localhost')}:{options.pop('port', 6379)}"
    options["ssl"] = options.pop("connection_class", None) is not None
    # redis-py would otherwise retry for seconds, while a request waits.
    options = {"socket_timeout": timeout_s, "socket_connect_timeout": timeout_s, "retry": None} | options
    escaped = {
        name: json.dumps(value).replace(",", r"\u002c").replace("$", r"\u0024") for name, value in options.items()
    }
    return ",".join([address, *(f"{name}={value}" for name, value in escaped.items())])


def customer_keys(ids: Iterable[str]) -> list[EntityKey]:
    return [EntityKey(join_keys=["customer_id"], entity_values=[Value(string_val=name)]) for name in ids]


class OnlineStore:
    """Rows are written through Feast's provider as protobufs, which skips its slow conversion of dataframes."""

    def __init__(self, home: Home, timeout_s: float = READ_TIMEOUT_S) -> None:
        self.home = home
        config = RepoConfig(**configuration(home, timeout_s), repo_path=home.feature_repo)
        self.feast = FeatureStore(str(home.feature_repo), config)
        self.provider = provider_of(self.feast)
        self.on_redis = config.online_store.type == "redis"
        self.suffix = self.feast.project.encode() if self.on_redis else b""
        self.refresh()
        self.lock = threading.Lock()  # Feast shares one SQLite connection between threads.

    def refresh(self) -> None:
        """Take up the views that were applied since this was opened."""
        self.feast.refresh_registry()
        views = self.feast.list_all_feature_views(allow_cache=True)
        self.views = {view.name: view for view in views if isinstance(view, FeatureView)}

    def create_tables(self) -> None:
        """`feast apply` made them only in the store that was in use at the time."""
        with self.answering():
            self.provider.update_infra(self.feast.project, [], list(self.views.values()), [], [], partial=True)

    def read(self, features: Sequence[str], customer_ids: Sequence[str]) -> list[Sequence[Value]]:
        """For each `view:feature`, a value for each customer, empty where there is none. One round trip."""
        # Feast's general reader costs more than the round trip, but only it computes on-demand views.
        if all(feature.partition(":")[0] in self.views for feature in features):
            with self.answering():
                rows = (self._from_redis if self.on_redis else self._from_sqlite)(
                    features, self._stored_keys(customer_ids)
                )
            return [[Value.FromString(cell or b"") for cell in column] for column in zip(*rows, strict=True)]
        with self.answering():
            reply = self.feast.get_online_features(list(features), {"customer_id": list(customer_ids)}, True).proto
        named = dict(zip(reply.metadata.feature_names.val, reply.results, strict=True))
        return [named[feature.replace(":", "__")].values for feature in features]

    def _from_redis(self, features: Sequence[str], keys: Sequence[bytes]) -> list[Sequence[bytes | None]]:
        fields = list(map(redis_field, features))
        with self._redis().pipeline(transaction=False) as pipeline:
            for key in keys:
                pipeline.hmget(key, fields)
            return list(pipeline.execute())

    def _from_sqlite(self, features: Sequence[str], keys: Sequence[bytes]) -> list[Sequence[bytes | None]]:
        query, execute = sqlite_query(self.feast, features), self._sqlite().execute
        return [execute(query, [key]).fetchall()[0] for key in keys]

    def write(self, view: str, rows: pl.DataFrame, stamp: datetime | None = None) -> None:
        """The first column of `rows` holds customers' ids."""
        names, stamp = rows.columns[1:], stamp or datetime.now(UTC)
        fields = [VALUE_FIELDS[dtype.base_type()] for dtype in rows.dtypes[1:]]
        values = (
            {name: Value(**{field: cell}) for name, field, cell in zip(names, fields, row, strict=True)}
            for row in rows.select(names).iter_rows()
        )
        data: list[Any] = [(key, row, stamp, None) for key, row in zip(customer_keys(rows[:, 0]), values, strict=True)]
        with self.answering():
            self.provider.online_write_batch(self.feast.config, self.views[view], data, None)

    def delete_customers(self, customer_ids: Sequence[str]) -> None:
        """From every view. Feast has no way to delete an entity, so this goes to the store itself."""
        if not customer_ids:
            return
        self.refresh()
        keys = self._stored_keys(customer_ids)
        if any(len(view.join_keys) > 1 for view in self._customer_views()):
            named = set(customer_ids)
            keys += [key for key, customer_id in self._customer_keys().items() if customer_id in named]
        with self.answering():
            if self.on_redis:
                self._redis().delete(*keys)
                return
            with self._sqlite() as database:
                for table in self._customer_tables():
                    database.executemany(f"DELETE FROM {table} WHERE entity_key = ?", [(key,) for key in keys])

    def customer_ids(self) -> pl.Series:
        """Everyone who has a row in any view. This reads every key."""
        self.refresh()
        return pl.Series("customer_id", list(set(self._customer_keys().values())), pl.String)

    def scrub(self) -> bool:
        """Clear deleted rows from SQLite's files, by rewriting them. False if that has to wait for a reader."""
        if self.on_redis:
            return True
        with self.answering():
            self._sqlite().executescript("PRAGMA secure_delete = ON; VACUUM; PRAGMA busy_timeout = 200")
            return not self._sqlite().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def epoch(self) -> str:
        """Changes when Redis may have dropped rows by itself: on a restart, a failover or an eviction."""
        facts = self._redis_facts()
        # Outfitter's keys never expire, so a volatile policy spares them.
        spared = str(facts.get("maxmemory_policy")).startswith("volatile")
        return f"{facts.get('run_id', '')}:{0 if spared else facts.get('evicted_keys', 0)}" if facts else ""

    def evicts(self) -> bool:
        facts = self._redis_facts()
        return bool(facts.get("maxmemory")) and str(facts.get("maxmemory_policy")).startswith("allkeys")

    def _redis_facts(self) -> dict[str, Any]:
        if not self.on_redis:
            return {}
        with self.answering(), self._redis().pipeline(transaction=False) as pipeline:
            for section in ("server", "memory", "stats"):
                pipeline.info(section)
            # A user who may not run INFO is left with the count of writes.
            sections = [found for found in pipeline.execute(raise_on_error=False) if isinstance(found, dict)]
        return {name: value for section in sections for name, value in section.items()}

    def _customer_keys(self) -> dict[bytes, str]:
        """Every stored key that names a customer, with their id."""
        with self.answering():
            if self.on_redis:
                keys = set(self._redis().scan_iter(b"*customer_id*" + self.suffix, count=10_000))
            else:
                queries = (f"SELECT DISTINCT entity_key FROM {table}" for table in self._customer_tables())
                keys = {key for query in queries for (key,) in self._sqlite().execute(query)}
        named = ((key, customer_in(self.feast, key.removesuffix(self.suffix))) for key in keys)
        return {key: customer_id for key, customer_id in named if customer_id is not None}

    def _customer_views(self) -> list[FeatureView]:
        return [view for view in self.views.values() if "customer_id" in view.join_keys]

    def _customer_tables(self) -> list[str]:
        """A view that was applied while Redis was in use has none."""
        wanted = {sqlite_table(self.feast, view.name) for view in self._customer_views()}
        return [f'"{name}"' for (name,) in self._sqlite().execute("SELECT name FROM sqlite_master") if name in wanted]

    def _sqlite(self) -> sqlite3.Connection:
        return sqlite_connection(self.feast)

    def _redis(self) -> Any:
        return redis_client(self.feast)

    def _stored_keys(self, customer_ids: Sequence[str]) -> list[bytes]:
        return [stored_key(self.feast, key) + self.suffix for key in customer_keys(customer_ids)]

    @contextmanager
    def answering(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except (redis.RedisError, sqlite3.OperationalError) as error:
            raise UnavailableError(f"The online store did not answer: {error}") from error


def check_redis() -> None:
    if url := redis_url():
        _connection(url, 0)
        try:
            redis.Redis.from_url(url, socket_timeout=WRITE_TIMEOUT_S, socket_connect_timeout=WRITE_TIMEOUT_S).ping()
        except redis.RedisError as error:
            raise UnavailableError(f"Redis at OUTFITTER_REDIS_URL did not answer: {error}") from error
