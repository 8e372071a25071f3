"""What the journal's edits mean, beside the catalogue in the shop's latest files."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from outfitter.names import NONE
from outfitter.stores.journal.interface import Edit
from outfitter.stores.shop_catalogue import CORRECTIONS, STOCK, Arrival, ShopCatalogue

# The first makes an article exist, and gives it its place among those added. The second is what the models see of it.
ADDED, AS_ADDED = "__added", "__as_added"
# Edits of these describe an added article, and end when the shop's file lists it.
STRUCTURAL = ("product_code", "slot", "audience", "image")


def changes(shop: ShopCatalogue, fields: Mapping[str, Mapping[str, Any]]) -> Iterator[Edit]:
    """The edits that give articles these values. One back to what the file says withdraws the edit before it."""
    wanted = (_edit(name, field, value) for name, values in fields.items() for field, value in values.items())
    for field, edits in by_field(wanted).items():
        for edit, was in zip(edits, shop.values(field, [edit.article_id for edit in edits]), strict=True):
            undone = edit.value == (was > 0) if field == STOCK else edit.value == was and edit.article_id in shop.rows
            # A correction that repeats the file still overrules what a build infers.
            undone = undone and field not in CORRECTIONS
            yield Edit(edit.article_id, field) if undone else Edit(edit.article_id, field, edit.value, was)


def _edit(article_id: str, field: str, value: Any) -> Edit:
    if field in CORRECTIONS.values():
        return Edit(article_id, f"__{field}", value or {"slot": NONE, "audience": "unisex"}[field])
    return Edit(article_id, field, value)


def addition(
    article_id: str, fields: Mapping[str, Any], vectors: Mapping[str, Any], decisions: Mapping[str, Any]
) -> Iterator[Edit]:
    """The edits that add an article. `vectors` has the `picture` and `text` vectors, and names their `encoders`."""
    packed = {part: base64.b64encode(np.array(vectors[part], "<f4").tobytes()).decode() for part in ("picture", "text")}
    yield Edit(article_id, ADDED, True)
    yield Edit(
        article_id,
        AS_ADDED,
        {"fields": dict(fields), "encoders": vectors["encoders"], "decisions": dict(decisions), **packed},
    )
    yield from (Edit(article_id, field) for field in CORRECTIONS)
    yield Edit(article_id, "available", fields.get("available", True), was=True)
    yield from (Edit(article_id, field, value) for field, value in fields.items() if field != "available")


def arrival_of(edit: Edit) -> Arrival:
    picture, text = (base64.b64decode(edit.value[part]) for part in ("picture", "text"))
    return Arrival(edit.value["fields"], edit.value["encoders"], picture, text, edit.value.get("decisions", {}))


def by_field(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    """The last edit of each article and field."""
    found: dict[str, dict[str, Edit]] = {}
    for edit in edits:
        found.setdefault(edit.field, {})[edit.article_id] = edit
    return {field: list(latest.values()) for field, latest in found.items()}


def standing(shop: ShopCatalogue, field: str, edits: Sequence[Edit]) -> list[bool]:
    """Which of one field's edits are in force."""
    if field in (ADDED, AS_ADDED, *STRUCTURAL):
        return [not edit.withdraws and edit.article_id not in shop.rows for edit in edits]
    values = shop.values(field, [edit.article_id for edit in edits])
    return [not edit.withdraws and edit.was == value for edit, value in zip(edits, values, strict=True)]


def retirements(shop: ShopCatalogue, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Withdraw what the shop's file has overtaken, or it would come back if the file changed again."""
    for field, listed in by_field(e for e in edits if e.article_id in shop.rows or e.field == STOCK).items():
        for edit, stands in zip(listed, standing(shop, field, listed), strict=True):
            if not stands or (edit.value == edit.was and field not in CORRECTIONS):
                yield Edit(edit.article_id, field)
