"""What an operator wants to know about a home."""

from contextlib import closing
from datetime import UTC, date, datetime
from typing import Any

from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.placements.editor import broken_rules
from outfitter.releases.release import Manifest
from outfitter.stores import erasure
from outfitter.stores.feast import online_state, snapshots, store
from outfitter.stores.feast.freshness import newest_values
from outfitter.stores.journal.edits import AS_ADDED
from outfitter.stores.journal.opening import open_edits, open_events


def status(home: Home) -> dict[str, Any]:
    live, online_store = Manifest.read(home.release_folder(home.live())), store.OnlineStore(home)
    try:
        state = online_state.state(online_store).value
        state += ". Redis may evict rows: set its maxmemory-policy to noeviction" * online_store.evicts()
    except UnavailableError as error:
        state = str(error)
    with closing(open_events(home)) as journal:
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
            "unfinished erasures": len(erasure.marks(home) - journal.finished_erasures()),
            "catalogue edits": sum(edit.field != AS_ADDED for edit in open_edits(home).standing()),
            "broken rules": broken_rules(home),
        }


def _freshness(view: str, newest: datetime | None) -> dict[str, Any]:
    if newest is None:
        return {"view": view, "newest value": None}
    age = (datetime.now(UTC) - newest).days
    return {"view": view, "newest value": newest.isoformat(timespec="seconds"), "age in days": age}
