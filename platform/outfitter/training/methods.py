"""Every `--method`, by name. Export and evaluation both look them up here."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from outfitter.encoding.embeddings import Embeddings, embed
from outfitter.errors import OutfitterError
from outfitter.names import DEFAULT_COMPLEMENT_DIVERSITY, ComplementMethod, Distance, PersonalMethod
from outfitter.releases.conversion import histories_of
from outfitter.releases.model import Model, ShopState
from outfitter.runtime.workers import InProcess
from outfitter.shop import Shop
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter_models.arrays import Array, Neighbours
from outfitter_models.baselines.complements import ComplementBaselines
from outfitter_models.baselines.personal import Baselines, Method
from outfitter_models.complements.choice import find_complements, slot_to_search
from outfitter_models.content.clusters import Clusters, search_clusters
from outfitter_models.data.queries import queries_for
from outfitter_models.personal.rules import RULES
from outfitter_models.ranking.selection import ANY_KINDS, select
from outfitter_models.vision.pictures import COLOUR_WIDTH


class ArticleVectors:
    """What the content-based methods compare articles by. It does not depend on sales, so folds can share it."""

    def __init__(self, shop: Shop, embeddings: Embeddings | None = None) -> None:
        self.shop, self._embeddings = shop, embeddings

    def lacks(self, method: PersonalMethod) -> str | None:
        if method in ("picture", "picture-text", "clusters") and not self.embeddings.pictures.any():
            return "pictures"
        if method == "tfidf" and not self.metadata.str.contains(r"\w\w").any():
            return "names, descriptions or attributes"
        return None

    @cached_property
    def embeddings(self) -> Embeddings:
        return self._embeddings or embed(self.shop, InProcess())

    @cached_property
    def pictures(self) -> Array:
        return np.ascontiguousarray(self.embeddings.pictures[:, :-COLOUR_WIDTH])

    @cached_property
    def clusters(self) -> Clusters:
        return search_clusters(self.pictures, self.shop.settings.seed)

    @cached_property
    def metadata(self) -> pl.Series:
        articles = self.shop.articles
        words = ("prod_name", "detail_desc", "slot", "audience", *articles.drop(ARTICLE_COLUMNS).columns)
        return articles.select(pl.concat_str(words, separator=" ", ignore_nulls=True)).to_series()

    @cached_property
    def tfidf(self) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer

        return TfidfVectorizer(dtype=np.float32).fit_transform(self.metadata)


class PersonalMethods:
    """The baselines and the report's methods, fitted on all of `shop`."""

    def __init__(self, shop: Shop, allowed: Array, vectors: ArticleVectors, distance: Distance) -> None:
        self.vectors, self.euclidean = vectors, distance == "euclidean"
        sales = histories_of(shop.sales, shop.customers.height).purchases()
        self.baselines = Baselines(sales, shop.now, allowed, shop.settings.seed)

    def fitted(self, name: PersonalMethod) -> Method:
        baselines, vectors = self.baselines, self.vectors
        if lacking := vectors.lacks(name) or (not len(baselines.sales.entries) and "sales"):
            raise OutfitterError(f"--method {name} needs {lacking}, and the shop has none")
        fitters: dict[str, Callable[[], Method]] = {
            **{rule: partial(baselines.by_rule, rule) for rule in RULES},
            "als": baselines.als,
            "svd": baselines.svd,
            "tfidf": lambda: baselines.like_history(vectors.tfidf),
            "picture": lambda: baselines.neighbours(vectors.pictures, self.euclidean),
            "picture-text": lambda: baselines.neighbours(
                np.hstack([vectors.pictures, vectors.embeddings.texts]), self.euclidean
            ),
            "clusters": lambda: baselines.in_cluster(vectors.pictures, vectors.clusters.assign(vectors.pictures)),
        }
        return fitters[name]()


def complement_lists(
    model: Model,
    state: ShopState,
    articles: Array,
    slot: int | None,
    allowed: Array,
    k: int,
    method: ComplementMethod = "outfitter",
    diversity: float | None = None,
) -> Array:
    """(articles, k), padded with -1. Without `slot`, each article gets its usual partner."""
    catalogue, complements = state.catalogue, model.complements(state)
    if complements is None and method in ("craft", "nn-source", "incompatible"):
        raise OutfitterError(f"--method {method} needs CRAFT, and this shop had too few pairs to train it")
    if diversity is None:
        diversity = DEFAULT_COMPLEMENT_DIVERSITY if method == "outfitter" else 0
    lists = Neighbours.none(len(articles), k).article
    for positions, queries in queries_for(catalogue, articles):
        partner = slot_to_search(catalogue, queries, slot)
        if method == "outfitter" or partner is None:
            shortlists = find_complements(catalogue, state.market, complements, state.themes, queries, slot, allowed, k)
            found = [(rows, scores) for rows, scores, _ in shortlists]
        else:
            ranked = ComplementBaselines(catalogue, state.market, state.pairings, complements).ranked(
                method, queries, partner, allowed, k
            )
            found = list(zip(*ranked, strict=True))
        for position, query, (rows, scores) in zip(positions, queries.article, found, strict=True):
            usable = (rows >= 0) & (rows != query)
            chosen, _ = select(
                rows[usable], scores[usable], k, float(diversity), catalogue.look, catalogue.product, ANY_KINDS
            )
            lists[position, : len(chosen)] = rows[usable][chosen]
    return lists
