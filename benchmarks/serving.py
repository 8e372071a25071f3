"""Requests over HTTP with Redis: Outfitter, and then the stock assembly."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from load import burst, get, post

from outfitter import snapshots
from outfitter.index import free_port
from outfitter.stock import Stocks
from outfitter_models.catalogue import BOTTOM

SECONDS, CLIENTS, POPULAR_BOTTOMS = 6, 16, 200


@contextmanager
def running(command, ready, log, env=None):
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=env, cwd=log.parent)
    try:
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()


def measure(home):
    known, port, redis_port = Stocks(home).get().range, free_port(), free_port()
    buyers = snapshots.present(home.shop, "customer_history").filter(pl.col("history").bin.size() > 0)
    customers = itertools.cycle(buyers.select("customer_id").collect().to_series().shuffle(0))
    by_sales = known.market.by_sales
    bottoms = [known.ids[row] for row in by_sales[known.catalogue.slot[by_sales] == BOTTOM]]
    env, log = os.environ | {"OUTFITTER_REDIS_URL": f"redis://127.0.0.1:{redis_port}"}, home.root.parent / "server.log"

    def personal(options=""):
        return (get(f"/v1/customers/{name}/recommendations{options}") for name in customers)

    def about(route, articles):
        return (get(f"/v1/articles/{article}/{route}".format(next(customers))) for article in articles)

    def events():
        random = np.random.default_rng(0)
        for batch in itertools.count():
            rows = enumerate(random.choice(by_sales[:5000], 100))
            listed = [
                {"event_id": f"{batch}-{i}", "customer_id": next(customers), "article_id": known.ids[row]}
                for i, row in rows
            ]
            yield post("/v1/events", json.dumps({"events": listed}).encode())

    def both_sides():
        burst(port, personal(), 1, 1)
        named, popular = "complements?customer_id={}", bottoms[:POPULAR_BOTTOMS]
        return {
            "personal, 16 clients": burst(port, personal(), CLIENTS, SECONDS),
            "personal, one client": burst(port, personal(), 1, SECONDS),
            "complements, first time for the article": burst(port, about(named, popular), CLIENTS, 2 * SECONDS),
            "complements, asked before": burst(port, about(named, itertools.cycle(popular)), CLIENTS, SECONDS),
        }

    redis = ["redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""]
    with running(redis, "Ready to accept", log.with_name("redis.log")):
        subprocess.run(
            [sys.executable, "-m", "outfitter", "refill", "--home", home.root], env=env, check=True, capture_output=True
        )
        # The stock side goes first because it fills Milvus before it serves, which leaves it filled for Outfitter.
        with running(
            [sys.executable, Path(__file__).resolve().with_name("stock.py"), home.root, port], "Serving on", log, env
        ):
            stock = both_sides()
            constant = burst(port, itertools.repeat(get("/constant")), 1, SECONDS)
        with running(
            [sys.executable, "-m", "outfitter", "serve", "--home", home.root, "--port", port], "Serving on", log, env
        ):
            time.sleep(10)
            ours = both_sides()
            for row, found in ours.items():
                yield f"{row}: {found}; stock {stock[row]}; {found.per_second / stock[row].per_second:.1f}×"
            yield f"default Serve returning a constant, one client: {constant}"
            yield f"personal, k=500: {burst(port, personal('?k=500'), 1, 2)}"
            yield f"personal, narrow filter: {burst(port, personal('?filter=slot:bag&filter=audience:men'), 1, 2)}"
            for route in ("complements", "similar", "outfit", "audience"):
                yield f"{route}, one client, first time: {burst(port, about(route, bottoms[POPULAR_BOTTOMS:]), 1, 3)}"
            yield f"events in batches of 100: {100 * burst(port, events(), 2, SECONDS).per_second:,.0f} events/s"
