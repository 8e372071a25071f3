"""Per-case measures of several methods on the same cases, and their paired comparison."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.ranking.metrics import mean_interval


class Scores:
    """A measure is NaN for the cases that it does not apply to. Cases of one group are resampled together."""

    def __init__(self) -> None:
        self.measures: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        self.groups: dict[str, list[Array]] = defaultdict(list)
        self.weights: dict[str, list[Array]] = defaultdict(list)

    def add(self, method: str, groups: Array, measures: Mapping[str, Array], weights: Array | None = None) -> None:
        self.groups[method].append(groups)
        self.weights[method].append(np.ones(len(groups)) if weights is None else weights)
        for name, values in measures.items():
            self.measures[method][name].append(np.asarray(values, np.float64))

    def values(self, method: str, measure: str) -> Array:
        return np.concatenate(self.measures[method][measure])

    def mean(self, method: str, measure: str) -> float | None:
        values = self.values(method, measure)
        applies = ~np.isnan(values)
        weights = np.concatenate(self.weights[method])
        return float(np.average(values[applies], weights=weights[applies])) if applies.any() else None

    def means(self, method: str) -> dict[str, Any]:
        return {measure: self.mean(method, measure) for measure in self.measures[method]}

    def interval(self, method: str, measure: str, less: str | None = None) -> tuple[float, float]:
        values = self.values(method, measure) - (self.values(less, measure) if less else 0)
        columns = values, np.concatenate(self.weights[method]), np.concatenate(self.groups[method])
        return mean_interval(*(column[~np.isnan(values)] for column in columns))

    def compare(self, method: str, rival: str, measure: str) -> dict[str, Any]:
        own, theirs = self.mean(method, measure) or 0, self.mean(rival, measure) or 0
        return {
            "rival": rival,
            "ratio": own / theirs if theirs else None,
            "difference": own - theirs,
            "interval": self.interval(method, measure, less=rival),
        }

    def comparisons(self, measure: str, rivals: Iterable[str], method: str = "outfitter") -> list[dict[str, Any]]:
        """Against the three strongest rivals, the strongest first."""
        measured = [rival for rival in rivals if self.mean(rival, measure) is not None]
        strongest = sorted(measured, key=lambda rival: -(self.mean(rival, measure) or 0))[:3]
        return [self.compare(method, rival, measure) for rival in strongest]
