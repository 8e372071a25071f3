"""Telling the user what long work is doing, on standard error."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("outfitter")


@contextmanager
def step(name: str) -> Iterator[None]:
    log.info("%s ...", name)
    started = time.monotonic()
    yield
    log.info("  done in %.0f s", time.monotonic() - started)
