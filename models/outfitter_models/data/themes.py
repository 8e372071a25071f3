"""The weather, occasions and colours of articles, as far as their words tell."""

from typing import NamedTuple

from outfitter_models.arrays import Array

USES = ("sport", "formal", "casual", "outdoor")
NO_COLOUR, NEUTRAL = -1, 0


class Themes(NamedTuple):
    warmth: Array  # From -1, for hot weather, to 1, for cold.
    uses: Array  # (articles, USES), from 0 to 1.
    colour: Array  # NO_COLOUR, NEUTRAL, or a number for each family of hues.
    patterned: Array
