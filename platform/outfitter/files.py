"""Writing and locking files, so that a reader, or a crash, never finds half of one."""

import csv
import errno
import fcntl
import os
import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from outfitter.errors import OutfitterError, StorageError

# A spreadsheet would run a cell that starts with one of these, unless it is a number.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield scratch
        flush(scratch)
        scratch.replace(path)
        flush(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def storing(what: str) -> Iterator[None]:
    """Say why a write failed."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{what} could not be stored: {error.strerror or error}") from error
    except sqlite3.OperationalError as error:
        # Opening a database on a full disk is only a "disk I/O error" to SQLite.
        is_full = error.sqlite_errorname == "SQLITE_IOERR_SHMSIZE"
        raise StorageError(f"{what} could not be stored: {os.strerror(errno.ENOSPC) if is_full else error}") from error
    except Exception as error:
        # Polars reports a failed write as an error of its own.
        if found := re.search(r"\(os error (\d+)\)$", str(error)):
            raise StorageError(f"{what} could not be stored: {os.strerror(int(found[1]))}") from error
        raise


@contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Without `wait`, raises BlockingIOError if it is held. The operating system frees it if its holder dies."""
    with path.open("a+b", buffering=0) as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    """Returns the number of rows. No cell can be taken for a formula."""
    if path.is_dir():
        raise OutfitterError(f"{path} is a folder; name a file")
    count = 0
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(map(as_text, row))
            count += 1
    return count


def as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) and not cell.lstrip("+-").isdigit() else cell


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
