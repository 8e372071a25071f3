"""A home's Feast feature store: its repository, and its online rows in SQLite or Redis."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import polars as pl
import redis
import yaml
from feast import FeatureStore, RepoConfig
from feast.infra.key_encoding_utils import serialize_entity_key
from feast.infra.online_stores.helpers import _redis_key
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.home import Home

READ_TIMEOUT_S, WRITE_TIMEOUT_S = 0.5, 5
VALUE_FIELDS = {pl.Binary: "bytes_val", pl.String: "string_val", pl.Float32: "float_val"}


def redis_url() -> str | None:
    return os.environ.get("OUTFITTER_REDIS_URL") or None


def create_repo(home: Home) -> None:
    """Give the home a repository of its own that imports Outfitter's definitions. Existing files are the user's."""
    (home.feature_repo / "data").mkdir(parents=True, exist_ok=True)
    template = resources.files("outfitter_features") / "template"
    for name in ("feature_store.yaml", "features.py"):
        if not (home.feature_repo / name).exists():
            text = (template / name).read_text("utf-8").replace("project: outfitter\n", f"project: {home.name}\n")
            (home.feature_repo / name).write_text(text, encoding="utf-8")
    # Feast leaves its file in rollback mode, where a build's writes would block a server's reads.
    with closing(sqlite3.connect(home.feature_repo / "data" / "online.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")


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
        if urlsplit(url).scheme not in ("redis", "rediss"):
            raise ValueError("it must start with redis:// or rediss://")
        options = dict(redis.connection.parse_url(url))
    except ValueError as error:
        raise OutfitterError(f"OUTFITTER_REDIS_URL cannot be used: {error}") from None
    address = f"{options.pop('host', 'localhost')}:{options.pop('port', 6379)}"
    options["ssl"] = options.pop("connection_class", None) is not None
    # redis-py would otherwise retry for seconds, while a request waits.
    options = {"socket_timeout": timeout_s, "socket_connect_timeout": timeout_s, "retry": None} | options
    escaped = {
        name: json.dumps(value).replace(",", r"\u002c").replace("$", r"\u0024") for name, value in options.items()
    }
    return ",".join([address, *(f"{name}={value}" for name, value in escaped.items())])


def feast_cli(home: Home, arguments: Sequence[str], quiet: bool = False) -> subprocess.CompletedProcess[str]:
    """Run Feast's own command line on the home. The settings go through a private file: they may hold a password."""
    _ = home.name
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "feature_store.yaml")
        settings.write_text(yaml.safe_dump(configuration(home, WRITE_TIMEOUT_S)), encoding="utf-8")
        feast = shutil.which("feast", path=str(Path(sys.executable).parent)) or "feast"
        command = [feast, "--feature-store-yaml", str(settings), *arguments]
        return subprocess.run(command, cwd=home.feature_repo, capture_output=quiet, text=True, check=False)


def apply_repo(home: Home) -> None:
    applied = feast_cli(home, ["apply", "--no-progress"], quiet=True)
    if applied.returncode:
        cause = "\n".join((applied.stderr or applied.stdout).strip().splitlines()[-3:])
        raise OutfitterError(f"Feast could not apply {home.feature_repo}:\n{cause}")


class OnlineStore:
    """Rows are written through Feast's provider as protobufs, which skips its slow conversion of dataframes."""

    def __init__(self, home: Home, timeout_s: float = READ_TIMEOUT_S) -> None:
        self.home = home
        self.feast = FeatureStore(str(home.feature_repo), RepoConfig(**configuration(home, timeout_s)))
        self.provider = self.feast._get_provider()
        self.views = {view.name: view for view in self.feast.list_feature_views()}
        self.lock = threading.Lock()  # Feast shares one SQLite connection between threads.

    def create_tables(self) -> None:
        """`feast apply` made them only in the store that was in use at the time."""
        with self._answering():
            self.provider.update_infra(self.feast.project, [], list(self.views.values()), [], [], partial=True)

    def read(self, features: Sequence[str], customer_ids: Sequence[str]) -> list[Sequence[Value]]:
        """For each `view:feature`, a value for each customer, empty where there is none. One round trip."""
        with self._answering():
            reply = self.feast.get_online_features(list(features), {"customer_id": list(customer_ids)}, True).proto
        columns = dict(zip(reply.metadata.feature_names.val, reply.results, strict=True))
        return [columns[feature.replace(":", "__")].values for feature in features]

    def write(self, view: str, rows: pl.DataFrame, stamp: datetime | None = None) -> None:
        """The first column of `rows` holds the ids."""
        names, stamp = rows.columns[1:], stamp or datetime.now(UTC)
        fields = [VALUE_FIELDS[dtype.base_type()] for dtype in rows.dtypes[1:]]
        values = (
            {name: Value(**{field: cell}) for name, field, cell in zip(names, fields, row, strict=True)}
            for row in rows.select(names).iter_rows()
        )
        data = [(key, row, stamp, None) for key, row in zip(self._keys(view, rows[:, 0]), values, strict=True)]
        with self._answering():
            self.provider.online_write_batch(self.feast.config, self.views[view], data, None)

    def delete_customer(self, customer_id: str) -> None:
        """Feast has no way to delete one entity, so this goes to the store itself."""
        config, store = self.feast.config, self.provider.online_store  # type: ignore[attr-defined]
        key, version = self._keys("customer_history", [customer_id])[0], config.entity_key_serialization_version
        with self._answering():
            if config.online_store.type == "redis":
                store._get_client(config.online_store).delete(_redis_key(config.project, key, version))
                return
            database = store._get_conn(config)
            database.execute("PRAGMA secure_delete = ON")
            with database:
                for name, view in self.views.items():
                    if view.join_keys == ["customer_id"]:
                        statement = f'DELETE FROM "{config.project}_{name}" WHERE entity_key = ?'
                        database.execute(statement, [serialize_entity_key(key, version)])
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _keys(self, view: str, ids: Sequence[str] | pl.Series) -> list[EntityKey]:
        join_keys = self.views[view].join_keys
        return [EntityKey(join_keys=join_keys, entity_values=[Value(string_val=name)]) for name in ids]

    @contextmanager
    def _answering(self) -> Iterator[None]:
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
