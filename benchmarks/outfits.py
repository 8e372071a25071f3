"""Complements and baskets on Mango's withheld outfits: python benchmarks/outfits.py MANGO [SEED ...]

The splits are those of `outfitter evaluate --seeds 3`. Tune on other seeds.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.evaluation.complements import outfit_split
from outfitter.labelling.build import embed_and_label
from outfitter.runtime.workers import InProcess
from outfitter.shop import read_shop
from outfitter.training.fitting import fit
from outfitter.training.methods import complement_lists
from outfitter_models.complements.styling import suiting
from outfitter_models.data.catalogue import SLOTS_MIX, TOP

DEPTH, BASKETS, BASKET_SIZE = 50, 200, 3
METHODS = ("outfitter", "craft", "nn-source")
# A picture's name has its year, and the first two digits of a product code say which collection it is in.
SEASON = pl.col("image").str.extract(r"(\d{4}_\d\d)[^/]*$").rank("dense").fill_null(0)


def found_among(model, state, test, groups, method):
    """Whether each pair's top is found among the tops of its own group."""
    found = []
    for group in np.unique(groups[test.target]):
        pairs = test.where(groups[test.target] == group)
        bottoms, query = np.unique(pairs.source, return_inverse=True)
        lists = complement_lists(model, state, bottoms, TOP, groups == group, DEPTH, method, 0)
        found += (lists[query] == pairs.target[:, None]).any(axis=1).tolist()
    return found


def hidden_pieces(complements, outfits, seed):
    """Whether a piece is found from three others of its outfit, and from each of those alone."""
    random, slots = np.random.default_rng(seed), complements.catalogue.slot
    for outfit in outfits.group_by("outfit", maintain_order=True).agg("article")["article"].head(BASKETS):
        pieces = random.permutation(outfit.to_numpy())
        hidden, *rest = pieces[np.sort(np.unique(slots[pieces], return_index=True)[1])]
        rest = np.array([piece for piece in rest if SLOTS_MIX[slots[hidden], slots[piece]]][:BASKET_SIZE])
        if len(rest) == BASKET_SIZE:
            asked, allowed = [rest, *rest[:, None]], np.ones(len(slots), bool)
            yield [hidden in suiting(complements, basket, slots[hidden], allowed, DEPTH)[0] for basket in asked]


def main(folder, seeds):
    shop, embeddings, _ = embed_and_label(read_shop(folder), InProcess())
    seasons = shop.articles.select(SEASON).to_series().to_numpy()
    recalls, hidden = defaultdict(list), []
    for seed in seeds:
        data, test, withheld = outfit_split(shop, embeddings, seed)
        model = fit(data, 1, InProcess()).model
        state = data.state(data.shop.now, model)
        for name, groups in (("all tops", np.zeros_like(seasons)), ("tops of the same season", seasons)):
            for method in METHODS:
                recalls[f"{method}, among {name}"] += found_among(model, state, test, groups, method)
        hidden += hidden_pieces(model.complements(state), withheld, seed)
    for name, found in recalls.items():
        print(f"recall@{DEPTH} of {name}: {np.mean(found):.3f} of {len(found):,} pairs")
    whole, *alone = np.mean(hidden, axis=0).round(3)
    print(f"of {len(hidden)} hidden pieces, found from the basket: {whole}; from each of its pieces alone:", *alone)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or range(3))
