"""Prometheus metrics. Each replica keeps a tally and hands it to the writer, so any replica can report for all."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


@dataclass
class Tally:
    requests: Counter[tuple[str, int]] = field(default_factory=Counter)
    buckets: Counter[tuple[str, int]] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)
    degraded: Counter[str] = field(default_factory=Counter)

    def request(self, route: str, status: int, seconds: float) -> None:
        self.requests[route, status] += 1
        self.buckets[route, bisect_left(BUCKETS_S, seconds)] += 1
        self.seconds[route] = self.seconds.get(route, 0) + seconds


@dataclass(frozen=True)
class Health:
    release: str
    data_age_s: float
    build_age_s: float
    customers_behind: int
    features_up: bool


@dataclass(frozen=True)
class Report(Collector):
    tallies: Mapping[str, Tally]
    health: Health

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "outfitter_requests", "Requests answered.", labels=["replica", "route", "status"]
        )
        seconds = HistogramMetricFamily(
            "outfitter_request_seconds", "Time in the replica.", labels=["replica", "route"]
        )
        degraded = CounterMetricFamily(
            "outfitter_degraded", "Replies made without a store.", labels=["replica", "store"]
        )
        for replica, tally in self.tallies.items():
            for (route, status), count in tally.requests.items():
                requests.add_metric([replica, route, str(status)], count)
            for route, total in tally.seconds.items():
                counts = accumulate(tally.buckets[route, bucket] for bucket in range(len(BUCKETS_S) + 1))
                seconds.add_metric(
                    [replica, route], list(zip([*map(str, BUCKETS_S), "+Inf"], counts, strict=True)), total
                )
            for store, count in tally.degraded.items():
                degraded.add_metric([replica, store], count)
        live = GaugeMetricFamily("outfitter_live_release", "Names the live release.", labels=["release"])
        live.add_metric([self.health.release], 1)
        yield from (requests, seconds, degraded, live)
        for name, meaning, value in (
            ("data_age_seconds", "Since the end of the live release's sales.", self.health.data_age_s),
            ("build_age_seconds", "Since the live release was built.", self.health.build_age_s),
            (
                "customers_behind",
                "Customers whose events have not reached the online store.",
                self.health.customers_behind,
            ),
            ("features_up", "Whether the online store answers and is loaded.", self.health.features_up),
        ):
            yield GaugeMetricFamily(f"outfitter_{name}", meaning, value)
