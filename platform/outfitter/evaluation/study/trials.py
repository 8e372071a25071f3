"""Drawing up the stylist study's trials from a release."""

from collections.abc import Callable
from itertools import islice

import numpy as np
from pydantic import BaseModel, TypeAdapter

from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.names import ComplementMethod
from outfitter.training.methods import complement_lists
from outfitter_models.arrays import Array
from outfitter_models.content.density import DENSITIES, density_bins
from outfitter_models.data.catalogue import BOTTOM, TOP

METHODS: tuple[ComplementMethod, ...] = ("outfitter", "craft", "nn-source", "incompatible", "random")
RECOMMENDED = 17
NO_PAIRS = "A study needs bottoms and tops that appear together in outfits or baskets, and whose pictures can be read"


class Trial(BaseModel):
    """One method's tops for one bottom, shuffled together with the top that was really worn with it."""

    bottom: str
    density: str
    method: str
    tops: list[str]
    worn: str


TRIALS = TypeAdapter(list[Trial])


def draw_up(home: Home, live: LiveCatalogue, queries: int, readable: Callable[[str], bool]) -> list[Trial]:
    """As many bottoms of each density, each with the top that it was most often paired with.

    `readable` opens an article's picture, which is too slow to do for the whole catalogue.
    """
    view, random = live.view, np.random.default_rng(live.release.model.settings.seed)
    pictured = np.array([bool(path) and (home.added_pictures / path).is_file() for path in live.articles["image"]])
    bottoms, tops = (np.flatnonzero(pictured & (view.catalogue.slot == slot)) for slot in (BOTTOM, TOP))
    worn_with = view.state.pairings[bottoms][:, tops]
    paired = np.flatnonzero(np.diff(worn_with.indptr))
    if len(paired) < len(DENSITIES):
        raise OutfitterError(NO_PAIRS)
    pairs = np.column_stack([bottoms[paired], tops[worn_with[paired].argmax(axis=1)]])
    bins = density_bins(view.catalogue, bottoms[paired])
    chosen: list[int] = []
    for i in range(len(DENSITIES)):
        shuffled = random.permutation(np.flatnonzero(bins == i))
        usable = (pair for pair in shuffled if all(readable(view.ids[row]) for row in pairs[pair]))
        chosen += islice(usable, len(range(i, queries, len(DENSITIES))))
    if not chosen:
        raise OutfitterError(NO_PAIRS)
    asked, worn = pairs[chosen].T

    def readable_lists(method: ComplementMethod) -> Array:
        while True:
            lists = complement_lists(live.release.model, view.state, asked, TOP, pictured, RECOMMENDED + 1, method)
            if not (broken := [row for row in np.unique(lists[lists >= 0]) if not readable(view.ids[row])]):
                return lists
            pictured[broken] = False

    trials = []
    for method in METHODS:
        for bottom, truth, density, found in zip(asked, worn, bins[chosen], readable_lists(method), strict=True):
            shown = random.permutation([truth, *found[(found >= 0) & (found != truth)][:RECOMMENDED]])
            names = [view.ids[row] for row in shown]
            trials.append(
                Trial(
                    bottom=view.ids[bottom],
                    density=DENSITIES[density],
                    method=method,
                    tops=names,
                    worn=view.ids[truth],
                )
            )
    # A trial's number is in the page, and must not give its method away.
    return [trials[i] for i in random.permutation(len(trials))]
