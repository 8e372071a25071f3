"""How recent each Feast view's values are."""

from datetime import UTC, datetime

import polars as pl
from feast import FeatureView, FileSource

from outfitter.stores.feast.snapshots import midnight
from outfitter.stores.feast.store import OnlineStore
from outfitter_features.definitions import customer_recent


def newest_values(store: OnlineStore, latest_event_day: int | None) -> dict[str, datetime | None]:
    """By view, the latest timestamp that is not in the future; None where there is none."""
    newest = {name: _newest(view, store) for name, view in sorted(store.views.items())}
    return newest | {customer_recent.name: None if latest_event_day is None else midnight(latest_event_day)}


def _newest(view: FeatureView, store: OnlineStore) -> datetime | None:
    """Asking a warehouse or a bucket could be slow and cost money, so those go by their last `materialize`."""
    source = view.batch_source
    if not isinstance(source, FileSource) or "://" in source.path:
        return view.most_recent_end_time
    column = next((raw for raw, name in source.field_mapping.items() if name == source.timestamp_field), None)
    stamps = pl.col(column or source.timestamp_field).cast(pl.Datetime("us", "UTC"))
    try:
        rows = pl.scan_parquet(store.home.feature_repo / source.path, glob=False)
        newest = rows.select(stamps.filter(stamps <= datetime.now(UTC)).max()).collect(engine="streaming").item()
    except (OSError, pl.exceptions.PolarsError):
        return None
    return newest and newest.astimezone(UTC)  # type: ignore[no-any-return]
