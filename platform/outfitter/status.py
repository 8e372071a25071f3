"""What an operator wants to know about a home."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from outfitter import online, snapshots, store
from outfitter.errors import UnavailableError
from outfitter.freshness import newest_values
from outfitter.home import Home
from outfitter.journal import Journal
from outfitter.release import Manifest


@dataclass
class ReleaseInfo:
    """`validation` is each contender's MAP@12 on the last days of the build's data."""

    name: str
    live: bool
    servable: bool
    built: datetime
    predicts_from: date
    horizon_days: int
    personal_model: str
    validation: dict[str, float]
    against_live: str | None
    craft: dict[str, float]
    counts: dict[str, int]
    notes: list[str]


def releases(home: Home) -> list[ReleaseInfo]:
    """Newest first."""
    manifests = [Manifest.read(home.releases / name) for name in reversed(home.release_names())]
    return [describe_release(home, manifest) for manifest in manifests]


def describe_release(home: Home, manifest: Manifest) -> ReleaseInfo:
    summary = manifest.summary
    return ReleaseInfo(
        name=manifest.name,
        live=[manifest.name] == home.promotions()[-1:],
        servable=manifest.name in home.servable(),
        built=manifest.built,
        predicts_from=manifest.now,
        horizon_days=summary.horizon,
        personal_model=summary.personal_model,
        validation=summary.validation,
        against_live=manifest.against_live.verdict if manifest.against_live else None,
        craft=summary.craft,
        counts=manifest.counts,
        notes=manifest.notes,
    )


def status(home: Home) -> dict[str, Any]:
    live, online_store = Manifest.read(home.release_folder(home.live())), store.OnlineStore(home)
    try:
        loaded = online.loaded_snapshot(online_store) == home.shop.resolve().name
        state = "up to date" if loaded else "behind; `outfitter refill` loads it"
    except UnavailableError as error:
        state = str(error)
    with closing(Journal(home)) as journal:
        return {
            "live release": live.name,
            "built": live.built.isoformat(timespec="seconds"),
            "predicts from": live.now.isoformat(),
            "data age in days": (date.today() - live.now).days,
            "latest snapshot": snapshots.present_day(home.shop).isoformat(),
            "views": [_freshness(*view) for view in newest_values(online_store, journal.latest_day()).items()],
            "online store": f"{'Redis' if store.redis_url() else 'SQLite'}, {state}",
            "events": journal.count(),
            "customers behind the journal": len(journal.pending()),
            "catalogue edits": journal.edits().height,
        }


def _freshness(view: str, newest: datetime | None) -> dict[str, Any]:
    if newest is None:
        return {"view": view, "newest value": None}
    age = (datetime.now(UTC) - newest).days
    return {"view": view, "newest value": newest.isoformat(timespec="seconds"), "age in days": age}
