"""A home's releases, as operators see them."""

from dataclasses import dataclass
from datetime import date, datetime

from outfitter.home import Home
from outfitter.releases.release import Manifest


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
