"""The journal's SQLite file, which only one machine may open."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from outfitter.files import storing

BUSY_MS, SCRUB_BUSY_MS = 30_000, 50


class Database:
    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        with storing("The journal"):
            self.connection = sqlite3.connect(path, BUSY_MS / 1000, check_same_thread=False)
        self.create("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")

    def create(self, schema: str) -> None:
        with storing("The journal"):
            self.connection.executescript(schema)

    def rows(self, query: str, *arguments: object) -> list[Any]:
        with self.lock:
            return self.connection.execute(query, arguments).fetchall()

    @contextmanager
    def changing(self, durably: bool = True) -> Iterator[None]:
        """A change that need not wait for the disk may be lost to a power cut, but only whole."""
        quickly = nullcontext() if durably else self._setting("synchronous", "NORMAL", "FULL")
        with self.lock, quickly, storing("The change"), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def scrub(self) -> bool:
        # Old pages live on in the write-ahead log until it is emptied. Events wait while that waits for readers.
        with self._setting("busy_timeout", SCRUB_BUSY_MS, BUSY_MS), storing("The journal"):
            return not self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    @contextmanager
    def _setting(self, pragma: str, during: object, after: object) -> Iterator[None]:
        with self.lock:
            self.connection.execute(f"PRAGMA {pragma} = {during}")
            try:
                yield
            finally:
                self.connection.execute(f"PRAGMA {pragma} = {after}")
