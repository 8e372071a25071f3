"""Feast's provider for a home. It keeps `materialize` and pushes from undoing erasures, builds and newer values."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from feast import FeatureView, RepoConfig
from feast.infra.passthrough_provider import PassthroughProvider
from feast.protos.feast.types.Value_pb2 import Value
from feast.utils import make_tzaware

from outfitter.home import Home
from outfitter.releases.release import Manifest
from outfitter.stores import erasure
from outfitter.stores.feast.internals import Row, online_rows
from outfitter.stores.feast.own_features import OURS
from outfitter.stores.feast.view_sources import EPOCH, is_plain, latest_rows

BATCH = 5000


class HomeProvider(PassthroughProvider):
    def __init__(self, config: RepoConfig) -> None:
        super().__init__(config)
        self.home = Home(Path(config.repo_path or ".").resolve().parent)

    def materialize_single_feature_view(
        self,
        config: RepoConfig,
        feature_view: Any,
        start_date: datetime,
        end_date: datetime,
        *rest: Any,
        **options: Any,
    ) -> None:
        if feature_view.name in OURS:
            print(f"Skipped {feature_view.name}, which only Outfitter loads.")
        elif is_plain(feature_view):
            for rows in in_batches(latest_rows(config, feature_view, start_date, end_date), feature_view):
                self.write_unless_older(feature_view, rows)
        else:
            # Feast's engine would write straight to the store, erased customers included.
            self.batch_engine.online_store = self  # type: ignore[assignment]
            super().materialize_single_feature_view(config, feature_view, start_date, end_date, *rest, **options)

    def online_write_batch(
        self, config: RepoConfig, table: Any, data: list[Row], progress: Callable[[int], Any] | None
    ) -> None:
        if table.name in OURS:  # Their writers hold the lock, and know of erasures.
            super().online_write_batch(config, table, data, progress)
            return
        with self.home.exclusively("write", wait=True):
            super().online_write_batch(config, table, self._not_erased(data), progress)

    async def online_write_batch_async(
        self, config: RepoConfig, table: Any, data: list[Row], progress: Callable[[int], Any] | None
    ) -> None:
        await asyncio.to_thread(self.online_write_batch, config, table, data, progress)

    def write_unless_older(self, view: FeatureView, rows: Sequence[Row], undated: bool = False) -> None:
        """Write the rows that are as new as the stored ones and change them.

        `undated` rows are stamped 1970, so that any later write replaces them.
        """
        names, built = [field.name for field in view.features], self._format_1_stamps(view)
        with self.home.exclusively("write", wait=True):
            rows = self._not_erased(rows)
            # The Redis store appends to the list of names that it is given.
            stored = self.online_store.online_read(self.repo_config, view, [key for key, *_ in rows], list(names))
            changed: list[Row] = []
            for (key, values, stamp, created), (old_stamp, old) in zip(rows, stored, strict=True):
                # SQLite's stamps shift with the reader's time zone.
                dated = old_stamp is not None and old_stamp.year > EPOCH.year
                if dated and old_stamp > make_tzaware(stamp) and old_stamp not in built:
                    continue
                same = all(values[name] == (old or {}).get(name, Value()) for name in names)
                if dated or not undated or not same:
                    changed.append((key, values, EPOCH if undated else stamp, created))
            super().online_write_batch(self.repo_config, view, changed, None)

    def _not_erased(self, rows: Sequence[Row]) -> list[Row]:
        """The caller holds the write lock, so no erasure comes between this and the write."""

        def is_erased(row: Row) -> bool:
            ids = dict(zip(row[0].join_keys, row[0].entity_values, strict=True))
            return "customer_id" in ids and erasure.is_erased(self.home, ids["customer_id"].string_val)

        return [row for row in rows if not is_erased(row)]

    def _format_1_stamps(self, view: FeatureView) -> set[datetime]:
        """A store in format 1 has a build's rows stamped with its release's day, whatever their age."""
        names = [] if view.stream_source else self.home.release_names()
        days = (Manifest.read(self.home.releases / name).now for name in names)
        return {datetime.combine(day, EPOCH.timetz()) for day in days}


def in_batches(table: pa.Table, view: FeatureView) -> Iterator[list[Row]]:
    return (online_rows(table.slice(start, BATCH), view) for start in range(0, table.num_rows, BATCH))
