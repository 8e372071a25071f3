"""A bounded queue for each kind of work, so that one kind that is slow or stuck holds up no other."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import ParamSpec, TypeVar

from outfitter.errors import UnavailableError

P = ParamSpec("P")
T = TypeVar("T")
MAX_WAITING = 128


class Queue:
    """`at_once` of its requests are worked on, on its own threads or in another deployment."""

    def __init__(self, kind: str, at_once: int) -> None:
        self.kind, self.waiting = kind, 0
        self.threads, self.turns = ThreadPoolExecutor(at_once, kind), asyncio.Semaphore(at_once)

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.waiting >= MAX_WAITING:
            raise UnavailableError(f"Too many {self.kind} are waiting")
        self.waiting += 1
        try:
            yield
        finally:
            self.waiting -= 1

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        with self.place():
            async with self.turns:
                yield

    async def on_thread(self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        async with self.turn():
            return await asyncio.wrap_future(self.threads.submit(work, *arguments, **keywords))


class Queues:
    """Those of one `api` replica."""

    def __init__(self) -> None:
        # Answered in the replica.
        self.lists = Queue("lists", 1)
        self.batches = Queue("batches", 2)
        self.pictures = Queue("pictures", 2)
        self.lookups = Queue("look-ups", 2)
        self.checks = Queue("readiness checks", 8)
        # Waiting for `search`.
        self.searches = Queue("searches", 8)
        self.outfits = Queue("outfits", 4)
        self.baskets = Queue("baskets", 4)
        # Waiting for `photos`.
        self.photos = Queue("photos", 4)
        self.long_requests = Queue("long requests", 2)
        # Waiting for `writer`.
        self.events = Queue("events", 8)
        self.public_events = Queue("events from browsers", 64)
        self.definitions = Queue("placements and results", 2)
        self.edits = Queue("edits", 64)
        self.stock_updates = Queue("stock updates", 2)
        self.additions = Queue("new articles", 2)
        self.erasures = Queue("erasures", 2)
        self.audiences = Queue("audiences", 2)
        self.metrics = Queue("requests for metrics", 2)
