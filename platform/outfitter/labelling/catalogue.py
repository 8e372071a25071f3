"""Giving all of a shop's articles their slots and audiences, and saying what was inferred."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from outfitter.labelling.decisions import LABELS, Vectors, decide
from outfitter.labelling.evidence import Evidence, slot_evidence
from outfitter.names import NONE
from outfitter.shop import Shop
from outfitter_models.arrays import Array

NAMED_ARTICLES = 3
# By field and article id.
Corrections = Mapping[str, Mapping[str, str]]


def label_by_words(shop: Shop) -> Shop:
    """As far as that goes with no model."""
    return labelled(shop, slot_words(shop), {}, None, {})[0]


def slot_words(shop: Shop) -> Evidence:
    return slot_evidence(shop.articles if shop.settings.labels.infer else _without_words(shop.articles))


def _without_words(articles: pl.DataFrame) -> pl.DataFrame:
    return articles.select("article_id", *LABELS)


def corrected(articles: pl.DataFrame, corrections: Corrections) -> pl.DataFrame:
    return articles.with_columns(
        pl.col("article_id").replace_strict(dict(values), default=pl.col(field), return_dtype=pl.String).alias(field)
        for field, values in corrections.items()
        if values
    )


def labelled(
    shop: Shop, words: Evidence, vectors: Vectors, seen: Array | None, corrections: Corrections
) -> tuple[Shop, pl.DataFrame]:
    articles = corrected(shop.articles, corrections)
    if not shop.settings.labels.infer:
        articles, vectors = _without_words(articles), {}
    # Words say nothing against a correction.
    is_edited = {field: pl.col("article_id").is_in(list(corrections.get(field, ()))) for field in LABELS}
    heard = ~articles.select(is_edited["slot"]).to_numpy()
    decided = decide(articles, {source: points * heard for source, points in words.items()}, vectors, seen)
    decisions = pl.concat(
        [shop.articles.select("article_id", pl.col(*LABELS).name.suffix("_stated")), decided], how="horizontal"
    )
    decisions = decisions.with_columns(
        pl.when(is_corrected).then(pl.lit("correction")).otherwise(f"{field}_from").alias(f"{field}_from")
        for field, is_corrected in is_edited.items()
    )
    articles = shop.articles.with_columns(decided["slot"].replace(NONE, None), decided["audience"])
    return replace(shop, articles=articles, remarks=[*shop.remarks, *_remarks(decisions)]), decisions


def _remarks(decisions: pl.DataFrame) -> list[str]:
    inferred = {field: ~pl.col(f"{field}_from").is_in(["shop", "correction"]) for field in LABELS}
    counts = {field: decisions.filter(mask).height for field, mask in inferred.items()}
    remarks = []
    if told := [f"the {field} of {count:,}" for field, count in counts.items() if count]:
        unworn, unknown = int((decisions["slot"] == NONE).sum()), decisions["slot"].null_count()
        remarks.append(
            f"Inferred {' and '.join(told)} of the {decisions.height:,} articles. {unworn:,} are not worn, and the "
            f"slot of {unknown:,} is unknown. After a build, `outfitter export articles` shows each decision."
        )
    if (overruled := decisions.filter(inferred["slot"], pl.col("slot_stated").is_not_null())).height:
        rows = overruled.head(NAMED_ARTICLES).select("article_id", "slot", "slot_stated").rows()
        examples = ", ".join(f"{name} ({slot}, not {stated})" for name, slot, stated in rows)
        remarks.append(f"Changed the slot of {overruled.height:,} articles that look mislabelled, such as {examples}.")
    return remarks
