"""What a shop's words for event types and order statuses mean."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.shop import values
from outfitter.shop.table import Table, name_key

UNKNOWN, IGNORE = "unknown", "ignore"
NAMED_WORDS = 10


@dataclass(frozen=True)
class Words:
    """`common` gives each meaning the words that need no mapping. `section` is where outfitter.toml adds others."""

    column: str
    section: str
    common: Mapping[str, str]

    def meanings(self, table: Table, own: Mapping[Any, list[str]], remarks: list[str]) -> pl.Series:
        """Each row's meaning: null for an empty cell, and UNKNOWN for a word that the user is asked about."""
        meaning_of = {_key(word): meaning for meaning, words in self.common.items() for word in words.split()}
        meaning_of |= self._mapped(own)

        def meanings(words: pl.Series) -> pl.Series:
            found = [meaning_of.get(_key(word), UNKNOWN) for word in values.without_fraction(words)]
            return pl.Series(found, dtype=pl.Enum([*self.common, UNKNOWN]))

        found = table.mapped(self.column, meanings)
        if (unknown := (found == UNKNOWN).fill_null(False)).any():
            question = self._question(table, unknown)
            # A build on the few rows that are left would pass for a good one.
            if 2 * unknown.sum() > len(unknown):
                raise OutfitterError(question)
            remarks.append(question)
        return found

    def _mapped(self, own: Mapping[str, list[str]]) -> dict[str, str]:
        meaning_of: dict[str, str] = {}
        for meaning, words in own.items():
            for word in words:
                if (other := meaning_of.setdefault(_key(word), meaning)) != meaning:
                    raise OutfitterError(
                        f"outfitter.toml maps {word!r} to both {other} and {meaning} under [{self.section}]"
                    )
        return meaning_of

    def _question(self, table: Table, unknown: pl.Series) -> str:
        counts = table.text(self.column).filter(unknown).cast(pl.String).alias("word").value_counts()
        words = counts.sort("count", "word", descending=[True, False])["word"].head(NAMED_WORDS).str.head(60).to_list()
        more = f" and {counts.height - NAMED_WORDS:,} more" if counts.height > NAMED_WORDS else ""
        return (
            f"{table.path.name}, {table.cite(unknown.arg_true()[0], self.column)} is not a known word. What does each "
            f"of {json.dumps(words, ensure_ascii=False)}{more} mean? List it under [{self.section}] in outfitter.toml, "
            f"as one of {', '.join(self.common)}: {IGNORE} = {json.dumps(words[:1], ensure_ascii=False)}. "
            f'If that column is about something else, put {self.column} = "" under [columns.{table.name}].'
        )


def _key(word: str) -> str:
    """WooCommerce starts its statuses with `wc-`."""
    return name_key(word.removeprefix("wc-")) or word


TYPES = Words(
    "type",
    "types",
    {
        "view": "view views viewed view_item view_product product_view product_viewed page_view pv detail detail_view",
        "click": "click clicks clicked select_item product_click product_clicked",
        "add-to-cart": "add-to-cart added-to-cart cart cart_add add_to_basket add_to_bag product_added_to_cart",
        "purchase": "purchase purchases purchased buy bought order orders ordered sale transaction checkout_completed",
        "return": "return returns returned refund refunded",
        IGNORE: "impression view_item_list view_cart remove_from_cart begin_checkout checkout_started "
        "add_shipping_info add_payment_info search session_start first_visit user_engagement scroll",
    },
)
STATUSES = Words(
    "status",
    "statuses",
    {
        "completed": "completed complete paid partially_paid authorized confirmed placed pending processing on_hold "
        "open unfulfilled fulfilled shipped dispatched in_transit delivered partially_refunded",
        "cancelled": "cancelled canceled void voided failed declined rejected expired fraud abandoned draft "
        "checkout_draft trash",
        "returned": "returned return refunded refund",
        IGNORE: "",
    },
)
