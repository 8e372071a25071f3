"""Choosing a varied list from scored candidates."""

import numpy as np

from outfitter_models.arrays import Array, best, compiled

# At full diversity, what an identical look and a second colourway each cost, in the scores' log-odds.
LOOK_COST, COLOURWAY_COST = 6.0, 8.0
# How many candidates beyond k are kept for a list that is reordered after ranking.
ALL_CANDIDATES = 300


@compiled
def select(
    articles: Array, scores: Array, k: int, diversity: float, look: Array, product: Array
) -> tuple[Array, Array]:
    """Maximal marginal relevance. Returns positions among the candidates and their adjusted scores, best first."""
    if diversity == 0:
        chosen = best(scores, k)
        return chosen, scores[chosen]
    chosen, gains = np.empty(k, np.int32), np.empty(k, scores.dtype)
    left, likeness = scores.copy(), np.zeros(len(scores), scores.dtype)
    for rank in range(k):
        adjusted = left - diversity * LOOK_COST * likeness
        if not len(adjusted) or adjusted.max() == -np.inf:
            return chosen[:rank], gains[:rank]
        chosen[rank] = position = np.argmax(adjusted)
        gains[rank], left[position] = adjusted[position], -np.inf
        for i, article in enumerate(articles):
            cosine = np.float32(0)
            for axis in range(look.shape[1]):
                cosine += look[article, axis] * look[articles[position], axis]
            likeness[i] = max(likeness[i], cosine * abs(cosine))
            if product[article] == product[articles[position]]:
                left[i] -= diversity * COLOURWAY_COST
    return chosen, gains
