"""Rules of dress: how well two articles' themes and colours agree, and which are never worn together."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from outfitter_models.arrays import Array
from outfitter_models.data.themes import NEUTRAL, OPPOSITES, THEMES, Themes

# Scores are log-odds, like the rankers'. They are set by judgement: baskets do not say what is worn together.
SHARED = {
    **{"cold": 0.6, "hot": 0.9, "sport": 1.5, "formal": 1.0, "casual": 0.5, "outdoor": 0.3, "indoor": 1.5},
    **{"girls": 1.0, "boys": 1.0, "babies": 1.0, "older children": 0.5, "patterned": -2.0},
}
CLASHING = (*OPPOSITES, ("sport", "formal"), ("outdoor", "formal"))
UNEASY = {("formal", "casual"): -1.0, ("formal", "hot"): -0.5}
CLASH_COST, CLASH_FROM = 2.5, 0.28
# An article that is clearly of one of these wants every other piece to be so too.
UNIFORM, CLEAR = {"sport": 2.5, "indoor": 2.5}, 0.6
SAME_HUE, WITH_NEUTRAL, OTHER_HUE = 0.2, 0.3, -0.8
MATCHING_SET = 2.0
# A look leaves out what clashes. A list must be full, so there it only sinks.
CLASH_PENALTY = 2.0
SEASONS, OCCASIONS = ("cold", "hot"), ("sport", "formal", "casual", "outdoor", "indoor")


def _matrix(weights: Mapping[tuple[str, str], float]) -> Array:
    matrix = np.zeros((len(THEMES), len(THEMES)), np.float32)
    for names, weight in weights.items():
        first, second = map(THEMES.index, names)
        matrix[first, second] = matrix[second, first] = weight
    return matrix


_CLASHES = _matrix(dict.fromkeys(CLASHING, 1))
_AGREEMENT = _matrix({(name, name): weight for name, weight in SHARED.items()} | UNEASY) - CLASH_COST * _CLASHES
_INDOOR, _PATTERNED = THEMES.index("indoor"), THEMES.index("patterned")


class Harmony:
    """Of each of `firsts` with each of `seconds`, which are the same for all of them or (firsts, seconds)."""

    def __init__(self, themes: Themes, firsts: Array, seconds: Array) -> None:
        self.themes, self.firsts, self.seconds = themes, firsts[:, None], np.atleast_2d(seconds)
        self.own, self.other = themes.levels[self.firsts], themes.levels[self.seconds]

    @cached_property
    def scores(self) -> Array:
        scores = self._product(_AGREEMENT) + self._colours()
        for name, cost in UNIFORM.items():
            scores -= cost * self._lacking(THEMES.index(name))
        # A set's two halves have one pattern.
        patterns = SHARED["patterned"] * self.own[..., _PATTERNED] * self.other[..., _PATTERNED]
        return np.asarray(scores + self.is_set * (MATCHING_SET - patterns), np.float32)

    @cached_property
    def clashes(self) -> Array:
        return np.asarray((self._product(_CLASHES) >= CLASH_FROM) | (self._lacking(_INDOOR) > 0.5)) & ~self.is_set

    @cached_property
    def is_set(self) -> Array:
        return self.same(self.themes.series) & self.same(self.themes.shade)

    def same(self, hashes: Array) -> Array:
        return np.asarray((hashes[self.firsts] == hashes[self.seconds]) & (hashes[self.firsts] != 0))

    def shared(self, names: tuple[str, ...]) -> Array:
        """How far both have one of these themes."""
        return self._product(_matrix({(name, name): 1 for name in names}))

    def _product(self, matrix: Array) -> Array:
        return np.asarray((self.other @ np.swapaxes(self.own @ matrix, 1, 2))[..., 0])

    def _lacking(self, theme: int) -> Array:
        """From 0 to 1: how far one falls short of a theme that the other clearly has."""
        own, other = self.own[..., theme], self.other[..., theme]
        return np.asarray((np.maximum(own, other) >= CLEAR) * np.maximum(1 - np.minimum(own, other) / CLEAR, 0))

    def _colours(self) -> Array:
        own, other = self.themes.colour[self.firsts], self.themes.colour[self.seconds]
        lower = np.minimum(own, other)
        return np.select([lower < NEUTRAL, lower == NEUTRAL, own == other], [0, WITH_NEUTRAL, SAME_HUE], OTHER_HUE)
