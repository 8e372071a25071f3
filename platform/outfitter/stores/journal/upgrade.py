"""Bringing a home in format 1 up to date. Each step is whole or not at all, and is taken when it is first needed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from outfitter.errors import OutfitterError
from outfitter.files import replacing, storing
from outfitter.home import FORMAT, Home
from outfitter.stores.journal.edit_file import line_of
from outfitter.stores.journal.edits import ADDED, addition
from outfitter.stores.journal.event_database import EventDatabase
from outfitter.stores.journal.interface import Edit, Entry, EventRow
from outfitter.stores.merging import DATED


def upgrade_home(home: Home) -> None:
    """Takes the edits from their published copy, which any node can read and which holds all that was acknowledged."""
    if home.format() == FORMAT:
        return
    with ExitStack() as stack:
        stack.enter_context(home.exclusively("upgrade", wait=True))
        if home.format() == FORMAT:
            return
        try:
            stack.enter_context(home.exclusively("serve"))
        except OutfitterError:
            raise OutfitterError(f"An older Outfitter is serving {home.root}. Stop it first.") from None
        published = home.root / "edits.parquet"
        with storing("The upgrade"):
            with replacing(home.edits) as scratch:
                scratch.write_bytes(line_of(1, _edits(published)) if published.exists() else b"")
            home.set_format(FORMAT)
            published.unlink(missing_ok=True)


def upgrade_events(events: EventDatabase) -> None:
    """Format 1 kept a row for each event, and did not note which came without a date."""
    execute = events.database.execute

    def is_old() -> bool:
        return bool(execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchall())

    if is_old():
        with events.changing():
            if is_old():
                old = execute("SELECT event_id, customer_id, kind, day, article_id, quantity, price FROM events")
                while rows := old.fetchmany(50_000):
                    events.insert(EventRow(*row[:2], Entry(*row[2:5], DATED, *row[5:])) for row in rows)  # type: ignore[call-arg]
                for table in ("events", "pending", "edits"):
                    execute(f"DROP TABLE {table}")


def _edits(published: Path) -> Iterator[Edit]:
    rows = pl.read_parquet(published, glob=False).iter_rows()
    edits = [Edit(article_id, field, orjson.loads(value), orjson.loads(was)) for article_id, field, value, was in rows]
    fields = defaultdict[str, dict[str, Any]](dict)
    for edit in edits:
        if edit.field != ADDED:
            fields[edit.article_id][edit.field] = edit.value
            yield edit
    for edit in edits:
        if edit.field == ADDED:
            yield from addition(edit.article_id, fields[edit.article_id], edit.value, decisions={})
