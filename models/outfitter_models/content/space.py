"""One vector for an article, from its picture, colours, description and attributes."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, unit
from outfitter_models.vision.pictures import COLOUR_WIDTH

# Each part has length one, or is zero where an article lacks it.
PICTURE, COLOUR, TEXT, ATTRIBUTES = PARTS = slice(0, 128), slice(128, 176), slice(176, 224), slice(224, 288)
CONTENT_WIDTH = ATTRIBUTES.stop
LOOK_WIDTH = 64
LIKENESS_WEIGHTS = (1.0, 0.6, 0.4, 0.3)
FIT_ROWS = 20_000


class Projection(NamedTuple):
    """Principal components, padded with zeros where the data has fewer than were asked for."""

    mean: Array
    axes: Array

    @classmethod
    def fit(cls, rows: Array, width: int) -> "Projection":
        from sklearn.decomposition import PCA

        rows = rows[rows.any(axis=1)]
        rows = rows[:: len(rows) // FIT_ROWS + 1]
        axes = np.zeros((rows.shape[1], width), np.float32)
        if not len(rows) or (rows == rows[0]).all():
            return cls(np.zeros(rows.shape[1], np.float32), axes)
        pca = PCA(min(width, *rows.shape), random_state=0).fit(rows)
        axes[:, : pca.n_components_] = pca.components_.T * (pca.explained_variance_ratio_ > 1e-7)
        return cls(pca.mean_.astype(np.float32), axes)

    def apply(self, rows: Array) -> Array:
        if not rows.size or not self.mean.size:
            return np.zeros((len(rows), self.axes.shape[1]), np.float32)
        return np.asarray((rows @ self.axes - self.mean @ self.axes) * rows.any(axis=1, keepdims=True), np.float32)


class ContentSpace(NamedTuple):
    """Fitted on a catalogue, and then applied to it, to articles added later and to photos."""

    picture: Projection
    colour: Projection
    text: Projection
    level_vectors: Array
    level_mean: Array
    look: Projection
    raw_pictures: bool  # CRAFT as published takes the picture's components at their own length.

    @classmethod
    def fit(cls, pictures: Array, texts: Array, attributes: Array, raw_pictures: bool) -> "ContentSpace":
        """`attributes` is (articles, columns) of level numbers that are unique across columns; 0 is missing."""
        levels = _level_vectors(attributes)
        space = cls(
            Projection.fit(pictures[:, :-COLOUR_WIDTH], _width(PICTURE)),
            Projection.fit(pictures[:, -COLOUR_WIDTH:], _width(COLOUR)),
            Projection.fit(texts, _width(TEXT)),
            levels,
            _summed(levels, attributes).mean(axis=0),
            Projection(np.zeros(0), np.zeros(0)),
            raw_pictures,
        )
        return space._replace(look=Projection.fit(space.content(pictures, texts, attributes), LOOK_WIDTH))

    def content(self, pictures: Array, texts: Array, attributes: Array) -> Array:
        """Shape (articles, CONTENT_WIDTH)."""
        described = attributes.any(axis=1, keepdims=True)
        parts = (
            self.picture.apply(pictures[:, :-COLOUR_WIDTH]),
            self.colour.apply(pictures[:, -COLOUR_WIDTH:]),
            self.text.apply(texts),
            (_summed(self.level_vectors, attributes) - self.level_mean) * described,
        )
        return np.hstack([parts[0] if self.raw_pictures else unit(parts[0]), *map(unit, parts[1:])])

    def pictures_alone(self, pictures: Array) -> Array:
        """The content of garments known only by a picture."""
        nothing = np.zeros((len(pictures), 0), np.int32)
        return self.content(pictures, nothing, nothing)

    def looks(self, content: Array) -> Array:
        """A short unit vector, for comparing many articles quickly."""
        return unit(self.look.apply(content))


def likeness_vectors(content: Array) -> Array:
    """Unit vectors in which the picture counts most, and colour, words and attributes break its ties."""
    return unit(
        np.hstack([weight * unit(content[:, part]) for part, weight in zip(PARTS, LIKENESS_WEIGHTS, strict=True)])
    )


def _width(part: slice) -> int:
    return int(part.stop - part.start)


def _summed(level_vectors: Array, attributes: Array) -> Array:
    total = np.zeros((len(attributes), level_vectors.shape[1]), np.float32)
    for column in attributes.T:
        total += level_vectors[column]
    return total


def _level_vectors(attributes: Array) -> Array:
    """Latent semantic analysis of the attributes: TF-IDF, then SVD."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    vectors = np.zeros((int(attributes.max(initial=0)) + 1, _width(ATTRIBUTES)), np.float32)
    articles, columns = np.nonzero(attributes)
    if len(articles):
        has = sparse.csr_array((np.ones(len(articles)), (articles, attributes[articles, columns])))
        weighting = TfidfTransformer().fit(has)
        _, _, axes = randomized_svd(weighting.transform(has), _width(ATTRIBUTES), random_state=0)
        vectors[1:, : len(axes)] = (axes * weighting.idf_).T[1:]
    return vectors
