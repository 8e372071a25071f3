"""Loading the shop's own views from their sources into the online store."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from feast import FeatureView
from feast.protos.feast.types.Value_pb2 import Value
from feast.utils import make_tzaware
from tqdm import tqdm

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.progress import log
from outfitter.releases.release import Manifest
from outfitter.shop import day_number
from outfitter.stores.feast import snapshots
from outfitter.stores.feast.own_features import OURS, OwnFeatures, sources_of
from outfitter.stores.feast.provider import BATCH, HomeProvider, in_batches
from outfitter.stores.feast.store import OnlineStore, customer_keys
from outfitter.stores.feast.view_sources import EPOCH, latest_rows, valid_from
from outfitter_models.arrays import spans


def load(home: Home, store: OnlineStore, folder: Path) -> None:
    """Load the customer views that a ranker reads, and what was materialized of others. Newer values stay.

    `folder` holds the snapshot. The caller must not hold the write lock.
    """
    own, provider = OwnFeatures(store.feast), HomeProvider(store.feast.config)
    pinned = (Manifest.read(home.releases / name).summary.own_customer_features for name in home.release_names())
    listed = {name.partition(":")[0] for name in set(own.names("customer_id")).union(*pinned)} & own.views.keys()
    ranked = {source.name for name in listed for source in sources_of(own.views[name], own.views)}
    with store.answering():
        for name in sorted(ranked):
            _load_customers(provider, own.views[name], folder)
        for name, view in own.views.items():
            if name not in ranked | OURS and isinstance(view, FeatureView) and view.materialization_intervals:
                _materialize_again(provider, store, view)


def _load_customers(provider: HomeProvider, view: FeatureView, folder: Path) -> None:
    """As of the snapshot, or of the latest time that the shop has brought the view to."""
    now = snapshots.midnight(day_number(snapshots.present_day(folder)))
    ends = [now, view.most_recent_end_time or now, datetime.now(UTC) if view.stream_source else now]
    table = latest_rows(provider.repo_config, view, EPOCH, max(ends))
    blank, expiry = {field.name: Value() for field in view.features}, valid_from(view, now)
    for rows in in_batches(table, view):
        rows = [(key, values if make_tzaware(at) >= expiry else blank, at, made) for key, values, at, made in rows]
        provider.write_unless_older(view, rows, undated=True)

    # An earlier load may have written values that the source no longer has.
    customers = snapshots.present(folder, "customer_history").select("customer_id").collect()
    absent = customers.join(pl.DataFrame(table.select(["customer_id"])), "customer_id", "anti").to_series()
    for span in spans(len(absent), BATCH):
        keys = customer_keys(absent[span])
        provider.write_unless_older(view, [(key, blank, EPOCH, None) for key in keys], undated=True)


def _materialize_again(provider: HomeProvider, store: OnlineStore, view: FeatureView) -> None:
    starts, ends = zip(*view.materialization_intervals, strict=True)
    try:
        provider.materialize_single_feature_view(
            provider.repo_config,
            view,
            min(starts),
            max(ends),
            registry=store.feast.registry,
            project=store.feast.project,
            tqdm_builder=lambda total: tqdm(total=total, disable=True),
        )
    except OutfitterError as error:  # No list depends on it, so it must not hold up the customers' rows.
        log.warning("%s", error)
