"""`outfitter export articles`: each article's slot and audience as they are served, and how they were decided."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.files import write_csv
from outfitter.home import Home
from outfitter.labelling.decisions import LABELS
from outfitter.names import NONE

HEADER = (
    *("article_id", "slot", "audience", "prod_name"),
    *(f"{field}_{part}" for field in LABELS for part in ("from", "confidence", "stated")),
)


def export_articles(home: Home, out: Path) -> int:
    rows = _decisions(live := CatalogueCache(home).get(), live.articles)
    return write_csv(
        out, HEADER, (["" if row.get(name) is None else str(row[name]) for name in HEADER] for row in rows)
    )


def decided(live: LiveCatalogue, row: int) -> dict[str, Any]:
    (found,) = _decisions(live, live.articles[row])
    return {name: found.get(name) for name in HEADER}


def least_certain(live: LiveCatalogue) -> dict[int, str]:
    """The rows whose slot was inferred and has not been corrected, each with how it was decided."""
    if "slot_confidence" not in (decisions := live.shop.decisions):
        return {}
    doubted = decisions.filter(pl.col("slot_confidence") < 1).sort("slot_confidence", "article_id")
    corrected = live.view.corrections.get("slot", ())
    return {
        live.view.rows[name]: f"{confidence:.0%} sure, from {signals or 'nothing'}"
        for name, confidence, signals in doubted.select("article_id", "slot_confidence", "slot_from").iter_rows()
        if name not in corrected
    }


def _decisions(live: LiveCatalogue, articles: pl.DataFrame) -> Iterator[dict[str, Any]]:
    view, theirs = live.view, live.shop.decisions.join(articles, "article_id", "semi")
    built = {row["article_id"]: row for row in theirs.iter_rows(named=True)}
    for served in articles.select(HEADER[:4]).iter_rows(named=True):
        name = served["article_id"]
        inferred = built.get(name) or (view.arrivals[name].decisions if name in view.arrivals else {})
        row = {**inferred, **served}
        for field in LABELS:
            if name in view.corrections.get(field, ()):
                row |= {f"{field}_from": "correction", f"{field}_confidence": 1.0}
            elif field not in inferred and served[field]:
                row |= {f"{field}_from": "shop", f"{field}_confidence": 1.0}
            elif (inferred.get(field) or NONE) != (served[field] or NONE):
                row |= {f"{field}_from": "another build", f"{field}_confidence": None}
        yield row
