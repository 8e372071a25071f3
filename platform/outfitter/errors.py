"""Errors that a user can put right. They are shown as a message, never as a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class OutfitterError(Exception):
    """Bad input or configuration."""


class NotFoundError(OutfitterError):
    """An article, release or other named thing does not exist."""


class UnavailableError(OutfitterError):
    """A store or service did not answer."""


class StorageError(UnavailableError):
    """A disk is full or failing."""


def explain(error: "ValidationError") -> str:
    return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
