"""What an operator wants to know about a home."""

from contextlib import closing
from datetime import UTC, date, datetime
from typing import Any

from outfitter import online, snapshots, store
from outfitter.errors import UnavailableError
from outfitter.freshness import newest_values
from outfitter.home import Home
from outfitter.journal import Journal
from outfitter.release import Manifest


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
