"""Scoring tops for bottoms: on outfits whose bottoms training never saw, and on the baskets of later days."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import polars as pl

from outfitter.encoding.embeddings import Embeddings
from outfitter.evaluation.folds import Fold
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.scores import Scores
from outfitter.names import ComplementMethod
from outfitter.progress import log
from outfitter.releases.conversion import basket_pairs, baskets_of
from outfitter.releases.model import Model, ShopState
from outfitter.runtime.workers import InProcess
from outfitter.shop import Shop
from outfitter.shop.clean import renumbered
from outfitter.training.data import TrainingData
from outfitter.training.fitting import fit
from outfitter.training.methods import complement_lists
from outfitter_models.arrays import Array, keys_of
from outfitter_models.baselines.complements import ComplementBaselines
from outfitter_models.content.density import DENSITIES, density_bins
from outfitter_models.craft.pairs import Pairs, some_products
from outfitter_models.data.catalogue import BOTTOM, NO_SLOT, SLOTS_MIX, TOP, Catalogue
from outfitter_models.data.queries import queries_for
from outfitter_models.market.sales import LAST_WEEK
from outfitter_models.ranking import metrics
from outfitter_models.ranking.metrics import Truth

DEPTHS = (10, 50)
UNSEEN_SHARE = 0.2
MIN_TEST_PAIRS = 20
NEGATIVES, BLANK_CHOICES, BLANKS = 100, 4, 500
BEST_SELLERS, BEYOND = 200, "recall@50 beyond best sellers"
PERSONALISED = "outfitter, customer named"


@dataclass(frozen=True)
class Showcase:
    """What the report draws its gallery and maps from."""

    model: Model
    state: ShopState
    bottoms: Array
    lists: dict[str, Array]


class ComplementEvaluation:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.scores = plan, Scores()
        self.spread: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.showcase: Showcase | None = None

    def add_outfits(self, shop: Shop, embeddings: Embeddings, seed: int) -> None:
        data, test, withheld = outfit_split(shop, embeddings, seed)
        if test.size < MIN_TEST_PAIRS:
            return
        log.info("Outfits, seed %d: %d test pairs", seed, test.size)
        model, catalogue = fit(data, 1, InProcess()).model, data.catalogue
        state = data.state(data.shop.now, model)

        random = np.random.default_rng(seed)
        choices = np.column_stack([test.target, _negatives(catalogue, test.source, NEGATIVES, random)])
        blanks = _blanks(withheld, catalogue, random)
        for method in self._score_lists(model, state, test, catalogue.product[test.source], np.ones(test.size)):
            scores = _pair_scores(model, state, method, test.source, choices)
            auc = ((scores[:, :1] > scores[:, 1:]) + (scores[:, :1] == scores[:, 1:]) / 2).mean(axis=1)
            self.scores.add(f"{method} AUC", test.source, {"auc": auc})
            if len(blanks[0]):
                self.scores.add(
                    f"{method} blanks", blanks[0], {"fill_in_the_blank": _filled_in(model, state, method, *blanks)}
                )

    def add_baskets(self, fold: Fold) -> None:
        """A case is one bottom and one top of a test basket. Each basket weighs the same."""
        known = np.isin(np.arange(fold.rows.max() + 1 + (fold.bought["article"].to_numpy().max(initial=0))), fold.rows)
        baskets = baskets_of(renumbered(fold.bought, known, "article"))
        catalogue = fold.state.catalogue
        test = _bottom_to_top(basket_pairs(baskets, fold.past.garments), catalogue)
        if not test.size or fold.model.craft is None:
            return
        buyer = dict(baskets.select("basket", "customer").unique().iter_rows())
        customers = np.array([buyer[basket] for basket in test.group.tolist()])
        weight = 1 / np.bincount(test.group)[test.group]
        self._score_lists(
            fold.model, fold.state, test, np.where(customers >= 0, customers, -1 - test.group), weight, costly=False
        )
        self._score_personalised(fold, test, customers, weight)

    def results(self) -> dict[str, Any]:
        scores, names = self.scores, list(self.spread)
        if not names:
            return {}
        methods = {name: scores.means(name) for name in names}
        for name, values in methods.items():
            values["coverage"], values["concentration"] = np.mean(self.spread[name], axis=0).tolist()
            values |= scores.means(f"{name} AUC") | scores.means(f"{name} blanks")
        baselines = [name for name in names if name not in ("outfitter", "craft")]
        results = {
            "pairs": len(scores.values("outfitter", "recall@50")),
            "methods": methods,
            "against": {f"recall@{k}": scores.comparisons(f"recall@{k}", baselines) for k in DEPTHS},
        }
        if {"craft", "nn-source"} <= set(names):
            measures = ("recall@50", f"recall@50 {DENSITIES[-1]}")
            results["craft_against_nn_source"] = {name: scores.compare("craft", "nn-source", name) for name in measures}
        if PERSONALISED in scores.groups:
            results["naming_the_customer"] = {
                f"recall@{k}": scores.compare(PERSONALISED, "anonymous", f"recall@{k}")
                | {"named": scores.mean(PERSONALISED, f"recall@{k}")}
                for k in DEPTHS
            }
        return results

    def _score_lists(
        self, model: Model, state: ShopState, test: Pairs, groups: Array, weight: Array, costly: bool = True
    ) -> list[ComplementMethod]:
        catalogue, lists = state.catalogue, dict[str, Array]()
        bottoms, query = np.unique(test.source, return_inverse=True)
        density, by_sales = density_bins(catalogue, bottoms)[query], state.market.by_sales
        sold = (catalogue.slot[by_sales] == TOP) & (state.market.features[by_sales, LAST_WEEK] > 0)
        best_sellers = by_sales[sold][:BEST_SELLERS]
        methods = [
            name
            for name in get_args(ComplementMethod)
            if self.plan.includes(name) and (costly or name != "incompatible")
        ]
        if model.craft is None:
            return []
        for name in methods:
            lists[name] = complement_lists(
                model, state, bottoms, TOP, np.ones(catalogue.size, bool), max(DEPTHS), name, 0
            )
            measures = _recalls(lists[name][query], test.target)
            measures |= {
                f"recall@50 {label}": np.where(density == i, measures["recall@50"], np.nan)
                for i, label in enumerate(DENSITIES)
            }
            if len(best_sellers):
                measures[BEYOND] = np.where(np.isin(test.target, best_sellers), np.nan, measures["recall@50"])
            measures["diversity"] = metrics.diversity(lists[name][:, : DEPTHS[0]], catalogue.look)[query]
            self.scores.add(name, groups, measures, weight)
            coverage = metrics.coverage(lists[name][:, : DEPTHS[0]], int((catalogue.slot == TOP).sum()))
            self.spread[name].append((coverage, metrics.concentration(lists[name][:, :1])))
        self.showcase = Showcase(model, state, bottoms, lists)
        return methods

    def _score_personalised(self, fold: Fold, test: Pairs, customers: Array, weight: Array) -> None:
        complements, personal = fold.model.complements(fold.state), fold.model.personal(fold.state)
        assert complements is not None
        everyone, catalogue = fold.past.everyone, fold.state.catalogue
        returning = np.flatnonzero((customers >= 0) & (np.diff(everyone.histories.offsets)[customers] > 0))
        rows = np.unique(customers[returning])
        known = fold.past.customers(fold.days.start, rows)
        for positions, queries in queries_for(catalogue, test.source[returning]):
            cases = returning[positions]
            found = complements.shortlists(queries, TOP, np.ones(catalogue.size, bool))
            named = np.empty_like(found.article)
            for i, place in enumerate(np.searchsorted(rows, customers[cases])):
                preference = personal.preference(known.part(slice(place, place + 1)), found.article[i])
                named[i] = found.article[i, np.argsort(-found.score[i] - preference, kind="stable")]
            for name, lists in ((PERSONALISED, named), ("anonymous", found.article)):
                self.scores.add(name, customers[cases], _recalls(lists, test.target[cases]), weight[cases])


def outfit_split(shop: Shop, embeddings: Embeddings, seed: int) -> tuple[TrainingData, Pairs, pl.DataFrame]:
    """What to train on, the test pairs, and the outfits that hold a test bottom, which are withheld whole.

    Sales play no part.
    """
    shop = replace(shop, sales=shop.sales.clear(), settings=shop.settings.model_copy(update={"seed": seed}))
    everything = TrainingData.of(shop, embeddings)
    catalogue, outfits = everything.catalogue, shop.outfits
    unseen = some_products(catalogue.product, UNSEEN_SHARE, seed + 1) & (catalogue.slot == BOTTOM)
    test = _bottom_to_top(everything.pairs, catalogue)
    test = test.where(unseen[test.source])
    test = test.where(np.unique(keys_of(test.source, test.target), return_index=True)[1])
    marked = outfits.with_columns(unseen=unseen[outfits["article"].to_numpy()])
    withheld = marked.select(pl.col("unseen").any().over("outfit")).to_series()
    ratings = shop.ratings.filter(
        ~unseen[shop.ratings["article"].to_numpy()], ~unseen[shop.ratings["complement"].to_numpy()]
    )
    data = everything.later(replace(shop, outfits=outfits.filter(~withheld), ratings=ratings), embeddings)
    return data, test, outfits.filter(withheld)


def _recalls(lists: Array, targets: Array) -> dict[str, Array]:
    hits = Truth.of(np.arange(len(lists)), targets).hits(lists)
    return {f"recall@{k}": metrics.recall(hits[:, :k], np.ones(len(hits))) for k in DEPTHS}


def _bottom_to_top(pairs: Pairs, catalogue: Catalogue) -> Pairs:
    pairs = pairs.where(pairs.source < catalogue.size)
    return pairs.where((catalogue.slot[pairs.source] == BOTTOM) & (catalogue.slot[pairs.target] == TOP))


def _negatives(catalogue: Catalogue, articles: Array, count: int, random: np.random.Generator) -> Array:
    """Random tops that suit each article's audience."""
    negatives = np.zeros((len(articles), count), np.int32)
    for positions, queries in queries_for(catalogue, articles):
        negatives[positions] = random.choice(
            np.flatnonzero(catalogue.suiting(queries.audience, TOP)), (len(positions), count)
        )
    return negatives


def _pair_scores(model: Model, state: ShopState, method: str, articles: Array, tops: Array) -> Array:
    complements, scores = model.complements(state), np.zeros(tops.shape)
    assert complements is not None
    for positions, queries in queries_for(state.catalogue, articles):
        if method == "outfitter":
            scores[positions] = complements.compatibility(queries, TOP, tops[positions])
        else:
            rows, place = np.unique(tops[positions], return_inverse=True)
            everything = ComplementBaselines(*state[:3], complements).scores(method, queries, TOP, rows)
            scores[positions] = np.take_along_axis(everything, place, 1)
    return scores


def _blanks(
    outfits: pl.DataFrame, catalogue: Catalogue, random: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Outfits with their top taken out: their numbers; each remaining piece and its outfit's place; and the choices."""
    article = outfits["article"].to_numpy()
    pieces = outfits.with_columns(slot=catalogue.slot[article], audience=catalogue.audience[article])
    pieces = pieces.filter(pl.col("audience").n_unique().over("outfit") == 1, pl.col("slot") != NO_SLOT)
    tops = (
        pieces.filter(slot=TOP).unique("outfit", keep="first", maintain_order=True).head(BLANKS).with_row_index("place")
    )
    rest = pieces.filter(SLOTS_MIX[TOP][pieces["slot"].to_numpy()]).join(tops.select("outfit", "place"), "outfit")
    truth = tops["article"].to_numpy()
    choices = np.column_stack([truth, _negatives(catalogue, truth, BLANK_CHOICES - 1, random)])
    return tops["outfit"].to_numpy(), rest["article"].to_numpy(), rest["place"].to_numpy(), choices


def _filled_in(
    model: Model, state: ShopState, method: str, outfits: Array, pieces: Array, place: Array, choices: Array
) -> Array:
    """Whether the true top has the highest score summed over the other pieces. A tie is shared."""
    totals = np.zeros((len(outfits), BLANK_CHOICES))
    np.add.at(totals, place, _pair_scores(model, state, method, pieces, choices[place]))
    highest = totals == totals.max(axis=1, keepdims=True)
    return np.asarray(highest[:, 0] / highest.sum(axis=1))
