"""Results of slow per-file work, kept by content and settings and shared between homes."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import polars as pl

from outfitter.files import replacing

# Raise when the same file and settings would give another result.
VERSION = 1


def cache_root() -> Path:
    return Path(os.environ.get("OUTFITTER_CACHE") or platformdirs.user_cache_path("outfitter")).resolve()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    """A folder of Parquet shards with a `key` column. Shards are only ever added, so writers need no lock.

    A row with a `problem` records a failure, which a later result for the same key overrides.
    """

    folder: Path

    @classmethod
    def of(cls, kind: str, *settings: object) -> "Cache":
        return cls(cache_root() / f"{kind}-{digest(json.dumps([VERSION, *settings]).encode())[:16]}")

    def add(self, rows: pl.DataFrame) -> None:
        with replacing(self.folder / f"{secrets.token_hex(8)}.parquet") as scratch:
            rows.write_parquet(scratch)

    def missing(self, keys: Iterable[str]) -> list[str]:
        """The keys with no result. A failure is none: its cause may have passed."""
        return sorted(set(keys) - self._keys(failed=False))

    def failed(self, keys: Iterable[str]) -> list[str]:
        """The missing keys that have been tried."""
        return self.missing(self._keys(failed=True).intersection(keys))

    def get(self, keys: pl.Series) -> pl.DataFrame:
        """One row for each key, in order: a result, or else a failure; all null for a key that is null."""
        shards = self._scan()
        assert shards is not None, "nothing has been cached"
        found = shards.filter(pl.col("key").is_in(keys.drop_nulls().implode()))
        best = found.sort(_has_problem(shards), maintain_order=True).unique("key", keep="first").collect()
        return keys.alias("key").to_frame().join(best, on="key", how="left", maintain_order="left")

    def _keys(self, failed: bool) -> set[str]:
        shards = self._scan()
        return (
            set()
            if shards is None
            else set(shards.filter(_has_problem(shards) == failed).select("key").collect()["key"])
        )

    def _scan(self) -> pl.LazyFrame | None:
        shards = sorted(self.folder.glob("*.parquet"))
        return pl.scan_parquet(shards, glob=False) if shards else None


def _has_problem(shards: pl.LazyFrame) -> pl.Expr:
    return pl.col("problem").is_not_null() if "problem" in shards.collect_schema() else pl.repeat(False, pl.len())
