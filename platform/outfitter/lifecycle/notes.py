"""Telling the user what a shop holds, and what a build left out or fell back on."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from outfitter.shop import Shop, day_of
from outfitter.shop.clean import CUSTOMER_COLUMNS
from outfitter_models.data.history import CART, PURCHASE, RETURN, VIEW

if TYPE_CHECKING:
    from outfitter.releases.model import Summary
    from outfitter.releases.release import Comparison, Training
    from outfitter.training.data import TrainingData

NAMED_PICTURES = 5


def counts(shop: Shop) -> dict[str, int]:
    where_held = {
        "variants": shop.variants.height,
        "variants in stock": int((shop.variants["stock"] > 0).sum()),
        "views": int((shop.sales["kind"] == VIEW).sum()),
        "visitors": shop.sales.filter(pl.col("visitor") >= 0)["visitor"].n_unique(),
        "add-to-carts": int((shop.sales["kind"] == CART).sum()),
    }
    return {
        "articles": shop.articles.height,
        "with a picture": shop.articles["image"].count(),
        "with a slot": shop.articles["slot"].count(),
        "customers": shop.customers.height,
        "purchases": int((shop.sales["kind"] == PURCHASE).sum()),
        "by guests": shop.sales.filter(pl.col("customer") < 0, kind=PURCHASE).height,
        "returns": int((shop.sales["kind"] == RETURN).sum()),
        "days": len(shop.days),
        "outfits": shop.outfits["outfit"].n_unique(),
        "photos": len(shop.photos),
        "ratings": shop.ratings.height,
    } | {what: count for what, count in where_held.items() if count}


def about_shop(shop: Shop) -> list[str]:
    notes = [f"Left out: {count:,} {what}." for what, count in shop.left_out.items()] + shop.remarks
    if shop.settings.synthetic:
        notes.append("This shop is synthetic.")
    if shop.sales.is_empty():
        notes.append("There are no sales, so there are no personal recommendations.")
    elif not (shop.sales["kind"] == PURCHASE).any():
        notes.append("There are no purchases, so personal lists predict the next view.")
    if not shop.articles["image"].count():
        notes.append("There are no pictures, so photo queries are off and likeness goes by text and attributes.")
    if not shop.articles["slot"].count():
        notes.append(
            "No article has a slot, so complements are what is bought together or alike. See [slots] in outfitter.toml."
        )
    return notes


def about_pictures(unreadable: dict[str, str]) -> list[str]:
    notes = [f"Skipped the picture {path}: {problem}." for path, problem in list(unreadable.items())[:NAMED_PICTURES]]
    if len(unreadable) > NAMED_PICTURES:
        notes.append(f"Skipped {len(unreadable) - NAMED_PICTURES:,} more pictures. `outfitter check` lists them all.")
    return notes


def about_build(
    data: "TrainingData", summary: "Summary", training: "Training", comparison: "Comparison | None"
) -> list[str]:
    shop, embeddings = data.shop, data.embeddings
    notes = about_shop(shop) + about_pictures(embeddings.unreadable)
    read = {*CUSTOMER_COLUMNS, *(trait.name for trait in data.vocabulary.traits)}
    if unread := [name for name in shop.customers.columns if name not in read]:
        notes.append(f"The ranker does not read these columns of customers: {', '.join(unread)}.")
    if shop.photos:
        worn = data.pairs.source[data.pairs.source >= data.catalogue.size] - data.catalogue.size
        used = len(np.unique(embeddings.worn.photo[worn]))
        notes.append(
            f"{used:,} photos gave pairs; {len(shop.photos) - used:,} did not show two garments and were skipped."
        )
    if shop.days and not summary.validation:
        notes.append("There is too little data to train a ranker, so repurchase, then best sellers, is served.")
    elif shop.days and summary.personal_model != "ranker":
        notes.append(f"The ranker lost to {summary.personal_model} in validation, so that is served instead.")
    if summary.sequence == "left out":
        notes.append("The sequence model added nothing in validation, so it is left out.")
    if not summary.craft and shop.articles["slot"].count():
        notes.append(f"CRAFT was not trained: {summary.pairs} pairs are too few. {_without_craft(shop)}")
    if summary.collapsed:
        notes.append(f"CRAFT collapsed: its samples have {summary.craft['spread']:.0%} of the real garments' spread.")
    if training.now != day_of(shop.now):
        notes.append(f"The model that was trained for {training.now} was kept. `--refit` trains a new one.")
    return notes + ([_about_comparison(comparison)] if comparison else [])


def _without_craft(shop: Shop) -> str:
    details = f"{'pictures, ' * bool(shop.articles['image'].count())}descriptions, attributes, colour, season and use"
    if shop.sales.is_empty():
        return f"With no sales, complements and outfits rest on product details alone: {details}."
    return f"Complements are what is bought together, and then what matches by product details: {details}."


def _about_comparison(found: "Comparison") -> str:
    start = f"Against the live release, {found.live_release}, this one is {found.verdict}"
    if found.verdict == "inconclusive":
        start = f"The comparison with the live release, {found.live_release}, is inconclusive"
    if not found.own and not found.live:
        return f"{start}: {found.buyers} customers bought on days that neither has seen."
    low, high = found.interval
    note = (
        f"{start}: MAP@12 {found.own:.4f} to its {found.live:.4f} ({low:+.4f} to {high:+.4f}, {found.buyers:,} buyers)."
    )
    return note + (" It is kept, but not put live; `outfitter promote` would." if found.verdict == "worse" else "")
