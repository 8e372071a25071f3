"""The customers who were erased, known only by a hash of their id.

Each is a file of its own, so copying one such folder over another, as in a restore, can only add to it.
"""

import os
from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from outfitter.files import flush
from outfitter.home import Home
from outfitter_models.arrays import Array


def mark(customer_id: str) -> str:
    return sha256(customer_id.encode()).hexdigest()


def key(marked: str) -> int:
    """A mark cut to a 64-bit number."""
    return int.from_bytes(bytes.fromhex(marked[:16]), signed=True)


def key_of(customer_id: str) -> int:
    return key(mark(customer_id))


def record(home: Home, customer_id: str) -> None:
    """An empty file needs no room on the disk, so this works when it is full."""
    home.erased.mkdir(exist_ok=True)
    (path := home.erased / mark(customer_id)).touch()
    for written in (path, home.erased, home.root):
        flush(written)


def is_erased(home: Home, customer_id: str) -> bool:
    try:
        os.stat(f"{home.erased}/{mark(customer_id)}")  # noqa: PTH116 (several times faster)
    except FileNotFoundError:
        return False
    return True


def marks(home: Home) -> set[str]:
    return {path.name for path in home.erased.glob("[0-9a-f]" * 64)}


def version(home: Home) -> int:
    """Changes with each erasure."""
    return home.erased.stat().st_mtime_ns if home.erased.exists() else 0


def erased_among(home: Home, customer_ids: Iterable[str]) -> Array:
    erased = marks(home)
    return np.array([bool(erased) and mark(customer_id) in erased for customer_id in customer_ids], bool)
