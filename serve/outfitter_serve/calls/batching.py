"""Sending concurrent requests to another deployment as one call, since the call costs more than they do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from outfitter.errors import OutfitterError

A = TypeVar("A")
R = TypeVar("R")
# The pause after a call that others overlapped. Requests that come one at a time never wait.
GATHER_S = 0.025


class Batcher(Generic[A, R]):
    """`send` gives each request its result or its refusal. One call is under way at a time, so order is kept."""

    def __init__(self, send: Callable[[list[A]], Awaitable[Sequence[R | OutfitterError]]]) -> None:
        self.send = send
        self.waiting: list[tuple[A, asyncio.Future[R | Exception]]] = []
        self.sender: asyncio.Task[None] | None = None

    async def submit(self, request: A) -> R:
        self.waiting.append((request, answer := asyncio.get_running_loop().create_future()))
        if self.sender is None or self.sender.done():
            self.sender = asyncio.create_task(self._send_all())
        outcome: R | Exception = await asyncio.shield(answer)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _send_all(self) -> None:
        while self.waiting:
            batch, self.waiting = self.waiting, []
            outcomes: Sequence[R | Exception]
            try:
                outcomes = await self.send([request for request, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                answer.set_result(outcome)
            if len(batch) > 1 or self.waiting:
                await asyncio.sleep(GATHER_S)
