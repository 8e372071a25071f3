"""What the writer knows of the whole service: every replica's metrics, and the home's health."""

import time
from datetime import UTC, datetime

from outfitter.placements.measures import Measures
from outfitter.recommend.writer import Writer
from outfitter.stores.feast.freshness import newest_values
from outfitter.stores.feast.snapshots import midnight
from outfitter_serve.telemetry.metrics import ReplicaMetrics, Report

FORGET_REPLICA_AFTER_S = 60
# Finding a view's newest value scans its files.
FRESHNESS_EVERY_S = 300


class Monitor:
    def __init__(self, writer: Writer, measures: Measures) -> None:
        self.writer, self.measures, self.features_up = writer, measures, True
        self.replicas: dict[str, tuple[float, ReplicaMetrics]] = {}
        self.freshness: tuple[object, dict[str, datetime | None]] = (None, {})

    def note(self, replica: str, own: ReplicaMetrics) -> None:
        now = time.monotonic()
        alive = {name: noted for name, noted in self.replicas.items() if noted[0] > now - FORGET_REPLICA_AFTER_S}
        self.replicas = alive | {replica: (now, own)}

    def metrics(self, replica: str, own: ReplicaMetrics) -> bytes:
        self.note(replica, own)
        release, now = self.writer.catalogues.get().release, datetime.now(UTC)
        moments: dict[tuple[str, ...], datetime] = {
            ("data_age_seconds",): midnight(release.state.market.now),
            ("build_age_seconds",): release.manifest.built,
            **{("feature_age_seconds", view): stamp for view, stamp in self._newest(release.name).items() if stamp},
        }
        gauges = {key: (now - state).total_seconds() for key, state in moments.items()} | {
            ("live_release", release.name): 1,
            ("customers_behind",): self.writer.customers_behind(),
            ("event_lag_seconds",): self.writer.lag_s(),
            ("features_up",): self.features_up,
        }
        for day in self.measures.days():
            for name in ("shoppers", "lists", "clicks", "carts", "orders", "revenue"):
                key = ("placement_sum", day["placement"], name)
                gauges[key] = gauges.get(key, 0) + day[name]
        return Report({name: own for name, (_, own) in self.replicas.items()}, gauges).text()

    def _newest(self, release: str) -> dict[str, datetime | None]:
        if self.freshness[0] != (key := (release, time.monotonic() // FRESHNESS_EVERY_S)):
            self.writer.store.refresh()
            self.freshness = key, newest_values(self.writer.store, None)
        return self.freshness[1]
