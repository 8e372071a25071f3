"""Choosing a varied list from scored candidates."""

import numpy as np

from outfitter_models.arrays import Array, best, compiled

# At full diversity, what an identical look and a second colourway each cost, in the scores' log-odds.
LOOK_COST, COLOURWAY_COST = 6.0, 8.0
# A personal list holds so many of one type freely. Each further one costs more, up to a limit.
FREE_OF_A_KIND, KIND_COST, MAX_KIND_COST = 3, 0.7, 4.0
ANY_KINDS = np.zeros(0, np.uint32)
# How many candidates beyond k are kept for a list that is reordered after ranking.
ALL_CANDIDATES = 300


@compiled
def select(
    articles: Array, scores: Array, k: int, diversity: float, look: Array, product: Array, kinds: Array
) -> tuple[Array, Array]:
    """Maximal marginal relevance. Returns positions among the candidates and their adjusted scores, best first.

    `kinds` has each article's type, or zero; or is ANY_KINDS, to let one type fill the list.
    """
    if not len(scores) or (diversity == 0 and not len(kinds)):
        chosen = best(scores, k)
        return chosen, scores[chosen]
    chosen, gains = np.empty(k, np.int32), np.empty(k, scores.dtype)
    left, adjusted, likeness, crowding = scores.copy(), scores.copy(), np.zeros_like(scores), np.zeros_like(scores)
    kind, listed = kinds[articles] if len(kinds) else np.zeros(len(scores), np.uint32), np.zeros(k, np.uint32)
    for rank in range(k):
        for i in range(len(scores)):
            adjusted[i] = left[i] - diversity * LOOK_COST * likeness[i] - crowding[i]
        position = np.argmax(adjusted)
        if adjusted[position] == -np.inf:
            return chosen[:rank], gains[:rank]
        chosen[rank], gains[rank], listed[rank], left[position] = position, adjusted[position], kind[position], -np.inf
        beyond = np.sum(listed == kind[position]) + 1 - FREE_OF_A_KIND
        if kind[position] and beyond > 0:
            crowding[kind == kind[position]] = min(KIND_COST * beyond, MAX_KIND_COST)
        for i in range(len(scores) if diversity else 0):
            cosine = np.float32(0)
            for axis in range(look.shape[1]):
                cosine += look[articles[i], axis] * look[articles[position], axis]
            likeness[i] = max(likeness[i], cosine * abs(cosine))
            if product[articles[i]] == product[articles[position]]:
                left[i] -= diversity * COLOURWAY_COST
    return chosen, gains
