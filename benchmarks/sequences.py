"""Published sequence sets, built and asked as a user would: python benchmarks/sequences.py SHOP TEST.csv [OPTION ...]

A test file has `customer_id,article_id` (each one's next purchase), or `viewed,next` (a visit so far, and its next
view). The options go to `outfitter build`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from bench import OUTFITTER, gigabytes

from outfitter import Recommender
from outfitter_models.ranking.metrics import of_one_hit


def build(shop, home, options):
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*OUTFITTER, "build", shop, "--home", home, *options], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, gigabytes([process, *process.children(recursive=True)]))
        time.sleep(1)
    assert not process.returncode
    print(f"build: {time.perf_counter() - started:.0f} s, {peak:.1f} GB", flush=True)


def score(home, cases):
    if "viewed" in cases:
        visits = cases["viewed"].str.split(" ").to_list()
        shoppers = [{"history": [{"article_id": name, "type": "view"} for name in visit]} for visit in visits]
        truth, options = cases["next"], {"k": 20}
    else:
        shoppers = cases.select("customer_id").to_dicts()
        truth, options = cases["article_id"], {"k": 10, "exclude_purchased": True}
    shop, lists = Recommender.open(home), []
    for start in range(0, len(shoppers), 100):
        replies = shop.batch(shoppers[start : start + 100], **options)
        lists += [[item.article_id for item in reply.items] for reply in replies]
    measures = of_one_hit(np.array(lists) == np.array(truth.to_list())[:, None])
    print(
        f"{len(lists):,} cases, at {options['k']}:",
        *(f"{name} {values.mean():.4f}" for name, values in measures.items()),
    )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        build(sys.argv[1], Path(folder, "home"), sys.argv[3:])
        score(Path(folder, "home"), pl.read_csv(sys.argv[2], infer_schema=False))
