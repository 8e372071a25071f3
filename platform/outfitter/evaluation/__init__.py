"""`outfitter evaluate`: every method beside its baselines."""

import json
from pathlib import Path
from typing import Any

from outfitter.errors import OutfitterError
from outfitter.evaluation.audiences import AudienceEvaluation
from outfitter.evaluation.complements import ComplementEvaluation
from outfitter.evaluation.folds import folds_of
from outfitter.evaluation.personal import PersonalEvaluation
from outfitter.evaluation.plan import Plan
from outfitter.evaluation.report import render
from outfitter.evaluation.steps import StepEvaluation
from outfitter.evaluation.tables import summary
from outfitter.files import write_text
from outfitter.home import Home
from outfitter.labelling.build import embed_and_label
from outfitter.progress import step
from outfitter.runtime.workers import InProcess
from outfitter.shop import day_of, read_shop
from outfitter.stores.feast.own_features import OwnFeatures
from outfitter.stores.feast.store import OnlineStore

__all__ = ["Plan", "evaluate", "summary"]


def evaluate(folder: Path, plan: Plan, home: Home, out: Path) -> tuple[dict[str, Any], Path]:
    """Write `results.json` and `report.html`. Returns the results, and where the report is.

    The home gives only the shop's own features, and need not exist.
    """
    shop = read_shop(folder)
    periods = plan.periods(shop) if shop.days else []
    with step("Encoding pictures and descriptions"):
        shop, embeddings, _ = embed_and_label(shop, InProcess())
    personal, audiences = PersonalEvaluation(shop, plan), AudienceEvaluation(plan)
    steps = StepEvaluation(shop, plan)
    baskets, outfits = ComplementEvaluation(plan), ComplementEvaluation(plan)
    own = OwnFeatures(OnlineStore(home).feast if home.feature_repo.exists() else None)
    folds, importance = [], {}
    for fold in folds_of(shop, embeddings, plan, own) if periods else ():
        personal.add(fold)
        steps.add(fold)
        audiences.add(fold)
        baskets.add_baskets(fold)
        days = {"from": str(day_of(fold.days[0])), "to": str(day_of(fold.days[-1]))}
        folds.append(days | {"served": fold.model.summary.personal_model})
        importance = dict(zip(fold.model.summary.features, fold.model.ranker.importance.tolist(), strict=True))
    for seed in range(plan.seeds if shop.outfits.height else 0):
        outfits.add_outfits(shop, embeddings, shop.settings.seed + seed)

    measured = {"personal": personal.results(), **steps.results(), "audiences": audiences.results()}
    measured |= {"baskets": baskets.results(), "outfits": outfits.results()}
    if not any(measured.values()):
        raise OutfitterError(
            "There is nothing to test on: that takes sales or visits on the test days, or a few hundred outfits"
        )
    results = {"shop": folder.resolve().name, "synthetic": shop.settings.synthetic, "folds": folds, **measured}
    results["importance"] = importance if folds and folds[-1]["served"] == "ranker" else {}
    write_text(out / "results.json", json.dumps(results, indent=1))
    with step("Drawing the report"):
        write_text(out / "report.html", render(results, shop, periods, personal, outfits.showcase or baskets.showcase))
    return results, out / "report.html"
