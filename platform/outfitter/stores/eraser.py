"""Carrying out erasures. A mark in the home makes one final; the rest can be cut short, and is taken up again."""

import time
from contextlib import closing, suppress

from outfitter.errors import StorageError, UnavailableError
from outfitter.files import storing
from outfitter.home import Home
from outfitter.stores import erasure
from outfitter.stores.feast import online, online_state
from outfitter.stores.feast.store import WRITE_TIMEOUT_S, OnlineStore
from outfitter.stores.journal.interface import EventLog
from outfitter.stores.journal.opening import open_events

# Finishing rewrites an SQLite store, so a server that gets many erasures spends at most this share of its time on it.
BUSY_SHARE = 0.05


class Eraser:
    def __init__(self, home: Home, events: EventLog) -> None:
        self.home, self.events = home, events
        self.deleted = set[str]()  # Marks whose online rows are gone. Any other's must be found by a scan.
        self.finished_at: object = None
        self.not_before = 0.0

    def erase(self, customer_id: str, store: OnlineStore) -> list[str]:
        """Returns the stores that still hold the customer. Replies forget them at once."""
        mark, left = erasure.mark(customer_id), ["features", "journal"]
        with self.home.exclusively("write", wait=True):
            with storing("The erasure"):
                erasure.record(self.home, customer_id)
            self.finished_at = None
            with suppress(StorageError, UnavailableError):
                self.events.forget_outcomes([mark])
                online.forget_visitors(self.events, store, self.events.visitors_of([mark]))
                self.events.forget([mark])
                left.remove("journal")
            with suppress(UnavailableError):
                store.delete_customers([customer_id])
                online_state.write_counted(store)
                self.deleted.add(mark)
                left.remove("features")
        return left

    def finish(self) -> None:
        """Leave no byte of an erased id in the journal or the online store, also of one that a restore brought back."""
        version = erasure.version(self.home)
        if version == self.finished_at:
            return
        if due := erasure.marks(self.home) - self.events.finished_erasures():
            store = OnlineStore(self.home, WRITE_TIMEOUT_S)  # Of its own, so that events do not wait for it.
            with self.home.exclusively("write", wait=True):
                self.events.forget_outcomes(due)
                online.forget_visitors(self.events, store, self.events.visitors_of(due))
                self.events.forget(due)
            is_scrubbed = self.events.scrub()
            if not due <= self.deleted:
                online.remove_erased(self.home, store)
                self.deleted |= due
            if not (store.scrub() and is_scrubbed):
                return
            self.events.finish_erasures(due)
            self.deleted -= due
        self.finished_at = version

    def finish_in_good_time(self) -> None:
        if (started := time.monotonic()) >= self.not_before:
            self.finish()
            self.not_before = started + min((time.monotonic() - started) / BUSY_SHARE, 600)


def finish_erasures(home: Home) -> None:
    with closing(open_events(home)) as events:
        Eraser(home, events).finish()
