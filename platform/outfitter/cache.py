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
    """A folder of Parquet shards with a `key` column. Shards are only ever added, so writers need no lock."""

    folder: Path

    @classmethod
    def of(cls, kind: str, *settings: object) -> "Cache":
        return cls(cache_root() / f"{kind}-{digest(json.dumps([VERSION, *settings]).encode())[:16]}")

    def add(self, rows: pl.DataFrame) -> None:
        with replacing(self.folder / f"{secrets.token_hex(8)}.parquet") as scratch:
            rows.write_parquet(scratch)

    def missing(self, keys: Iterable[str]) -> list[str]:
        shards = self._scan()
        return sorted(set(keys) - (set() if shards is None else set(shards.select("key").collect()["key"])))

    def get(self, keys: pl.Series) -> pl.DataFrame:
        """One row for each key, in order; all null for a key that is null."""
        shards = self._scan()
        assert shards is not None, "nothing has been cached"
        found = shards.filter(pl.col("key").is_in(keys.drop_nulls().implode())).unique("key", keep="first").collect()
        return keys.alias("key").to_frame().join(found, on="key", how="left", maintain_order="left")

    def _scan(self) -> pl.LazyFrame | None:
        shards = sorted(self.folder.glob("*.parquet"))
        return pl.scan_parquet(shards, glob=False) if shards else None
