"""A home with its own Redis and Milvus, requests to send it, and servers to start on it."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl
import psutil
from load import get, post

from outfitter.catalogue.cache import CatalogueCache
from outfitter.runtime.milvus_lite import milvus_lite
from outfitter.runtime.ports import free_port
from outfitter.stores.feast import snapshots
from outfitter_models.data.catalogue import BOTTOM

OUTFITTER = [sys.executable, "-m", "outfitter"]


@contextmanager
def running(command, ready, log, env=None):
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=env, cwd=log.parent)
    try:
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def gigabytes(processes, measure="pss"):
    """With "pss", shared pages are divided among those who share them."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += getattr(process.memory_full_info(), measure)
    return total / 1e9


class Bench(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home, self.view, self.port = home, CatalogueCache(home).get().view, free_port()
        buyers = snapshots.present(home.shop, "customer_history").filter(pl.col("history").bin.size() > 0)
        self.customers = itertools.cycle(buyers.select("customer_id").collect().to_series().shuffle(0))
        by_sales = self.view.market.by_sales
        self.bottoms = [self.view.ids[row] for row in by_sales[self.view.catalogue.slot[by_sales] == BOTTOM]]
        self.event_ids, self.env, self.server = itertools.count(), None, None

    def start_stores(self):
        if self.env is None:
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", port := free_port(), "--save", ""]
            self.redis = self.enter_context(running(redis, "Ready to accept", self.home.root / "redis.log"))
            self.milvus_uri = self.enter_context(milvus_lite(self.home))
            stores = {"OUTFITTER_REDIS_URL": f"redis://127.0.0.1:{port}", "OUTFITTER_MILVUS_URI": self.milvus_uri}
            self.env = os.environ | stores | {"OUTFITTER_HOME": str(self.home.root)}
            started = time.perf_counter()
            subprocess.run([*OUTFITTER, "refill"], env=self.env, check=True, capture_output=True)
            self.refill_s = time.perf_counter() - started

    def serve(self):
        """Outfitter's own server, which then stays up for the later rows."""
        self.start_stores()
        if self.server is None:
            started, command = time.perf_counter(), [*OUTFITTER, "serve", "--port", self.port]
            self.server = self.enter_context(
                running(command, "Serving on http", self.home.root / "server.log", self.env)
            )
            self.start_s = time.perf_counter() - started
            time.sleep(5)

    def replicas(self):
        """Each deployment's resident memory, in GB."""
        titles = {
            process.cmdline()[0]: process for process in self.server.children(recursive=True) if process.cmdline()
        }
        found = {title.rpartition(":")[2]: process for title, process in titles.items() if "ServeReplica" in title}
        return ", ".join(f"{name} {gigabytes([found[name]], 'rss'):.2f} GB" for name in sorted(found))

    def personal(self, options=""):
        return (get(f"/v1/customers/{name}/recommendations{options}") for name in self.customers)

    def about(self, route, articles):
        """`{}` in `route` stands for a customer."""
        return (get(f"/v1/articles/{article}/{route}".format(next(self.customers))) for article in articles)

    def events(self, size=100, customers=None):
        random, customers = np.random.default_rng(0), customers or self.customers
        while True:
            listed = [
                {
                    "event_id": str(next(self.event_ids)),
                    "customer_id": next(customers),
                    "article_id": self.view.ids[row],
                }
                for row in random.choice(self.view.market.by_sales[:5000], size)
            ]
            yield post("/v1/events", json.dumps({"events": listed}).encode())
