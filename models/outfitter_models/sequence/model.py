"""The trained sequence model, scored without PyTorch. `training.py` has the same network.

A history's latest entries are pooled by attention, and a small layer turns that into an intent: a vector that lies
near those of the articles that come next.
"""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, Neighbours, compiled, unit
from outfitter_models.data.history import KINDS, RETURN

WIDTH, HIDDEN, CONTEXT, AGES = 64, 128, 20, 12
# From cosines to log-odds.
SCALE = 12.0
# A look-alike at a cosine of 0.9 then counts a tenth as much as a twin.
SHARPNESS = 20


class Network(NamedTuple):
    """Attention to an entry adds up a term for its steps back, its age, its kind, and its match with the last step."""

    by_step: Array
    by_age: Array
    by_kind: Array
    query: Array  # (WIDTH, WIDTH)
    hidden: Array  # (HIDDEN, 2 * WIDTH)
    hidden_bias: Array
    output: Array  # (WIDTH, HIDDEN)
    from_look: Array  # (the look's width, WIDTH)


class Learned(NamedTuple):
    """`own` has what each article's id adds to its look, and is zero for one that nobody had chosen."""

    network: Network
    own: Array

    def applied(self, look: Array) -> "Sequence":
        return Sequence(self.network, unit(self.own + look @ self.network.from_look))


class Sequence(NamedTuple):
    """The model for one catalogue. Without a model, the vectors have no width."""

    network: Network
    vectors: Array

    @classmethod
    def none(cls, articles: int) -> "Sequence":
        shapes = (CONTEXT, AGES, KINDS, (0, 0), (0, 0), 0, (0, 0), (0, 0))
        return cls(Network(*(np.zeros(shape, np.float32) for shape in shapes)), np.zeros((articles, 0), np.float32))

    def extended(self, look: Array, alike: Neighbours) -> "Sequence":
        """With rows for new articles. Each goes by its look, and by the articles that it very closely resembles."""
        added = look[:, :0]
        if self.vectors.size:
            closeness = np.maximum(alike.score, 0) ** SHARPNESS * (alike.article >= 0)
            borrowed = np.einsum("ak,akw->aw", closeness, self.vectors[alike.article])
            added = unit(unit(look @ self.network.from_look) + 2 * borrowed)
        return self._replace(vectors=np.concatenate([self.vectors, added]))


@compiled
def age_band(days: int) -> int:
    return min(int(np.log2(1 + days)), AGES - 1)


@compiled
def context_of(history: Array) -> Array:
    """The positions of the entries that the model reads, latest first."""
    chosen: Array = np.flatnonzero(history["kind"] != RETURN)[::-1][:CONTEXT].copy()
    return chosen


@compiled
def intent_of(history: Array, steps: Array, sequence: Sequence) -> Array:
    """A unit vector; or zero, without a model or a history."""
    network, vectors, context = sequence.network, sequence.vectors, context_of(history)
    width = vectors.shape[1]
    if not width or not len(context):
        return np.zeros(width, np.float32)
    step, both = np.minimum(steps[context] - steps[context[0]], CONTEXT - 1), np.zeros(2 * width, np.float32)
    pooled, last = both[:width], both[width:]
    for i in context[step == 0]:
        last += vectors[history[i].article]
    last /= np.sum(step == 0)
    query, attention = _times(network.query, last), np.empty(len(context), np.float32)
    for place, i in enumerate(context):
        entry = history[i]
        attention[place] = dot(query, vectors[entry.article]) + network.by_step[step[place]]
        attention[place] += network.by_kind[entry.kind] + network.by_age[age_band(history[context[0]].day - entry.day)]
    attention = np.exp(attention - attention.max())
    attention /= attention.sum()
    for place, i in enumerate(context):
        pooled += attention[place] * vectors[history[i].article]
    hidden = np.maximum(_times(network.hidden, both) + network.hidden_bias, np.float32(0))
    intent: Array = pooled + _times(network.output, hidden)
    intent /= max(np.sqrt(dot(intent, intent)), 1e-12)
    return intent


@compiled
def dot(first: Array, second: Array) -> np.float32:
    total = np.float32(0)
    for axis in range(len(first)):
        total += first[axis] * second[axis]
    return total


@compiled
def _times(matrix: Array, vector: Array) -> Array:
    """At these sizes, calling BLAS would cost more than the product."""
    return np.array([dot(matrix[row], vector) for row in range(len(matrix))], np.float32)
