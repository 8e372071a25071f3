"""Catalogue edits in a file that only grows, so that replicas on any node can follow it.

A line is one change: its number, a tab, and its edits as JSON. It counts once it ends in a newline.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import orjson

from outfitter.files import replacing, storing
from outfitter.stores.journal.interface import Edit, Position

DIGITS = 12
# The file is rewritten once it holds this many replaced edits, and more of them than of current ones.
COMPACT_AFTER = 10_000


class Place(NamedTuple):
    """Where the last change that was read starts and ends, and how the file stood then."""

    start: int = 0
    end: int = 0
    inode: int = 0
    size: int = 0
    modified: int = 0


class EditFile:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        # Filled only in a process that commits: each field's latest edit with its number, in the order of those.
        self._latest: dict[tuple[str, str], tuple[int, Edit]] = {}
        self._position, self._read = Position(), 0

    def commit(self, edits: Iterable[Edit]) -> None:
        with self.lock:
            self._catch_up()
            # A stock update lists every article, and few have changed.
            if not (edits := [edit for edit in edits if not self._repeats(edit)]):
                return
            with storing("The change"):
                self._append(line_of(self._position.number + 1, edits), (self._position.hint or Place()).end)
            self._catch_up()
            if self._read - len(self._latest) > max(len(self._latest), COMPACT_AFTER):
                with suppress(OSError):
                    self._compact()

    def since(self, position: Position) -> tuple[list[Edit], Position]:
        changes, position = self._changes(position)
        return [edit for _, edits in changes for edit in edits], position

    def backlog(self, position: Position) -> int:
        status, place = self.path.stat(), position.hint or Place()
        if status.st_ino != place.inode:
            return status.st_size + 1
        return abs(status.st_size - place.size) + (status.st_mtime_ns != place.modified)

    def standing(self) -> list[Edit]:
        with self.lock:
            self._catch_up()
            return [edit for _, edit in self._latest.values() if not edit.withdraws]

    def _changes(self, position: Position) -> tuple[list[tuple[int, list[Edit]]], Position]:
        number, place, changes = position.number, position.hint or Place(), []
        with self.path.open("rb") as file:
            status = os.fstat(file.fileno())
            # After a compaction, the last change that was read is elsewhere or gone.
            in_place = os.pread(file.fileno(), DIGITS + 1, place.start) == _prefix(number)
            start = end = file.seek(place.start if in_place else 0)
            for line in file.read().split(b"\n")[:-1]:
                start, end = end, end + len(line) + 1
                if (found := int(line[:DIGITS])) > number:
                    number = found
                    changes.append((number, list(map(Edit._make, orjson.loads(line[DIGITS:])))))
        return changes, Position(number, Place(start, end, status.st_ino, status.st_size, status.st_mtime_ns))

    def _catch_up(self) -> None:
        changes, self._position = self._changes(self._position)
        for number, edits in changes:
            self._read += len(edits)
            for edit in edits:
                self._latest.pop(edit[:2], None)
                self._latest[edit[:2]] = number, edit

    def _repeats(self, edit: Edit) -> bool:
        latest = self._latest.get(edit[:2])
        return latest[1] == edit if latest else edit.withdraws

    def _append(self, line: bytes, end: int) -> None:
        """Whatever follows `end` is half a change, left by a crash."""
        try:
            with self.path.open("r+b") as file:
                if file.seek(0, os.SEEK_END) > end:
                    file.truncate(file.seek(end))
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, end)
            raise

    def _compact(self) -> None:
        """Withdrawals are kept, for replicas that have not seen them yet."""
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            for number, run in groupby(self._latest.values(), lambda latest: latest[0]):
                file.write(line_of(number, [edit for _, edit in run]))
        self._read = len(self._latest)


def line_of(number: int, edits: Iterable[Edit]) -> bytes:
    return _prefix(number) + orjson.dumps(list(map(tuple, edits))) + b"\n"


def _prefix(number: int) -> bytes:
    return b"%0*d\t" % (DIGITS, number)
