"""Small array operations that every model uses."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from outfitter_models.numba_cache import cache_folder

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

SCORES_AT_ONCE = 8_000_000


def compiled(function: F) -> F:
    """Compile with Numba. Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning."""
    options: dict[str, Any] = {
        "cache": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"},
    }
    config: Any = numba.config
    chosen, config.CACHE_DIR = config.CACHE_DIR, cache_folder(function.__module__, config.CACHE_DIR)
    try:
        return cast(F, numba.njit(**options)(function))
    finally:
        config.CACHE_DIR = chosen


def switch(functions: Mapping[int, Callable[..., Any]]) -> Callable[[int, tuple[Any, ...]], Any]:
    """For compiled code, `lambda key, arguments: functions[key](*arguments)`.

    Numba cannot cache code that indexes a list of functions, so this inlines a chain of `if`s in its place.
    """
    (first_key, first), *others = functions.items()
    if not others:
        return numba.njit(inline="always")(lambda key, arguments: first(*arguments))
    rest = switch(dict(others))
    return numba.njit(inline="always")(
        lambda key, arguments: first(*arguments) if key == first_key else rest(key, arguments)
    )


class Neighbours(NamedTuple):
    """The best articles for each query, best first. Both are (queries, k); -1 pads `article`."""

    article: Array
    score: Array

    @classmethod
    def none(cls, queries: int, k: int) -> "Neighbours":
        return cls(np.full((queries, k), -1, np.int32), np.zeros((queries, k), np.float32))


def unit(vectors: Array) -> Array:
    """Scale to length one along the last axis. Zero vectors stay zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), np.float32)


def padded(values: Array, size: int) -> Array:
    """A copy, cut or filled up with zeros. Two processes' catalogues may differ for a moment, but only at the end."""
    return np.pad(values[:size], (0, max(size - len(values), 0)))


def spans(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, max(size, 1)))


def offsets_of(lengths: Array) -> Array:
    """Where each of several runs laid end to end starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def keys_of(high: Array, low: Array) -> Array:
    """One 64-bit key for each two numbers, which sorts by `high` and then by `low`. `low` is not negative."""
    return np.asarray(high.astype(np.int64) << 32 | low)


def parts_of(keys: Array) -> tuple[Array, Array]:
    """The inverse of `keys_of`."""
    return keys >> 32, keys & 0xFFFFFFFF


def ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of `arange(start, start + length)` for each pair."""
    offsets = offsets_of(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


@compiled
def best(scores: Array, k: int) -> Array:
    """Positions of the `k` highest scores above minus infinity, best first. Ties keep their order."""
    kept = np.empty(min(k, len(scores)), np.int32)
    count, floor = 0, -np.inf
    for position in range(len(scores) if k > 0 else 0):
        if scores[position] > floor:
            count = min(count + 1, len(kept))
            place = count - 1
            while place > 0 and scores[kept[place - 1]] < scores[position]:
                kept[place] = kept[place - 1]
                place -= 1
            kept[place] = position
            if count == len(kept):
                floor = scores[kept[-1]]
    return kept[:count]


@compiled
def _keep_best(scores: Array, among: Array, articles: Array, kept_scores: Array) -> None:
    for row in range(len(scores)):
        for place, position in enumerate(best(scores[row], articles.shape[1])):
            articles[row, place] = among[position]
            kept_scores[row, place] = scores[row, position]


def top_scored(score: Callable[[slice], Array], queries: int, among: Array, k: int) -> Neighbours:
    """The best of the articles `among` for each query, where `score` gives (a span of queries, among)."""
    found = Neighbours.none(queries, k)
    for span in spans(queries, max(1, SCORES_AT_ONCE // max(len(among), 1))):
        scores = np.ascontiguousarray(score(span), np.float32)
        _keep_best(scores, among.astype(np.int32, copy=False), found.article[span], found.score[span])
    return found


def nearest(queries: Array, vectors: Array, among: Array, k: int) -> Neighbours:
    """Exact search by inner product, over the rows `among` of `vectors`."""
    searched = vectors[among].T
    return top_scored(lambda span: queries[span] @ searched, len(queries), among, k)


def closest(queries: Array, vectors: Array, rows: Array, k: int) -> Array:
    """Exact search by Euclidean distance. `vectors` are those of `rows`, and the result is (queries, k) of them."""
    halved_lengths = (vectors**2).sum(axis=1) / 2
    return top_scored(lambda span: queries[span] @ vectors.T - halved_lengths, len(queries), rows, k).article
