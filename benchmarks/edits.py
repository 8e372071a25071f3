"""What single stock updates cost readers, with few edits standing and with many."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from load import burst, post

SECONDS, READS_PER_SECOND, UPDATES_PER_SECOND = 8, 50, 200


def beside_reads(bench):
    bench.serve()
    ids, random = bench.view.ids, np.random.default_rng(0)

    def reads():
        return burst(bench.port, bench.personal(), 2, SECONDS, READS_PER_SECOND)

    def updates(articles):
        while True:
            body = json.dumps({"available": bool(random.integers(2))}).encode()
            yield post(f"/v1/articles/{articles[random.integers(len(articles))]}", body, method="PATCH")

    for standing in (100, 100_000):
        cells = itertools.islice(((number, name) for number in itertools.count() for name in ids), standing)
        rows = [{"article_id": name, "attributes": {f"note_{number}": "edited"}} for number, name in cells]
        burst(bench.port, iter([post("/v1/articles", json.dumps({"articles": rows}).encode(), method="PATCH")]), 1, 1)
        burst(bench.port, bench.personal(), 1, 1)
        idle = reads()
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(burst, bench.port, updates(ids[:standing]), 32, SECONDS, UPDATES_PER_SECOND)
            busy = reads()
        yield f"{standing:,} edits: updates {writing.result()}; reads {busy}; {busy.p50_ms / idle.p50_ms:.2f}× idle"
