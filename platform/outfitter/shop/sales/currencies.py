"""Prices in one currency. No file gives exchange rates, so a price in any other counts as unknown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from outfitter.settings import Settings
from outfitter.shop import values
from outfitter.shop.table import Table

CODE_OF = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₺": "TRY", "ZŁ": "PLN", "KČ": "CZK"} | {
    "US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "NZ$": "NZD", "HK$": "HKD", "R$": "BRL",
}  # fmt: skip
# These signs say only that a price is in one of several currencies.
COULD_BE = {
    "$": {"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN", "ARS", "CLP", "COP"},
    "KR": {"SEK", "NOK", "DKK", "ISK"},
    "¥": {"JPY", "CNY"},
}


@dataclass(frozen=True)
class Prices:
    """`currency` is None where no price names one. A price that names none is taken to be in the shop's."""

    settings: Settings
    currency: str | None

    @classmethod
    def of(cls, catalogue: Sequence[Table], sales: Sequence[Table], settings: Settings, remarks: list[str]) -> "Prices":
        """The shop's currency is its setting, or else the catalogue's commonest, or else that of most sales."""
        listed, paid = _counts(catalogue), _counts(sales)
        counts = listed + paid
        commonest = min(listed or paid, key=lambda name: (-(listed or paid)[name], name), default=None)
        meant = [name for name in counts if name in COULD_BE.get(commonest or "", ())]
        prices = cls(settings, settings.currency or min(meant, key=lambda n: (-counts[n], n), default=commonest))
        if foreign := sorted(name for name in counts if prices._is_foreign(name)):
            others = ", ".join(f"{counts[name]:,} in {name}" for name in foreign)
            remarks.append(
                f"Prices are in several currencies. Those in {prices.currency} are used, and the others ({others}) "
                f"count as unknown; their rows are kept. To use another, set currency in outfitter.toml."
            )
        return prices

    def read(self, table: Table) -> pl.Series:
        amounts = values.numbers(table, "price", self.settings)
        if self.currency is None:
            return amounts
        currencies = _currencies(table)
        foreign = [name for name in currencies.drop_nulls().unique() if self._is_foreign(name)]
        return amounts.set(currencies.is_in(foreign).fill_null(False), None)

    def _is_foreign(self, name: str) -> bool:
        return name != self.currency and self.currency not in COULD_BE.get(name, ())


def _counts(tables: Sequence[Table]) -> Counter[str]:
    counts = Counter[str]()
    for table in tables:
        if "currency" in table.cells or table.distinct("price").str.contains(values.CURRENCY).any():
            named = _currencies(table).filter(table.text("price").is_not_null()).drop_nulls()
            counts.update(dict(named.value_counts().iter_rows()))
    return counts


def _currencies(table: Table) -> pl.Series:
    """Each row's, from its `currency` or else from its price."""

    def codes(texts: pl.Series) -> pl.Series:
        texts = texts.str.normalize("NFKC").set(texts.str.to_lowercase().is_in(values.NOT_A_VALUE), None)
        return texts.str.to_uppercase().str.strip_chars_end(".").replace(CODE_OF).cast(pl.Categorical)

    written = table.mapped("price", lambda texts: codes(texts.str.extract(values.CURRENCY, 0)))
    return table.mapped("currency", codes).fill_null(written)
