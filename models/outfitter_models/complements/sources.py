"""What can put an article in another article's list of complements or look-alikes."""

from typing import NamedTuple

import numpy as np


class ComplementSource(NamedTuple):
    """An article that several sources find is given the reason of the one with the highest `precedence`."""

    name: str
    reason: str | None  # May name the {article} asked about. None says how the one in the list is selling.
    precedence: int


COMPLEMENT_SOURCES = (
    ComplementSource("craft", "goes with the {article}", 2),
    ComplementSource("match", "goes with the {article}", 1),
    ComplementSource("paired", "has been worn or bought with the {article}", 6),
    ComplementSource("paired-with-similar", "has been worn or bought with articles like the {article}", 5),
    ComplementSource("look-alike", "resembles the {article}", 3),
    ComplementSource("also-bought", "chosen by customers who also chose the {article}", 4),
    ComplementSource("best-seller", None, 0),
)
# A set of sources is a number of the type FLAGS, with one bit for each.
FLAG = {source.name: 1 << bit for bit, source in enumerate(COMPLEMENT_SOURCES)}
FLAGS = np.min_scalar_type(sum(FLAG.values()))
