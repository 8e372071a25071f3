"""Training the blend that ranks complements, on pairs that its inputs have not seen."""

from collections.abc import Sequence

import numpy as np

from outfitter_models.arrays import Array, keys_of, offsets_of, parts_of
from outfitter_models.complements.model import Complements, prior_blend
from outfitter_models.complements.signals import FEATURES
from outfitter_models.craft.networks import STYLE_WIDTH, Networks
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.data.catalogue import NO_SLOT, UNDATED, Catalogue
from outfitter_models.data.queries import queries_for
from outfitter_models.ranking.metrics import Truth
from outfitter_models.ranking.ranker import Examples, Ranker, fit_ranker, with_more_trees

MAX_LISTS = 9000
MIN_LISTS = 150
NEGATIVES_KEPT = 100
# Baskets hold best sellers whatever else is in them. So much of their log sales is taken back off the blend.
SALES_DISCOUNT = 0.75
UNSEEN_PRODUCTS_SHARE, UNSEEN_GROUPS_SHARE = 0.15, 0.08


def set_aside(pairs: Pairs, garments: Garments, articles: int, seed: int) -> tuple[Array, Array]:
    """Masks of the outfit pairs to hide from the early models, and of those among them that make fair examples.

    Some products are hidden altogether, so that the blend meets garments that no outfit has shown yet.
    """
    random = np.random.default_rng(seed)
    in_outfit = (pairs.day == UNDATED) & (pairs.source < articles)
    groups = pairs.group.max(initial=0) + 1
    turn = random.random(len(garments.product))[garments.product]
    first_turn = np.ones(groups)
    np.minimum.at(first_turn, pairs.group, turn[pairs.source])
    last_turn = np.quantile(first_turn[pairs.group[in_outfit]], UNSEEN_PRODUCTS_SHARE) if in_outfit.any() else 0
    hidden = in_outfit & ((first_turn < last_turn) | (random.random(groups) < UNSEEN_GROUPS_SHARE))[pairs.group]
    return hidden, hidden & (turn[pairs.target] >= last_turn)


def examples_from(model: Complements, pairs: Pairs, limit: int, seed: int) -> list[Examples]:
    """A list for each of up to `limit` queries, each a garment and a slot, that `pairs` answer."""
    catalogue, random, parts = model.catalogue, np.random.default_rng(seed), []
    slots = catalogue.slot[pairs.target]
    # A query is drawn by its weight, and so counts once.
    asked, query = np.unique(keys_of(slots, pairs.source), return_inverse=True)
    weight = np.bincount(query, pairs.weight)
    asked_slot, garment = parts_of(np.sort(asked[np.argsort(random.exponential(size=len(asked)) / weight)[:limit]]))
    truth, allowed = Truth.of(pairs.source, pairs.target), np.ones(catalogue.size, bool)
    for slot in np.unique(slots):
        for _, queries in queries_for(catalogue, garment[asked_slot == slot]):
            articles, _, features = model.candidates(queries, int(slot), allowed)
            hits = truth.holds(queries.article[:, None], articles)
            found = hits.sum(axis=1, keepdims=True)
            targets = (hits / np.sqrt(np.maximum(found, 1))).astype(np.float32).ravel()
            offsets = offsets_of(np.full(len(articles), articles.shape[1]))
            examples = Examples(offsets, features.reshape(len(features), -1), targets)
            parts.append(examples.where(np.repeat(found > 0, articles.shape[1])).thinned(NEGATIVES_KEPT, seed))
    return parts


def fit_blend(parts: Sequence[Examples], seed: int) -> Ranker:
    if sum(part.lists for part in parts) < MIN_LISTS:
        return prior_blend()
    examples = Examples.joined(parts)
    checking = np.repeat(np.arange(examples.lists) % 5 == 0, np.diff(examples.offsets))
    blend = with_more_trees(fit_ranker(examples.where(~checking), seed, examples.where(checking)), examples, seed)
    return blend._replace(weights=blend.weights - np.float32(SALES_DISCOUNT) * (np.array(FEATURES) == "sales_7d"))


def fit_rating_head(
    networks: Networks, catalogue: Catalogue, articles: Array, complements: Array, ratings: Array
) -> Array:
    """CRAFT's semi-supervised extension: weights on query vector × style that predict ratings from 0 to 1."""
    from sklearn.linear_model import LogisticRegression

    slots = np.where(catalogue.slot[articles] == NO_SLOT, NO_SLOT, catalogue.slot[complements])
    usable = slots != NO_SLOT
    if len(np.unique(ratings[usable])) < 2:
        return np.zeros(STYLE_WIDTH, np.float32)
    agreement = np.zeros((len(articles), STYLE_WIDTH), np.float32)
    for slot in np.unique(slots[usable]):
        rated = slots == slot
        agreement[rated] = networks.agreement(
            catalogue.content[articles[rated]], slot, catalogue.content[complements[rated, None]]
        )[:, 0]
    agreement, ratings = agreement[usable] * STYLE_WIDTH, ratings[usable]
    labels, weights = np.repeat([1, 0], len(ratings)), np.concatenate([ratings, 1 - ratings])
    head = LogisticRegression(C=0.05, max_iter=500).fit(np.vstack([agreement, agreement]), labels, weights)
    return np.asarray(head.coef_[0] * STYLE_WIDTH, np.float32)
