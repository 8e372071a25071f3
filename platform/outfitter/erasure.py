"""The customers who were erased, known only by a hash of their id.

Each is a file of its own, so copying one such folder over another, as in a restore, can only add to it.
"""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from outfitter.files import write_text
from outfitter.home import Home
from outfitter_models.arrays import Array


def _mark(customer_id: str) -> str:
    return sha256(customer_id.encode()).hexdigest()


def record(home: Home, customer_id: str) -> None:
    write_text(home.erased / _mark(customer_id), "")


def is_erased(home: Home, customer_id: str) -> bool:
    return (home.erased / _mark(customer_id)).exists()


def erased_among(home: Home, customer_ids: Iterable[str]) -> Array:
    marks = {path.name for path in home.erased.glob("*")}
    return np.array([bool(marks) and _mark(customer_id) in marks for customer_id in customer_ids], bool)
