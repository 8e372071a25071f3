"""Customers: ids that do not give away an e-mail address, and consent."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.importers.reading.text import with_missing

KEY_VARIABLE = "OUTFITTER_CUSTOMER_KEY"
SHORTEST_KEY = 16
PEOPLE = ("customer_id", "visitor_id")
CONSENT = dict.fromkeys(("customer_id", "consent"), pl.String)


def customer_id(email: str, key: str) -> str:
    """Without the key, a list of addresses cannot be tried against the ids."""
    return hmac.new(key.encode(), email.strip().lower().encode(), hashlib.sha256).hexdigest()[:32]


class Pseudonyms:
    """Hashes the addresses among ids. The key comes from the environment or the folder, or else is made here."""

    def __init__(self, given: str | None, stored: str | None, fingerprint: str | None) -> None:
        self.given, self.stored, self.fingerprint = given, stored, fingerprint
        self.key = given or stored or secrets.token_hex(32)
        self.is_used = False

    def hidden(self, rows: pl.DataFrame) -> pl.DataFrame:
        for column in (rows[name] for name in PEOPLE if name in rows):
            if emails := column.filter(column.str.contains("@|%40")).unique().to_list():
                self._check_key()
                rows = rows.with_columns(column.replace(emails, [customer_id(email, self.key) for email in emails]))
        return rows

    def to_keep(self) -> Mapping[str, str]:
        """A key from the environment is not stored, so that it can be kept apart from the data."""
        if not self.is_used or self.fingerprint:
            return {}
        return {"fingerprint": customer_id("", self.key)} | ({} if self.given else {"key": self.key})

    def _check_key(self) -> None:
        if len(self.key) < SHORTEST_KEY:
            raise OutfitterError(f"{KEY_VARIABLE} is too easy to guess. Use at least {SHORTEST_KEY} characters.")
        if self.fingerprint and self.fingerprint != customer_id("", self.key):
            raise OutfitterError(
                f"This shop's customer ids were made with another key, and a new one would split each customer in "
                f"two. Set {KEY_VARIABLE} to that key."
            )
        self.is_used = True


def with_customers(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Columns that `new` lacks stay. Of one address's two accounts, the one that withholds consent counts."""
    new = new.sort(pl.col("consent") == "false", maintain_order=True) if "consent" in new else new
    new = new.unique("customer_id", keep="last")
    others = old.select("customer_id", *(name for name in old.columns if name not in new))
    rows = [old.join(new, on="customer_id", how="anti"), new.join(others, on="customer_id", how="left")]
    return pl.concat(rows, how="diagonal").sort("customer_id")


def checkout_consent(new: pl.DataFrame, lines: pl.DataFrame, registered: pl.Series) -> pl.DataFrame:
    """What customers chose in their latest order, where that is among the `new` lines of all `lines`.

    Those `registered` are in a customer export, which also knows of changes made since.
    """
    latest = lines.group_by("customer_id").agg(pl.col("t_dat").max())
    chosen = with_missing(new, CONSENT).join(latest, on=["customer_id", "t_dat"], how="semi").select(*CONSENT)
    return chosen.drop_nulls().filter(~pl.col("customer_id").is_in(registered.implode()))
