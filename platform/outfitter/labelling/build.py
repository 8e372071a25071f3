"""Labelling at a build, where one job encodes the shop and shows the zero-shot model what words leave open."""

from typing import NamedTuple

import polars as pl

from outfitter.encoding.embeddings import Embeddings, embed
from outfitter.labelling.catalogue import Corrections, corrected, labelled, slot_words
from outfitter.labelling.decisions import settled
from outfitter.labelling.examples import UNKNOWN
from outfitter.labelling.zero_shot import ZeroShot
from outfitter.runtime.workers import Workers
from outfitter.shop import Shop
from outfitter_models.vision.pictures import COLOUR_WIDTH

# The zero-shot model is fetched only when words leave more than this share of the pictured articles open.
ZERO_SHOT_SHARE = 0.2


class Labelled(NamedTuple):
    """`decisions` has, for each article and field, `_stated` in the files, `_from` and `_confidence`."""

    shop: Shop
    embeddings: Embeddings
    decisions: pl.DataFrame


def embed_and_label(shop: Shop, workers: Workers, corrections: Corrections | None = None) -> Labelled:
    articles, words = corrected(shop.articles, corrections or {}), slot_words(shop)
    pictured = articles["image"].is_not_null()
    is_open = pictured & articles["slot"].is_null() & pl.Series(settled(words) == UNKNOWN)
    settings, zero_shot = shop.settings.labels, None
    if settings.infer and settings.zero_shot and is_open.sum() > ZERO_SHOT_SHARE * int(pictured.sum()):
        zero_shot = ZeroShot(articles["image"].set(~is_open, None))
    embeddings = embed(shop, workers, zero_shot.tasks if zero_shot else ())
    vectors = {"picture": embeddings.pictures[:, :-COLOUR_WIDTH], "text": embeddings.texts}
    seen = zero_shot.points() if zero_shot and zero_shot.tasks else None
    shop, decisions = labelled(shop, words, vectors, seen, corrections or {})
    return Labelled(shop, embeddings, decisions)
