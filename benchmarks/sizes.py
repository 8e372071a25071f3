"""What sizes cost, in-process: python benchmarks/sizes.py HOME

The home is copied, and its articles are given a million synthetic variants, of which seven in ten are in stock.
Requests with and without sizes take turns, and are timed in this thread's processor time.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from outfitter import Recommender
from outfitter.home import Home
from outfitter.stores.shop_variants import with_keys

VARIANTS, REQUESTS = 1_000_000, 1000
LETTERS, NUMBERS = ["XS", "S", "M", "L", "XL", "XXL"], [str(number) for number in range(36, 46)]


def add_variants(tables, count):
    slots = pl.read_parquet(tables / "articles.parquet")["slot"]
    number = np.arange(count)
    articles = (number * len(slots) // count).astype(np.int32)
    is_shoe = slots.eq_missing("shoes").to_numpy()[articles]
    variants = {
        "variant_id": [f"sku-{i}" for i in range(count)],
        "article": articles,
        "size": np.where(is_shoe, np.take(NUMBERS, number, mode="wrap"), np.take(LETTERS, number, mode="wrap")),
        "stock": (np.random.default_rng(0).random(count) < 0.7).astype(np.int32),
    }
    with_keys(pl.DataFrame(variants)).write_parquet(tables / "variants.parquet")


def median_ms(*calls, repeats=REQUESTS):
    times = np.zeros((repeats, len(calls)))
    for number in range(repeats):
        for turn in np.roll(range(len(calls)), number):
            started = time.thread_time()
            calls[turn](number)
            times[number, turn] = time.thread_time() - started
    return 1000 * np.median(times, axis=0)


def compare(what, plain, sized):
    without, within = median_ms(plain, sized)
    print(f"{what}: {within:.3f} ms against {without:.3f} ms, {within / without - 1:+.1%}")


def update_ms(shop):
    """One variant's update is committed, and then followed by the next request."""

    def update(number):
        shop.writer.edit({f"sku-{number}": {"stock": number % 2}})
        shop.catalogues.get()

    return median_ms(update, repeats=200)[0]


def main(home):
    tables = home.shop / "tables"
    customers = pl.read_parquet(tables / "customers.parquet")["customer_id"].sample(REQUESTS, with_replacement=True)
    add_variants(tables, few := pl.read_parquet(tables / "articles.parquet").height)
    print(f"one variant's update, among {few:,}: {update_ms(Recommender(home)):.2f} ms")
    add_variants(tables, VARIANTS)
    shop, sizes = Recommender(home), ["M", "39"]
    view = shop.catalogues.get().view
    articles = [view.ids[row] for row in view.market.by_sales[:100]]
    compare(
        "size, on a personal list",
        lambda i: shop.recommendations(customers[i]),
        lambda i: shop.recommendations(customers[i], size=sizes),
    )
    compare(
        "size, on personalised complements",
        lambda i: shop.complements(articles[i % 100], customer_id=customers[i]),
        lambda i: shop.complements(articles[i % 100], customer_id=customers[i], size=sizes),
    )
    bought = [f"sku-{number}" for number in np.random.default_rng(0).integers(VARIANTS, size=10)]
    for name, ids in (("sized", bought), ("plain", [view.ids[row] for row in view.find(bought)])):
        shop.writer.record([{"event_id": name + i, "customer_id": name, "article_id": i} for i in ids])
    compare("usual sizes, from ten purchases", *(lambda _, n=n: shop.recommendations(n) for n in ("plain", "sized")))
    print(f"one variant's update, among {VARIANTS:,}: {update_ms(shop):.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Home(shutil.copytree(sys.argv[1], Path(folder, "home"), symlinks=True)))
