"""Receiving requests' bodies, within limits of size, time and memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from outfitter.errors import UnavailableError

MAX_BODY_BYTES = 16 * 2**20
# A body up to this size takes a few milliseconds to parse, at worst.
SMALL_BODY_BYTES = 256 * 2**10
MAX_HELD_BYTES = 256 * 2**20
MAX_ARRIVING = 256
DEADLINE_S = 60
JSON, FORM = "application/json", "multipart/form-data"


def too_large(limit: int) -> str:
    return f"A request's body may have at most {limit / 2**20:g} MiB"


class Receiver:
    """For one route. A body that is still arriving has no place in a queue, so one that stalls holds up nobody."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.arriving: dict[asyncio.Timeout, None] = {}  # Oldest first.

    @asynccontextmanager
    async def body(self, request: Request, media_type: str, limit: int) -> AsyncIterator[bytes]:
        """It counts as held in memory until the block ends."""
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
            raise HTTPException(415, f"Send the body as {media_type}")
        chunks, size = [], 0
        try:
            async with self._deadline():
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size += len(chunk)
                    self.held_bytes += len(chunk)
                    if size > limit:
                        raise HTTPException(413, too_large(limit))
                    if size > SMALL_BODY_BYTES and self.held_bytes > MAX_HELD_BYTES:
                        raise UnavailableError("Too many large bodies are waiting")
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self.held_bytes -= size

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[None]:
        if len(self.arriving) >= MAX_ARRIVING:
            # Refusing the newest instead would let stalled uploads shut out all others.
            del self.arriving[oldest := next(iter(self.arriving))]
            if not oldest.expired():
                oldest.reschedule(0)
        deadline = asyncio.timeout(DEADLINE_S)
        try:
            async with deadline:
                self.arriving[deadline] = None
                yield
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The body did not arrive in time", {"Connection": "close"}) from None
        finally:
            self.arriving.pop(deadline, None)
