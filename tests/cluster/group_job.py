"""Run by test_cluster.py: train on two Ray Train workers, one of which dies once, and report on their weights."""

import json
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from known_pairs import known_pairs
from outfitter.runtime.workers import RayWorkers
from outfitter_models.craft.training import Recipe, fit_networks


def work(folder, group):
    def save(state):
        group.save(state)
        if group.rank == 1 and state["rounds"] == 3 and not group.restored:
            os._exit(1)

    garments, pairs, _ = known_pairs()
    trained = fit_networks(garments, pairs, Recipe(steps=30), replace(group, save=save))
    torch.save(trained.arrays, folder / f"{group.rank}.pt")
    return {
        "size": group.size,
        "resumed_after": group.restored.get("rounds"),
        "model_cache": os.environ["XDG_CACHE_HOME"],
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with RayWorkers(folder / "train", 2) as workers:
        (folder / "result.json").write_text(json.dumps(workers.run(partial(work, folder))))
