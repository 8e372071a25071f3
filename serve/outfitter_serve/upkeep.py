"""Jobs that a replica runs again and again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from outfitter.errors import OutfitterError

UPKEEP_EVERY_S = 1.0
log = logging.getLogger("ray.serve")


def repeat(job: Callable[[], Awaitable[object]]) -> "asyncio.Task[None]":
    """Run a job every second for as long as the replica lives. This is how service recovers unaided."""

    async def loop() -> None:
        while True:
            try:
                await job()
            except OutfitterError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Upkeep failed")
            await asyncio.sleep(UPKEEP_EVERY_S)

    return asyncio.create_task(loop())


def repeat_on_thread(job: Callable[[], object]) -> "asyncio.Task[None]":
    """Requests never use the loop's default threads, so they cannot hold this up."""
    return repeat(lambda: asyncio.to_thread(job))
