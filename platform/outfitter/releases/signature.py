"""The names behind the numbers in a release, by which it is matched to the code that opens it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from outfitter.errors import OutfitterError
from outfitter.releases.model import Inputs, Model, OwnFeature, ranker_features
from outfitter.releases.vocabulary import Vocabulary
from outfitter_models.arrays import Array
from outfitter_models.complements.signals import FEATURES as BLEND_FEATURES
from outfitter_models.complements.sources import FLAG, FLAGS
from outfitter_models.data.catalogue import NO_SLOT
from outfitter_models.data.slots import SLOTS
from outfitter_models.data.themes import THEMES
from outfitter_models.market.sales import SALES_FEATURES
from outfitter_models.personal.signals import TRAIT_PREFIX
from outfitter_models.personal.sources import LINK_TABLES, SOURCE_NAMES
from outfitter_models.ranking.ranker import columns_of


class IncompatibleReleaseError(OutfitterError):
    """A release needs a slot, a source or a feature that this code lacks."""


class Signature(BaseModel):
    """What the model was trained on, and the order of things in the arrays that were stored with it.

    The two differ when a build keeps the model of an earlier version.
    """

    model: Inputs
    slots: tuple[str, ...]
    link_tables: tuple[str, ...]
    complement_sources: tuple[str, ...]
    sales_features: tuple[str, ...]  # The shop's own article features follow them.
    themes: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model) -> "Signature":
        """For arrays that this code made."""
        return cls(
            model=model.inputs,
            slots=SLOTS,
            link_tables=LINK_TABLES,
            complement_sources=tuple(FLAG),
            sales_features=SALES_FEATURES,
            themes=THEMES,
        )

    def check(self, release: str, vocabulary: Vocabulary, own: Sequence[OwnFeature]) -> None:
        """Refuse the release unless the code has all that it needs."""
        needs = {
            "slot": (self.slots, SLOTS),
            "source": (self.model.sources, SOURCE_NAMES),
            "complement source": (self.complement_sources, FLAG),
            "ranker feature": (self.model.ranker_features, ranker_features(vocabulary, own)),
            "complement feature": (self.model.blend_features, BLEND_FEATURES),
        }
        lacking = [f"the {what} {name}" for what, (names, had) in needs.items() for name in names if name not in had]
        if lacking:
            raise IncompatibleReleaseError(
                f"Release {release} needs {', '.join(lacking)}, which this version of Outfitter lacks. "
                "Use the version that built it, or run `outfitter build` for a new release."
            )

    def matched(
        self, stored: Mapping[str, Array], vocabulary: Vocabulary, own: Sequence[OwnFeature]
    ) -> dict[str, Array]:
        """A release's arrays in this code's order. What the code has gained since is left empty."""
        arrays = dict(stored)
        arrays["ranker.columns"] = columns_of(self.model.ranker_features, ranker_features(vocabulary, own))
        arrays["blend.columns"] = columns_of(self.model.blend_features, BLEND_FEATURES)
        # NO_SLOT is -1, so it picks the last.
        slots = np.append(columns_of(self.slots, SLOTS), NO_SLOT).astype(np.int8)
        for name in {"catalogue.slot", "prepared.slot"} & set(arrays):
            arrays[name] = slots[arrays[name]]
        for name, empty in (("market.links", -1), ("market.link_scores", 0)):
            arrays[name] = _rearranged(arrays[name], 0, self.link_tables, LINK_TABLES, empty)
        of_shop = tuple(feature.name for feature in own if feature.key == "article_id")
        arrays["market.features"] = _rearranged(
            arrays["market.features"], 1, self.sales_features + of_shop, SALES_FEATURES + of_shop, 0
        )
        if "themes.levels" in arrays:
            arrays["themes.levels"] = _rearranged(arrays["themes.levels"], 1, self.themes, THEMES, 0)
        if "prepared.sources" in arrays:
            sets = np.arange(1 << len(self.complement_sources))
            flags = np.sum([(sets >> bit & 1) * FLAG[name] for bit, name in enumerate(self.complement_sources)], axis=0)
            arrays["prepared.sources"] = flags.astype(FLAGS)[arrays["prepared.sources"]]
        return arrays


def _rearranged(array: Array, axis: int, names: tuple[str, ...], wanted: tuple[str, ...], empty: int) -> Array:
    """`names` label an axis of `array`, and `wanted` will."""
    if names == wanted:
        return array
    padded = np.insert(array, len(names), empty, axis)
    return padded.take([names.index(name) if name in names else len(names) for name in wanted], axis)


def format_1_signature(manifest: Mapping[str, Any]) -> Signature:
    """Format 1 stored no names but the ranker's features. These lists are facts about it, and must never change."""
    slots = ("top", "bottom", "outerwear", "dress", "shoes", "bag")
    link_tables = ("also-bought", "related", "craft", "look-alike")
    sources = ("repurchase", "colourway", *link_tables, "taste", "segment", "best-seller")
    complement_sources = ("craft", "match", "paired", "paired-with-similar", "look-alike", "also-bought", "best-seller")
    sales_features = (
        *("sales_today", "sales_2d", "sales_7d", "sales_28d", "sales_180d", "sales_last_week"),
        *("baskets_today", "baskets_2d", "baskets_7d", "baskets_28d", "first_baskets_2d"),
        *("product_sales_2d", "product_sales_28d", "share_of_product", "look_alike_sales", "trend", "in_season"),
        *("days_on_sale", "days_unsold", "product_days_on_sale", "product_days_unsold", "colourways"),
        *("price", "discount", "channel", "buyer_segment", "repeat_rate", "return_rate", "usual_quantity"),
        *("reorder_rate", "recolour_rate", "kind_reorder_rate", "kind_recolour_rate"),
        *("id_newness", "id_neighbour_sales", "colourway_newness", "colourway_neighbour_sales"),
    )
    blend_features = (
        *("match", "match_back", "craft", "discriminator", "picture", "colour", "text", "attributes"),
        *("paired", "products_paired", "similar_paired", "closest_paired", "similar_products_paired"),
        *("like_partners", "like_similar_partners", "shared_partners"),
        *("pairings", "product_pairings", "query_pairings", "slot", "query_slot", "price_gap"),
        *("sales_today", "sales_2d", "sales_7d", "sales_28d", "product_sales_2d", "days_unsold", "in_season"),
    )
    # The traits, which had no prefix, come last but for the shop's own customer features.
    features, summary = list(manifest["summary"]["features"]), manifest["summary"]
    end = len(features) - sum(feature["key"] == "customer_id" for feature in summary["own_features"])
    for column in range(end - len(manifest["vocabulary"]["traits"]), end):
        features[column] = TRAIT_PREFIX + features[column]
    return Signature(
        model=Inputs(slots=slots, sources=sources, ranker_features=tuple(features), blend_features=blend_features),
        slots=slots,
        link_tables=link_tables,
        complement_sources=complement_sources,
        sales_features=sales_features,
    )
