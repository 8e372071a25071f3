"""Turning the failures of model libraries into messages."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from outfitter.errors import OutfitterError


def first_line(error: Exception) -> str:
    """With the second, if the first only introduces it."""
    lines = (str(error).strip() or type(error).__name__).splitlines()
    return textwrap.shorten(" ".join(lines[: 2 if lines[0].endswith(":") else 1]), 400)


@contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A checkpoint that does not suit its library can raise any kind.
        connection = " Its first use needs a connection to huggingface.co." if isinstance(error, OSError) else ""
        raise OutfitterError(
            f"The encoder {model} could not be loaded: {first_line(error)}\n"
            f"Check it under [encoders] in outfitter.toml.{connection}"
        ) from error
