"""Requests over HTTP with Redis: beside the stock assembly, across every route, and for twenty minutes."""

import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from bench import OUTFITTER, gigabytes, running
from load import burst, get, post

from models import timed
from outfitter.catalogue.index_upkeep import index_vectors
from outfitter.runtime.ports import free_port
from outfitter.stores.index import Index
from outfitter_models.arrays import closest
from outfitter_models.data.catalogue import TOP, WOMEN
from outfitter_models.market.sales import SALES_7D

SECONDS, CLIENTS = 6, 16
NAMED = "complements?customer_id={}"
SOAK_MINUTES, SOAK_PER_SECOND = 20, 100


def against_stock(bench):
    def bursts(port):
        burst(port, bench.personal(), 1, 1)
        sold = np.exp(bench.view.market.features[[bench.view.row(name) for name in bench.bottoms], SALES_7D]) - 1
        drawn = np.random.default_rng(0).choice(bench.bottoms, 20_000, p=sold / sold.sum())
        asked = {"as often as it sells": drawn, "best sellers, each once": bench.bottoms[:1000]}
        asked |= {"worst sellers, each once": bench.bottoms[::-1][:1000]}
        return {
            "personal, 16 clients": burst(port, bench.personal(), CLIENTS, SECONDS),
            "personal, one client": burst(port, bench.personal(), 1, SECONDS),
        } | {f"complements, {how}": burst(port, bench.about(NAMED, asked[how]), CLIENTS, SECONDS) for how in asked}

    bench.start_stores()
    command = [sys.executable, Path(__file__).resolve().with_name("stock.py"), bench.home.root, port := free_port()]
    with running(command, "Serving on http", bench.home.root / "stock.log", bench.env):
        stock, constant = bursts(port), burst(port, itertools.repeat(get("/constant")), 1, SECONDS)
    bench.serve()
    ours = bursts(bench.port)
    for row, found in ours.items():
        yield f"{row}: {found}; stock {stock[row]}; {found.per_second / stock[row].per_second:.1f}×"
    yield f"default Serve returning a constant, one client: {constant}"
    half = ours["personal, 16 clients"].per_second / 2
    yield f"personal, at half of that peak: {burst(bench.port, bench.personal(), CLIENTS, 2 * SECONDS, half)}"


def wide(bench):
    bench.serve()
    yield f"refill: {bench.refill_s:.0f} s, into {gigabytes([bench.redis]):.2f} GB of Redis"
    yield f"serve starts in {bench.start_s:.0f} s"
    yield from _index_recall(bench)
    burst(bench.port, itertools.islice(bench.events(1000, itertools.repeat("heavy")), 2), 1, 60)
    rare = bench.bottoms[len(bench.bottoms) * 3 // 4 :]
    routes = {
        "personal": bench.personal(),
        "personal, k=500": bench.personal("?k=500"),
        "personal, a filter that matches one article": bench.personal(f"?filter=article_id:{rare[0]}"),
        "personal, 2,000 purchases": itertools.repeat(get("/v1/customers/heavy/recommendations")),
        "complements, a best seller": bench.about(NAMED, bench.bottoms),
        "complements, a rare article": bench.about(NAMED, rare),
        "complements, a narrow filter": bench.about(f"complements?filter=article_id:{rare[0]}", bench.bottoms),
        "complements, k=500": bench.about("complements?k=500", bench.bottoms),
        **{route: bench.about(route, bench.bottoms) for route in ("similar", "outfit", "audience")},
        **_photo_queries(bench),
    }
    for name, requests in routes.items():
        first = burst(bench.port, itertools.islice(requests, 1), 1, 1)
        yield f"{name}: first {first.p50_ms:,.0f} ms; then {burst(bench.port, requests, 1, 2)}"
    with ThreadPoolExecutor() as pool:
        reads = pool.submit(burst, bench.port, bench.personal(), 4, SECONDS, 50)
        yield f"events: {100 * burst(bench.port, bench.events(), 2, SECONDS).per_second:,.0f}/s; reads {reads.result()}"
    yield f"replicas: {bench.replicas()}"
    for command in (["--help"], ["releases"], ["status"]):
        seconds, _ = timed(lambda command=command: subprocess.check_output([*OUTFITTER, *command], env=bench.env))
        yield f"outfitter {command[0]}: {seconds:.2f} s"
    if len(bench.home.promotions()) > 1:
        with ThreadPoolExecutor() as pool:
            reads = pool.submit(burst, bench.port, bench.personal(), 4, 20, 20)
            subprocess.check_output([*OUTFITTER, "rollback"], env=bench.env)
            yield f"personal, across a change of release: {reads.result()}, slowest {reads.result().slowest_ms:.0f} ms"


def soak(bench):
    """Personal lists, with complements, events and scrapes of the metrics among them."""
    bench.serve()
    kinds = [bench.personal()] * 80 + [bench.about(NAMED, itertools.cycle(bench.bottoms[:1000]))] * 15
    kinds += [bench.events(10)] * 4 + [itertools.repeat(get("/metrics"))]
    mixed, started = (next(kinds[i]) for i in np.random.default_rng(0).integers(100, size=10**6)), time.monotonic()
    for _ in range(SOAK_MINUTES // 2):
        found = burst(bench.port, mixed, CLIENTS, 120, SOAK_PER_SECOND)
        yield f"minute {(time.monotonic() - started) / 60:.0f}: {found}; {bench.replicas()}"


def _photo_queries(bench):
    if (paths := bench.view.release.articles["image"].drop_nulls()).is_empty():
        return {}
    head = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="p"\r\n\r\n'
    bodies = (head + Path(path).read_bytes() + b"\r\n--x--\r\n" for path in paths)
    return {"photo": (post("/v1/photos/complements", body, "multipart/form-data; boundary=x") for body in bodies)}


def _index_recall(bench):
    """Of the exact neighbours by distance, so that tied twins count alike."""
    view, index = bench.view, Index(bench.home, bench.milvus_uri)
    rows = np.flatnonzero(view.catalogue.suiting(WOMEN, TOP))
    for field in ("content", "target"):
        vectors = index_vectors(view, field, np.arange(view.catalogue.size))
        queries = vectors[np.random.default_rng(0).choice(rows, 100)]
        found = np.concatenate(
            [index.search(view.release.name, field, part, TOP, WOMEN, 12) for part in np.split(queries, 5)]
        )
        apart, exact = (
            np.linalg.norm(vectors[articles] - queries[:, None], axis=2)
            for articles in (found, closest(queries, vectors[rows], rows, 12))
        )
        yield f"index recall@12, {field}: {np.mean((apart <= exact[:, -1:] + 1e-4) & (found >= 0)):.3f}"
