"""Prometheus metrics. Each replica keeps its own and hands them to the writer, so any replica can report for all."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

Family = TypeVar("Family", CounterMetricFamily, HistogramMetricFamily, GaugeMetricFamily)
BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
# Each metric's meaning, and its labels. Counters and histograms are labelled by replica too.
COUNTERS = {
    "requests": ("Requests answered.", "route", "status"),
    "lists": ("Lists shown. A fallback holds nothing but what sells.", "route", "fallback"),
    "degraded": ("Replies made without a store or deployment.", "store"),
}
HISTOGRAMS = {
    "request_seconds": ("Time in the replica.", "route"),
    "stage_seconds": ("Time in one stage of a request.", "stage"),
}
GAUGES = {
    "live_release": ("Names the live release.", "release"),
    "data_age_seconds": ("Since the end of the live release's sales.",),
    "build_age_seconds": ("Since the live release was built.",),
    "feature_age_seconds": ("Since the newest value of a Feast view.", "view"),
    "customers_behind": ("Customers whose events have not reached the online store.",),
    "event_lag_seconds": ("How long the online store has been behind the journal.",),
    "placement_sum": ("What a placement has shown and earned, over all days.", "placement", "figure"),
    "features_up": ("Whether the online store answers and is loaded.",),
}
# Values by a metric's name followed by its labels' values.
Gauges = Mapping[tuple[str, ...], float]


@dataclass
class ReplicaMetrics:
    counts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    timings: dict[tuple[str, str], list[float]] = field(default_factory=dict)  # Each bucket's count, then the sum.

    def count(self, *key: str) -> None:
        self.counts[key] += 1

    def observe(self, name: str, label: str, seconds: float) -> None:
        timing = self.timings.setdefault((name, label), [0] * (len(BUCKETS_S) + 2))
        timing[bisect_left(BUCKETS_S, seconds)] += 1
        timing[-1] += seconds

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.observe("stage_seconds", stage, time.perf_counter() - started)


@dataclass(frozen=True)
class Report(Collector):
    replicas: Mapping[str, ReplicaMetrics]
    gauges: Gauges

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        counters = _families(CounterMetricFamily, COUNTERS, "replica")
        histograms = _families(HistogramMetricFamily, HISTOGRAMS, "replica")
        gauges = _families(GaugeMetricFamily, GAUGES)
        for replica, own in self.replicas.items():
            for (name, *labels), count in own.counts.items():
                counters[name].add_metric([replica, *labels], count)
            for (name, label), (*buckets, total) in own.timings.items():
                bounded = zip([*map(str, BUCKETS_S), "+Inf"], accumulate(buckets), strict=True)
                histograms[name].add_metric([replica, label], list(bounded), total)
        for (name, *labels), value in self.gauges.items():
            gauges[name].add_metric(labels, value)
        yield from (*counters.values(), *histograms.values(), *gauges.values())


def _families(kind: type[Family], metrics: Mapping[str, tuple[str, ...]], *first: str) -> dict[str, Family]:
    return {
        name: kind(f"outfitter_{name}", meaning, labels=[*first, *labels])
        for name, (meaning, *labels) in metrics.items()
    }
