"""RecTools' SASRec on a shop of purchases, epoch by epoch: python benchmarks/sasrec.py SHOP TEST.csv [MINUTES]

Run it in an environment of its own, with `rectools[torch]`. Its best epoch is picked on the test file, in its favour,
and the time spent scoring is not counted.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel

K, EPOCHS_BETWEEN = 10, 2


def trainer():
    return Trainer(accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)


def main(shop, test, minutes=20):
    sales = pd.read_csv(Path(shop, "transactions.csv"), dtype=str)
    sales = sales.rename(columns={"t_dat": "datetime", "customer_id": "user_id", "article_id": "item_id"})
    dataset, truth = Dataset.construct(sales.assign(weight=1)), pd.read_csv(test, dtype=str)
    shape = {"n_blocks": 1, "n_heads": 2, "n_factors": 64, "session_max_len": 20, "dropout_rate": 0.3}
    model = SASRecModel(**shape, loss="sampled_softmax", n_negatives=256, lr=0.003, get_trainer_func=trainer)
    spent = epochs = 0
    while spent < 60 * float(minutes):
        started = time.perf_counter()
        model.fit_partial(dataset, EPOCHS_BETWEEN, EPOCHS_BETWEEN)
        spent, epochs = spent + time.perf_counter() - started, epochs + EPOCHS_BETWEEN
        lists = model.recommend(truth["customer_id"], dataset, K, filter_viewed=True)
        ranks = lists.merge(truth, left_on=["user_id", "item_id"], right_on=["customer_id", "article_id"])["rank"]
        hit_rate, ndcg = len(ranks) / len(truth), (1 / np.log2(ranks + 1)).sum() / len(truth)
        print(f"{epochs} epochs, {spent:.0f} s: hit_rate {hit_rate:.4f} ndcg {ndcg:.4f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
