"""Letting a shop's articles whose label is known teach it for the others, through their embeddings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from outfitter.labelling.evidence import Evidence
from outfitter_models.arrays import Array, unit

UNKNOWN = -1
MIN_EXAMPLES, MAX_EXAMPLES = 20, 4000
# No one classifier can rule a label out by more than this many points.
MAX_POINTS = 6.0


class Examples:
    """`labels` are positions among `count` labels, or UNKNOWN. `vectors` are by source, zero where one is missing."""

    def __init__(self, labels: Array, count: int, vectors: Mapping[str, Array]) -> None:
        self.labels, self.count, self.vectors = labels, count, vectors
        self._classifiers: dict[str, tuple[Array, Any] | None] = {}

    def evidence(self, vectors: Mapping[str, Array], asked: Array) -> Evidence:
        """Points for the articles in the mask `asked`. A classifier is fitted only once it is needed."""
        found = {}
        for source, matrix in vectors.items():
            found[source] = points = np.zeros((len(asked), self.count), np.float32)
            rows = np.flatnonzero(asked & matrix.any(axis=1))
            if len(rows) and (fitted := self._classifier(source)):
                mean, classifier = fitted
                chances = np.zeros((len(rows), self.count))
                chances[:, classifier.classes_] = classifier.predict_proba(unit(matrix[rows] - mean))
                points[rows] = points_of(np.log(chances + 1e-9))
        return found

    def _classifier(self, source: str) -> tuple[Array, Any] | None:
        if source not in self._classifiers:
            from sklearn.linear_model import LogisticRegression

            matrix = self.vectors[source]
            rows = np.flatnonzero((self.labels != UNKNOWN) & matrix.any(axis=1))
            rows = np.random.default_rng(0).permutation(rows)[:MAX_EXAMPLES]
            fitted = None
            if len(rows) >= MIN_EXAMPLES and len(np.unique(self.labels[rows])) > 1:
                mean = matrix[rows].mean(axis=0)
                classifier = LogisticRegression(C=10, max_iter=300, tol=1e-3)
                fitted = mean, classifier.fit(unit(matrix[rows] - mean), self.labels[rows])
            self._classifiers[source] = fitted
        return self._classifiers[source]


def points_of(log_chances: Array) -> Array:
    """Zero stays zero: it stands for no answer."""
    return np.asarray(np.maximum(log_chances + MAX_POINTS, 0) * log_chances.any(axis=1, keepdims=True))
