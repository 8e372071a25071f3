"""A listwise ranker: a linear model, corrected by boosted trees that are evaluated many candidates at a time."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, offsets_of, spans

# A tree's leaves are the bits of one 32-bit word.
MAX_LEAVES = 32
BLOCK = 256
# With fewer lists than this, trees learn in smaller steps and from more of each list.
SMALL = 4000
# Times the root of the examples' weight. Holding the linear part back so firmly leaves the finer points to the trees.
RIDGE = 8
# A feature that hardly varies in training, as prices do in a shop's first days, may vary by this much later.
LEAST_SPREAD = 0.2


class Examples(NamedTuple):
    """Lists of candidates. `features` is (features, candidates); a list's `targets` add up to its weight."""

    offsets: Array
    features: Array
    targets: Array

    @property
    def lists(self) -> int:
        return len(self.offsets) - 1

    def where(self, kept: Array) -> "Examples":
        """Only the candidates `kept`. Lists left empty are dropped."""
        return Examples(np.unique(offsets_of(kept)[self.offsets]), self.features[:, kept], self.targets[kept])

    def of_columns(self, columns: Array) -> "Examples":
        """Only those features, which are in order."""
        return self if len(columns) == len(self.features) else self._replace(features=self.features[columns])

    def thinned(self, negatives: int, seed: int) -> "Examples":
        """Every hit, and about `negatives` others from each list. A uniform sample leaves the best scores the same."""
        sizes = np.repeat(np.diff(self.offsets), np.diff(self.offsets))
        return self.where((self.targets > 0) | (np.random.default_rng(seed).random(len(sizes)) * sizes < negatives))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        if len(parts) == 1:
            return parts[0]
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.features for part in parts], axis=1),
            np.concatenate([part.targets for part in parts]),
        )


class Ranker(NamedTuple):
    """Scores are log-odds within a list. Tree `t` has the splits from `splits[t]` to `splits[t + 1]`."""

    columns: Array  # For each of its features, which row that is of the features that it is given.
    weights: Array
    splits: Array
    feature: Array
    threshold: Array
    leaves_left: Array  # The leaves that can still be reached when a split's test sends a candidate right.
    leaf_values: Array  # (trees, MAX_LEAVES)
    importance: Array

    @classmethod
    def linear(cls, weights: Array) -> "Ranker":
        no_splits = np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, np.uint32)
        no_leaves = np.zeros((0, MAX_LEAVES), np.float32)
        return cls(np.arange(len(weights)), weights.astype(np.float32), *no_splits, no_leaves, np.zeros(len(weights)))

    def score(self, features: Array, count: int | None = None) -> Array:
        """Scores of the first `count` columns of `features`, by default all."""
        return _score(self, np.ascontiguousarray(features, np.float32), features.shape[1] if count is None else count)


def columns_of(names: Sequence[str], among: Sequence[str]) -> Array:
    """The position of each name. Raises ValueError for one that is not there."""
    return np.array([among.index(name) for name in names], np.int64)


def fit_linear(examples: Examples) -> Ranker:
    """Softmax regression within each list."""
    from scipy.optimize import minimize

    features, total = examples.features, float(examples.targets.sum())
    penalty = RIDGE * total**0.5 * (features.std(axis=1) + LEAST_SPREAD) ** 2
    # Many features rise together. Along axes that undo this, the search converges in a fraction of the steps.
    covariance = np.cov(features[:, :: features.shape[1] // 50_000 + 1], bias=True)
    axes = np.linalg.inv(np.linalg.cholesky(covariance + np.diag(penalty) / total)).T

    def loss(position: Array) -> tuple[float, Array]:
        weights = axes @ position
        value, gradient, _ = softmax_loss(weights.astype(np.float32) @ features, examples.offsets, examples.targets)
        return float(value + penalty @ weights**2 / 2) / total, (features @ gradient + penalty * weights) @ axes / total

    options = {"maxiter": 100, "ftol": 1e-6}
    return Ranker.linear(axes @ minimize(loss, np.zeros(len(axes)), jac=True, method="L-BFGS-B", options=options).x)


def fit_ranker(examples: Examples, seed: int, check: Examples | None = None, linear: Ranker | None = None) -> Ranker:
    """With `check`, keep only as many trees as improve its loss. `linear` saves fitting that part again."""
    return _boosted(linear or fit_linear(examples), examples, 360 if examples.lists < SMALL else 210, seed, check)


def with_more_trees(ranker: Ranker, examples: Examples, seed: int) -> Ranker:
    """A third as many again."""
    return _boosted(ranker, examples, len(ranker.leaf_values) // 3, seed)


def _boosted(ranker: Ranker, examples: Examples, trees: int, seed: int, check: Examples | None = None) -> Ranker:
    import lightgbm

    if not trees:
        return ranker
    small = examples.lists < SMALL
    hard, base = _hardest(examples, ranker, 60 if small else 24, seed)
    training = lightgbm.Dataset(hard.features.T, hard.targets, init_score=base)
    parameters = {
        "objective": lambda scores, _: softmax_loss(scores, hard.offsets, hard.targets)[1:],
        "metric": "none",
        "learning_rate": 0.035 if small else 0.09,
        "num_leaves": MAX_LEAVES,
        # Random thresholds keep the trees from learning single articles by heart.
        "extra_trees": True,
        "min_sum_hessian_in_leaf": 2,
        "lambda_l2": 30,
        "feature_fraction": 0.3,
        "feature_pre_filter": False,
        "max_bin": 63,
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed,
        "verbosity": -1,
    }
    grown = [tree["tree_structure"] for tree in lightgbm.train(parameters, training, trees).dump_model()["tree_info"]]
    if check is not None:
        grown = grown[: _trees_that_help(ranker, grown, check)]
    return _with_trees(ranker, grown)


def _hardest(examples: Examples, ranker: Ranker, negatives: int, seed: int) -> tuple[Examples, Array]:
    """Sample each list's likely negatives more often. Returns them, and their scores corrected for those chances."""
    scores, sizes = ranker.score(examples.features), np.diff(examples.offsets)
    odds = np.exp((scores - np.repeat(np.maximum.reduceat(scores, examples.offsets[:-1]), sizes)) / 2)
    chance = np.clip(negatives * odds / np.repeat(np.add.reduceat(odds, examples.offsets[:-1]), sizes), 0.03, 1)
    kept = (examples.targets > 0) | (np.random.default_rng(seed).random(len(scores)) < chance)
    return examples.where(kept), (scores - np.log(chance))[kept]


def _trees_that_help(ranker: Ranker, trees: Sequence[dict[str, Any]], check: Examples, stride: int = 30) -> int:
    nothing = Ranker.linear(np.zeros_like(ranker.weights))
    gains = (_with_trees(nothing, trees[span]).score(check.features) for span in spans(len(trees), stride))
    stages = accumulate(gains, initial=ranker.score(check.features))
    return stride * int(np.argmin([softmax_loss(scores, check.offsets, check.targets)[0] for scores in stages]))


@compiled
def softmax_loss(scores: Array, offsets: Array, targets: Array) -> tuple[float, Array, Array]:
    """Cross-entropy between each list's softmax and its targets, with its gradient and curvature."""
    loss, gradient, curvature = 0.0, np.empty(len(scores), np.float32), np.empty(len(scores), np.float32)
    for start, end in zip(offsets[:-1], offsets[1:]):  # noqa: B905, RUF007 (neither compiles)
        highest, total, weight = scores[start:end].max(), 0.0, 0.0
        for i in range(start, end):
            gradient[i] = np.exp(np.float32(scores[i] - highest))
            total, weight = total + gradient[i], weight + targets[i]
        normaliser = highest + np.log(total)
        for i in range(start, end):
            share = gradient[i] / total
            loss += targets[i] * (normaliser - scores[i])
            gradient[i], curvature[i] = weight * share - targets[i], weight * share * (1 - share) + 1e-9
    return loss, gradient, curvature


def with_importance(ranker: Ranker, examples: Examples, seed: int) -> Ranker:
    """The rise in loss when a feature is shuffled, which unlike the trees' gain covers the linear part too."""
    offsets = examples.offsets[: np.searchsorted(examples.offsets, 15_000) + 1]
    features, targets = examples.features[:, : offsets[-1]].copy(), examples.targets[: offsets[-1]]
    order = np.random.default_rng(seed).permutation(offsets[-1])
    baseline = softmax_loss(ranker.score(features), offsets, targets)[0]
    rises = []
    for values in features:
        kept = values.copy()
        values[:] = kept[order]
        rises.append(softmax_loss(ranker.score(features), offsets, targets)[0] - baseline)
        values[:] = kept
    return ranker._replace(importance=np.maximum(rises, 0) / targets.sum())


def _with_trees(ranker: Ranker, trees: Sequence[dict[str, Any]]) -> Ranker:
    """Lay LightGBM's trees out as in QuickScorer (Lucchese et al., 2015): leaves numbered from the left."""
    features: list[int] = []
    thresholds: list[float] = []
    masks: list[int] = []
    splits, leaf_values = list[int](), np.zeros((len(trees), MAX_LEAVES), np.float32)

    def visit(node: dict[str, Any], values: Array, first_leaf: int) -> int:
        if "leaf_value" in node:
            values[first_leaf] = node["leaf_value"]
            return first_leaf + 1
        first_right = visit(node["left_child"], values, first_leaf)
        features.append(node["split_feature"])
        thresholds.append(node["threshold"])
        masks.append(~((1 << first_right) - (1 << first_leaf)) & 0xFFFFFFFF)
        return visit(node["right_child"], values, first_right)

    for tree, values in zip(trees, leaf_values, strict=True):
        visit(tree, values, 0)
        splits.append(len(features))
    # Rounding down keeps `feature > threshold` the same for every 32-bit feature.
    rounded = np.array(thresholds, np.float32)
    rounded = np.where(rounded > np.array(thresholds), np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return ranker._replace(
        splits=np.concatenate([ranker.splits, ranker.splits[-1] + np.array(splits, np.int32)]),
        feature=np.concatenate([ranker.feature, np.array(features, np.int32)]),
        threshold=np.concatenate([ranker.threshold, rounded]),
        leaves_left=np.concatenate([ranker.leaves_left, np.array(masks, np.uint32)]),
        leaf_values=np.concatenate([ranker.leaf_values, leaf_values]),
    )


# Multiplying a word that has one bit set by this de Bruijn sequence leaves a distinct number in its top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_NUMBER = np.argsort([(_DE_BRUIJN << bit & 0xFFFFFFFF) >> 27 for bit in range(32)])


@compiled
def _score(ranker: Ranker, features: Array, count: int) -> Array:
    """Every split is tested on a whole block of candidates, without branches. The leftmost leaf left is the exit."""
    if len(ranker.columns) != len(ranker.weights) or (ranker.columns >= len(features)).any():
        raise ValueError("The ranker reads features that it was not given")
    scores = np.zeros(count, np.float32)
    block = np.zeros((len(ranker.columns), BLOCK), np.float32)
    reachable, total = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32)
    for start in range(0, count, BLOCK):
        size = min(BLOCK, count - start)
        total[:] = 0
        for column, given in enumerate(ranker.columns):
            for i in range(size):
                block[column, i] = features[given, start + i]
            for i in range(BLOCK):
                total[i] += ranker.weights[column] * block[column, i]
        for tree in range(len(ranker.leaf_values)):
            reachable[:] = 0xFFFFFFFF
            for split in range(ranker.splits[tree], ranker.splits[tree + 1]):
                column, threshold, mask = ranker.feature[split], ranker.threshold[split], ranker.leaves_left[split]
                for i in range(BLOCK):
                    reachable[i] &= mask if block[column, i] > threshold else np.uint32(0xFFFFFFFF)
            for i in range(size):
                lowest = np.int64(reachable[i]) & -np.int64(reachable[i])
                total[i] += ranker.leaf_values[tree, _BIT_NUMBER[(lowest * _DE_BRUIJN & 0xFFFFFFFF) >> 27]]
        scores[start : start + size] = total[:size]
    return scores
