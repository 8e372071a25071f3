"""What can put an article in another article's list of complements or look-alikes."""

from typing import NamedTuple

import numpy as np


class ComplementSource(NamedTuple):
    """An article that several sources find is given the reason of the one with the highest `precedence`."""

    name: str
    reason: str | None  # May name the {article} asked about. None says how the one in the list is selling.
    precedence: int


COMPLEMENT_SOURCES = (
    ComplementSource("craft", "goes with the {article}", 5),
    ComplementSource("match", "goes with the {article}", 4),
    ComplementSource("paired", "has been worn or bought with the {article}", 9),
    ComplementSource("paired-with-similar", "has been worn or bought with articles like the {article}", 8),
    ComplementSource("look-alike", "resembles the {article}", 6),
    ComplementSource("also-bought", "chosen by customers who also chose the {article}", 7),
    ComplementSource("best-seller", None, 0),
    ComplementSource("related", "matches the {article}, going by product details", 1),
    ComplementSource("same-season", "for the same season as the {article}, going by product details", 2),
    ComplementSource("same-use", "for the same occasions as the {article}, going by product details", 3),
    ComplementSource("set", "makes a set with the {article}", 10),
)
# A set of sources is a number of the type FLAGS, with one bit for each.
FLAG = {source.name: 1 << bit for bit, source in enumerate(COMPLEMENT_SOURCES)}
FLAGS = np.min_scalar_type(sum(FLAG.values()))
