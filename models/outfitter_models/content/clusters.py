"""Style clusters: k-means over picture features, with k searched for."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.content.space import Projection

K_RANGE = range(15, 51)
SEARCH_ROWS, SILHOUETTE_ROWS, COMPONENTS = 6000, 2000, 64


class Clusters(NamedTuple):
    """The curves have a value for each of `ks`. The elbow of `inertia` chose the number of `centres`."""

    projection: Projection
    centres: Array
    ks: Array
    inertia: Array
    silhouette: Array
    davies_bouldin: Array

    def distances(self, vectors: Array) -> Array:
        """Squared, to each centre: (vectors, clusters)."""
        points = self.projection.apply(vectors)
        return np.asarray((points**2).sum(1)[:, None] + (self.centres**2).sum(1) - 2 * points @ self.centres.T)

    def assign(self, vectors: Array) -> Array:
        """Each vector's cluster; -1 for a zero vector, which stands for no picture."""
        return np.where(vectors.any(axis=1), self.distances(vectors).argmin(axis=1), -1)


def search_clusters(vectors: Array, seed: int) -> Clusters:
    from sklearn.cluster import KMeans
    from sklearn.metrics import davies_bouldin_score, silhouette_score

    projection = Projection.fit(vectors, COMPONENTS)
    points = np.unique(projection.apply(vectors[vectors.any(axis=1)]), axis=0)
    points = np.random.default_rng(seed).permutation(points)[:SEARCH_ROWS]
    ks = [k for k in K_RANGE if k < len(points) // 2]
    if not ks:
        return Clusters(projection, points.mean(axis=0, keepdims=True), *np.zeros((4, 0)))
    fits = [KMeans(k, random_state=seed).fit(points) for k in ks]
    inertia = np.array([fit.inertia_ for fit in fits])
    silhouette = [silhouette_score(points[:SILHOUETTE_ROWS], fit.labels_[:SILHOUETTE_ROWS]) for fit in fits]
    davies_bouldin = [davies_bouldin_score(points, fit.labels_) for fit in fits]
    # The elbow is the point furthest below the straight line between the curve's ends.
    elbow = int(np.argmax(np.linspace(inertia[0], inertia[-1], len(ks)) - inertia))
    return Clusters(
        projection, fits[elbow].cluster_centers_, np.array(ks), inertia, np.array(silhouette), np.array(davies_bouldin)
    )
