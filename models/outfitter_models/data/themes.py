"""The weather, occasions, wearers, colours and types of articles."""

from typing import NamedTuple

import numpy as np

from outfitter_models.arrays import Array, Neighbours

# In memory a theme is its position here. Whatever is stored also stores these names.
THEMES = (
    *("cold", "hot", "sport", "formal", "casual", "outdoor", "indoor"),
    *("girls", "boys", "babies", "older children", "patterned"),
)
# An article has at most one of each two.
OPPOSITES = (("cold", "hot"), ("girls", "boys"), ("babies", "older children"))
NO_COLOUR, NEUTRAL = -1, 0
UPPER, LOWER = 1, -1
LOOK_ALIKES = 12
_OWN = THEMES.index("patterned")


class Themes(NamedTuple):
    """The last three are hashes, which are zero where unknown."""

    levels: Array  # (articles, THEMES), from 0 to 1.
    colour: Array  # NO_COLOUR, NEUTRAL, or a number for each family of hues.
    half: Array  # UPPER or LOWER for one half of a bikini, of lingerie or of pyjamas.
    kind: Array  # The type of article, such as socks.
    series: Array  # The name that the pieces of a matching set share.
    shade: Array  # The colour and the pattern, exactly as the shop calls them.

    @classmethod
    def unknown(cls, size: int) -> "Themes":
        hashes = (np.zeros(size, np.uint32) for _ in range(3))
        levels = np.zeros((size, len(THEMES)), np.float32)
        return cls(levels, np.full(size, NO_COLOUR, np.int8), np.zeros(size, np.int8), *hashes)

    def shared_with(self, look_alikes: Neighbours) -> "Themes":
        """Where an article's words say little, those of the articles that look like it speak for it."""
        alike = look_alikes.article[:, :LOOK_ALIKES]
        padded = np.vstack([self.levels, np.zeros(len(THEMES), np.float32)])
        usual = sum((padded[column] for column in alike.T), np.zeros_like(self.levels)) / LOOK_ALIKES
        usual[:, _OWN] = 0
        for first, second in (map(THEMES.index, names) for names in OPPOSITES):
            unsaid = (self.levels[:, first] == 0) & (self.levels[:, second] == 0)
            lead = (usual[:, first] - usual[:, second]) * unsaid
            usual[:, first], usual[:, second] = lead, -lead
        return self._replace(levels=np.maximum(self.levels, usual))
