"""`outfitter export articles`: each article's slot and audience as they are served, and how they were decided."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
    rows = _decisions(CatalogueCache(home).get())
    return write_csv(
        out, HEADER, (["" if row.get(name) is None else str(row[name]) for name in HEADER] for row in rows)
    )


def _decisions(live: LiveCatalogue) -> Iterator[dict[str, Any]]:
    view, built = live.view, {row["article_id"]: row for row in live.shop.decisions.iter_rows(named=True)}
    for served in live.articles.select(HEADER[:4]).iter_rows(named=True):
        name = served["article_id"]
        decided = built.get(name) or (view.arrivals[name].decisions if name in view.arrivals else {})
        row = {**decided, **served}
        for field in LABELS:
            if name in view.corrections.get(field, ()):
                row |= {f"{field}_from": "correction", f"{field}_confidence": 1.0}
            elif field not in decided and served[field]:
                row |= {f"{field}_from": "shop", f"{field}_confidence": 1.0}
            elif (decided.get(field) or NONE) != (served[field] or NONE):
                row |= {f"{field}_from": "another build", f"{field}_confidence": None}
        yield row
