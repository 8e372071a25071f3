"""A listwise ranker: a linear model, corrected by boosted trees that are evaluated many candidates at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outfitter_models.arrays import Array, compiled, offsets_of

# A tree's leaves are the bits of one 32-bit word.
MAX_LEAVES = 32
BLOCK = 256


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

    def thinned(self, rivals: int, seed: int) -> "Examples":
        """Every hit, and about `rivals` others from each list. A uniform sample leaves the best scores the same."""
        sizes = np.repeat(np.diff(self.offsets), np.diff(self.offsets))
        return self.where((self.targets > 0) | (np.random.default_rng(seed).random(len(sizes)) * sizes < rivals))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.features for part in parts], axis=1),
            np.concatenate([part.targets for part in parts]),
        )


class Ranker(NamedTuple):
    """Scores are log-odds within a list. Tree `t` has the splits from `splits[t]` to `splits[t + 1]`."""

    weights: Array
    splits: Array
    feature: Array
    threshold: Array
    leaves_left: Array  # The leaves that can still be reached when a split's test sends a candidate right.
    leaf_values: Array  # (trees, MAX_LEAVES)
    importance: Array

    @classmethod
    def linear(cls, weights: Array) -> "Ranker":
        return _compile(np.asarray(weights, np.float32), [], np.abs(weights))

    def score(self, features: Array, count: int | None = None) -> Array:
        """Scores of the first `count` columns of `features`, by default all."""
        return _score(self, np.ascontiguousarray(features, np.float32), features.shape[1] if count is None else count)


def fit_linear(examples: Examples, ridge: float = 10.0) -> Ranker:
    """Softmax regression within each list."""
    from scipy.optimize import minimize

    features, scale = examples.features, examples.features.std(axis=1) + 1e-6
    total = float(examples.targets.sum())

    def loss(scaled: Array) -> tuple[float, Array]:
        value, gradient, _ = softmax_loss(
            (scaled / scale).astype(np.float32) @ features, examples.offsets, examples.targets
        )
        return (value + ridge * scaled @ scaled / 2) / total, (features @ gradient / scale + ridge * scaled) / total

    scaled = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return Ranker.linear(scaled / scale)._replace(importance=np.abs(scaled))


def fit_ranker(examples: Examples, trees: int, seed: int, check: Examples | None = None, **options: Any) -> Ranker:
    """With `check`, keep only as many of the trees as improve its loss."""
    import lightgbm

    linear = fit_linear(examples)
    if not trees:
        return linear

    def objective(scores: Array, _: object) -> tuple[Array, Array]:
        return softmax_loss(scores, examples.offsets, examples.targets)[1:]

    def dataset(part: Examples, **more: Any) -> lightgbm.Dataset:
        return lightgbm.Dataset(part.features.T, part.targets, init_score=linear.score(part.features), **more)

    parameters = {
        "objective": objective,
        "metric": "none",
        "learning_rate": 0.035 if examples.lists < 5000 else 0.08,
        "num_leaves": MAX_LEAVES,
        # Random thresholds keep the trees from learning single articles by heart.
        "extra_trees": True,
        "min_sum_hessian_in_leaf": 2,
        "lambda_l2": 30,
        "feature_fraction": 0.3,
        "max_bin": 63,
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed,
        "verbosity": -1,
    } | options
    training = dataset(examples)
    stopping: dict[str, Any] = {}
    if check is not None:
        stopping = {
            "valid_sets": [dataset(check, reference=training)],
            "feval": lambda scores, _: ("loss", softmax_loss(scores, check.offsets, check.targets)[0], False),
            "callbacks": [lightgbm.early_stopping(40, verbose=False)],
        }
    booster = lightgbm.train(parameters, training, trees, **stopping)
    ranker = _compile(
        linear.weights, [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]], np.zeros(0)
    )
    return ranker._replace(importance=_importance(ranker, examples, seed))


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


def _importance(ranker: Ranker, examples: Examples, seed: int) -> Array:
    """The rise in loss when a feature is shuffled, which unlike the trees' gain covers the linear part too."""
    offsets = examples.offsets[: np.searchsorted(examples.offsets, 40_000) + 1]
    features, targets = examples.features[:, : offsets[-1]].copy(), examples.targets[: offsets[-1]]
    order = np.random.default_rng(seed).permutation(offsets[-1])
    baseline = softmax_loss(ranker.score(features), offsets, targets)[0]
    rises = []
    for values in features:
        kept = values.copy()
        values[:] = kept[order]
        rises.append(softmax_loss(ranker.score(features), offsets, targets)[0] - baseline)
        values[:] = kept
    return np.asarray(np.maximum(rises, 0) / targets.sum())


def _compile(weights: Array, trees: Sequence[dict[str, Any]], importance: Array) -> Ranker:
    """Lay LightGBM's trees out as in QuickScorer (Lucchese et al., 2015): leaves numbered from the left."""
    features: list[int] = []
    thresholds: list[float] = []
    masks: list[int] = []
    splits, leaf_values = [0], np.zeros((len(trees), MAX_LEAVES), np.float32)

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
    arrays = np.array(splits, np.int32), np.array(features, np.int32), rounded, np.array(masks, np.uint32)
    return Ranker(weights, *arrays, leaf_values, np.asarray(importance, np.float64))


# Multiplying a word that has one bit set by this de Bruijn sequence leaves a distinct number in its top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_NUMBER = np.argsort([(_DE_BRUIJN << bit & 0xFFFFFFFF) >> 27 for bit in range(32)])


@compiled
def _score(ranker: Ranker, features: Array, count: int) -> Array:
    """Every split is tested on a whole block of candidates, without branches. The leftmost leaf left is the exit."""
    scores = np.zeros(count, np.float32)
    block = np.zeros((len(features), BLOCK), np.float32)
    reachable, total = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32)
    for start in range(0, count, BLOCK):
        size = min(BLOCK, count - start)
        total[:] = 0
        for column in range(len(features)):
            for i in range(size):
                block[column, i] = features[column, start + i]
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
