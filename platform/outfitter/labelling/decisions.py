"""Weighing the evidence: each article's slot and audience, how it was decided and how surely."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from outfitter.labelling.evidence import SLOT_LABELS, Evidence, audience_evidence, cut_evidence
from outfitter.labelling.examples import UNKNOWN, Examples, points_of
from outfitter.names import AUDIENCES, NONE
from outfitter_models.arrays import Array
from outfitter_models.data.catalogue import CHILDREN, MEN

LABELS: dict[str, Sequence[str]] = {"slot": SLOT_LABELS, "audience": AUDIENCES}
# Words settle a label when it leads by so many points.
SETTLED = 2.9
# Examples teach only where they are this share of the shop, since a few would be taken for all that it sells.
TEACHING_SHARE = 0.3
MIN_SLOT_CONFIDENCE, MIN_EXAMPLE_CONFIDENCE, MIN_AUDIENCE_CONFIDENCE = 0.3, 0.6, 0.9
# A signal contradicts the shop when it gives another slot so many more points.
CONTRADICTS = 4.0
# Shops differ on these, so their word is final.
CLOSE_SLOTS = (
    {"top", "outerwear", "dress"},
    {"top", "bottom", "dress", "underwear", "nightwear", "swimwear"},
    {"outerwear", "nightwear", "swimwear", "underwear"},
    {"accessory", "bag", NONE},
    {"accessory", "underwear", "swimwear", "outerwear"},
)
_IS_CLOSE = np.array(
    [[any({a, b} <= close for close in CLOSE_SLOTS) or a == b for a in SLOT_LABELS] for b in SLOT_LABELS]
)
_IS_CLOSE[SLOT_LABELS.index(NONE)] = True

Vectors = Mapping[str, Array]


class Decided(NamedTuple):
    """`label` is a position among the labels, or UNKNOWN. `source` names what decided it."""

    label: Array
    source: pl.Series
    confidence: Array

    def columns(self, field: str, labels: Sequence[str]) -> list[pl.Series]:
        known = pl.Series(self.label != UNKNOWN)
        names = pl.Series(field, [*labels, None], pl.String).gather(self.label % (len(labels) + 1))
        confidence = pl.Series(f"{field}_confidence", self.confidence.astype(float).round(2))
        return [names, self.source.alias(f"{field}_from").set(~known, None), confidence.set(~known, None)]


def numbered(names: pl.Series, labels: Sequence[str]) -> Array:
    return names.cast(pl.String).cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(UNKNOWN).to_numpy()


def settled(words: Evidence) -> Array:
    """The label that the words leave no doubt of, or UNKNOWN."""
    total = np.sum(list(words.values()), axis=0)
    second, first = np.sort(total, axis=1)[:, -2:].T
    return np.where(first - second >= SETTLED, total.argmax(axis=1), UNKNOWN)


def teaching(known: Array) -> Array:
    """The labels that may serve as examples: none, if they are few."""
    return np.where(np.mean(known != UNKNOWN) >= TEACHING_SHARE, known, UNKNOWN)


def decide(
    articles: pl.DataFrame,
    words: Evidence,
    vectors: Vectors,
    seen: Array | None = None,
    examples: Mapping[str, Examples] | None = None,
) -> pl.DataFrame:
    """Each field with its `_from` and `_confidence`. A slot may be NONE."""
    stated, examples = {field: numbered(articles[field], labels) for field, labels in LABELS.items()}, examples or {}
    slots = _decide_slots(stated["slot"], words, vectors, seen, examples.get("slot"))
    said = audience_evidence(articles.select(pl.when(pl.col("audience").is_null()).then(pl.all()).name.keep()))
    audiences = _decide_audiences(articles, stated["audience"], said, vectors, examples.get("audience"))
    return pl.DataFrame([*slots.columns("slot", SLOT_LABELS), *audiences.columns("audience", AUDIENCES)])


def _decide_slots(
    stated: Array, words: Evidence, vectors: Vectors, seen: Array | None = None, examples: Examples | None = None
) -> Decided:
    """`seen` is the zero-shot model's log-probabilities. Without `examples`, these articles teach one another."""
    by_words, is_stated = settled(words), stated != UNKNOWN
    signals = {source: words[source] for source in ("title", "description")}
    disputed = is_stated & np.any([_contradicting(points, stated) != UNKNOWN for points in signals.values()], axis=0)
    is_open = ~is_stated & (by_words == UNKNOWN)
    evidence = dict(words)
    if seen is not None:
        evidence["picture"] = points_of(seen) * is_open[:, None]
    if examples is None:
        known = np.where(disputed, UNKNOWN, np.where(is_stated, stated, by_words))
        if seen is None:
            known = teaching(known)
        else:
            known = np.where(is_open & seen.any(axis=1), _weighed(evidence, MIN_EXAMPLE_CONFIDENCE).label, known)
        examples = Examples(known, len(SLOT_LABELS), vectors)
    taught = examples.evidence(vectors, is_open | disputed)
    evidence |= {f"similar {source}s": points for source, points in taught.items()}
    inferred = _weighed(evidence, MIN_SLOT_CONFIDENCE)

    # The text's embedding is of the description, so it is no independent signal.
    signals |= {"picture": taught["picture"]} if "picture" in taught else {}
    against = np.stack([_contradicting(points, stated) for points in signals.values()])
    rival = against.max(axis=0)
    supported = np.any([(points.argmax(axis=1) == stated) & points.any(axis=1) for points in signals.values()], axis=0)
    overruled = disputed & ~supported & ((against == rival).sum(axis=0) >= 2)
    overruled &= ((against == rival) | (against == UNKNOWN)).all(axis=0)
    rivalling = _weighed({"similar pictures" if name == "picture" else name: one for name, one in signals.items()}, 0)
    return _where(overruled, rivalling, _with_stated(stated, inferred))


def _decide_audiences(
    articles: pl.DataFrame, stated: Array, words: Evidence, vectors: Vectors, examples: Examples | None = None
) -> Decided:
    """An article whose audience stays unknown suits any adult, so a guess must be nearly sure."""
    by_words = _with_stated(stated, _weighed(words, 0))
    is_open = by_words.label == UNKNOWN
    if not is_open.any():
        return by_words
    examples = examples or Examples(by_words.label, len(AUDIENCES), vectors)
    shares = np.bincount(examples.labels + 1, minlength=len(AUDIENCES) + 1)[1:] / len(examples.labels)
    evidence = {}
    if shares.sum() >= 0.5:
        evidence = {f"similar {source}s": points for source, points in examples.evidence(vectors, is_open).items()}
        if np.count_nonzero(shares) == 1:
            evidence["the other articles"] = np.tile(4.0 * (shares > 0), (len(stated), 1))
    guessed = _weighed(evidence, MIN_AUDIENCE_CONFIDENCE) if evidence else by_words
    # A dress need be told from men's clothes only where there are some.
    if shares[MEN] > shares[CHILDREN]:
        guessed = _where(guessed.label == UNKNOWN, _weighed({"title": cut_evidence(articles)}, 0), guessed)
    return _where(is_open, guessed, by_words)


def _contradicting(points: Array, stated: Array) -> Array:
    """The slot that a signal clearly gives in place of the one stated, or UNKNOWN."""
    rival, lead = points.argmax(axis=1), points.max(axis=1) - points[np.arange(len(stated)), stated]
    return np.where((lead >= CONTRADICTS) & ~_IS_CLOSE[stated, rival], rival, UNKNOWN)


def _weighed(evidence: Evidence, min_confidence: float) -> Decided:
    total = np.sum(list(evidence.values()), axis=0)
    label, confidence, rows = total.argmax(axis=1), softmax(total, axis=1).max(axis=1), np.arange(len(total))
    agreeing = [
        pl.when(pl.Series((points[rows, label] == points.max(axis=1)) & points.any(axis=1))).then(pl.lit(source))
        for source, points in evidence.items()
    ]
    source = pl.select(pl.concat_str(agreeing, separator=" + ", ignore_nulls=True).replace("", "all signals"))
    return Decided(
        np.where(total.any(axis=1) & (confidence >= min_confidence), label, UNKNOWN), source.to_series(), confidence
    )


def _with_stated(stated: Array, inferred: Decided) -> Decided:
    by_shop = Decided(stated, pl.repeat("shop", len(stated), eager=True), np.ones(len(stated)))
    return _where(stated != UNKNOWN, by_shop, inferred)


def _where(mask: Array, first: Decided, second: Decided) -> Decided:
    return Decided(
        np.where(mask, first.label, second.label),
        first.source.zip_with(pl.Series(mask), second.source),
        np.where(mask, first.confidence, second.confidence),
    )
