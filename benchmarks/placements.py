"""Visits, shelves, placements and their results: rows of `run.py`."""

import itertools
import json
import shutil
import time
from contextlib import closing

import numpy as np
from load import burst, get, post

from outfitter.home import Home
from outfitter.placements.measures import Measures
from outfitter.stores.journal.opening import open_events

SECONDS, TURNS, LISTS, LISTS_EACH = 1, 5, 10_000_000, 5


def median_ms(bench, **requests):
    """They take turns, since the machine's speed drifts."""
    found = [[burst(bench.port, each, 1, SECONDS).p50_ms for each in requests.values()] for _ in range(TURNS)]
    return dict(zip(requests, np.median(found, axis=0), strict=True))


def send(bench, path, body, method="PUT"):
    burst(bench.port, iter([post(path, json.dumps(body).encode(), method=method)]), 1, 1)


def ten_rules(bench):
    """For a home of H&M's articles."""
    bench.serve()
    best = [bench.view.ids[row] for row in bench.view.market.by_sales[:2]]
    rules = {
        "filter": ["-slot:underwear", "-colour_group_name:yellow"],
        "pins": [{"article_id": name, "position": 2 + 3 * place} for place, name in enumerate(best)],
        "bury": ["colour_group_name:orange", "slot:nightwear"],
        "at_most": {"product_type_name": 3, "product_code": 2},
        "never_together": [
            ["graphical_appearance_name:stripe", "graphical_appearance_name:check"],
            ["slot:swimwear", "slot:outerwear"],
        ],
    }
    send(bench, "/v1/placements/ruled", {"kind": "recommendations"} | rules)
    send(bench, "/v1/experiments/split", {"placement": "ruled", "arms": {"a": {"share": 0.5}, "b": {"share": 0.5}}})
    ruled = (get(f"/v1/placements/ruled/items?customer_id={name}") for name in bench.customers)
    found = median_ms(bench, plain=bench.personal(), ruled=ruled)
    yield f"personal list {found['plain']:.2f} ms; with ten rules and an experiment {found['ruled']:.2f} ms"

    # The sums that so many synthetic lists would leave, written directly. Results read nothing else.
    home = Home(shutil.copytree(bench.home.root, bench.home.root.with_name("sums"), symlinks=True))
    with closing(open_events(home)) as events, events.changing():
        events.database.execute(
            f"""WITH RECURSIVE shoppers(n) AS
            (SELECT 1 UNION ALL SELECT n + 1 FROM shoppers WHERE n < {LISTS // LISTS_EACH})
            INSERT INTO assigned SELECT 'split/0', char(97 + n % 2), n, n, 0, 0, {LISTS_EACH}, n % 7 = 0, 0, n % 31 = 0,
            (n % 31 = 0) * (20 + n % 83) FROM shoppers"""
        )
    started = time.perf_counter()
    arms = Measures(home).results("split").arms.values()
    yield f"results over {sum(arm.lists for arm in arms):,} lists: {time.perf_counter() - started:.1f} s"


def visits(bench):
    bench.serve()
    random, names = np.random.default_rng(0), [f"v{number}" for number in range(200)]
    for name, views in (*((name, 20) for name in names), *[("bot", 1000)] * 5):
        viewed = random.choice(bench.view.market.by_sales[:5000], views)
        events = [
            {
                "event_id": str(next(bench.event_ids)),
                "type": "view",
                "visitor_id": name,
                "article_id": bench.view.ids[row],
            }
            for row in viewed
        ]
        send(bench, "/v1/events", {"events": events}, "POST")
    asked = {
        "a customer": bench.personal(),
        "a visit of 20 views": (get(f"/v1/visitors/{name}/recommendations") for name in itertools.cycle(names)),
        "a bot": itertools.repeat(get("/v1/visitors/bot/recommendations")),
        **{shelf: itertools.repeat(get(f"/v1/{shelf}")) for shelf in ("best-sellers", "trending", "new-arrivals")},
    }
    yield from (f"{name}: p50 {ms:.2f} ms" for name, ms in median_ms(bench, **asked).items())
