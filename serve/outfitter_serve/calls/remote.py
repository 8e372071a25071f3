"""Calling a service in another deployment. A call names the method itself, so the type checker follows it."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, cast

from outfitter.errors import OutfitterError, UnavailableError
from outfitter_serve.telemetry.metrics import ReplicaMetrics
from outfitter_serve.upkeep import repeat

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")
TIMEOUT_S, PROBE_TIMEOUT_S, STATUS_WAIT_S = 120, 3, 1


class MustWaitError(Exception):
    """A query needs another deployment, and the event loop is no place to wait for it."""


class Call(NamedTuple):
    """Classes and their methods are pickled by name."""

    service: type
    method: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


# Takes a call to a `Host`, and raises ConnectionError if it cannot.
Transport = Callable[[Call], Awaitable[Any]]


@dataclass(frozen=True)
class Health:
    """The service that every host has."""

    check: Callable[[], list[str]]

    def degraded(self) -> list[str]:
        return self.check()


class Host:
    """Runs calls to its services. Each method has its own threads, so slow calls hold up only others like them."""

    def __init__(self, *services: object, threads: int, degraded: Callable[[], list[str]] = list) -> None:
        self.services = {type(service): service for service in (*services, Health(degraded))}
        self.pools = defaultdict[object, ThreadPoolExecutor](partial(ThreadPoolExecutor, threads))

    async def run(self, call: Call) -> Any:
        job = partial(call.method, self.services[call.service], *call.arguments, **call.keywords)
        try:
            return await asyncio.wrap_future(self.pools[call.method].submit(job))
        except OutfitterError as error:
            return error  # Raised, it would fill Ray's logs with callers' mistakes.


class Connection:
    """To another deployment, which counts as `down` from a call that it misses until one that it answers."""

    def __init__(self, name: str, transport: Transport, metrics: ReplicaMetrics | None = None) -> None:
        self.name, self.transport, self.metrics, self.down = name, transport, metrics or ReplicaMetrics(), False
        self.loop, self.loop_thread = asyncio.get_running_loop(), threading.get_ident()
        self.probe: asyncio.Task[list[str]] | None = None
        self.upkeep = repeat(self._reconnect)

    async def send(self, call: Call, timeout_s: float) -> Any:
        try:
            async with asyncio.timeout(timeout_s):
                result = await self.transport(call)
        except (ConnectionError, TimeoutError) as error:
            self.down = True
            raise UnavailableError(f"The {self.name} deployment did not answer") from error
        self.down = False
        if isinstance(result, OutfitterError):
            raise result
        return result

    def wait_for(self, asking: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """From a thread other than the event loop's."""
        if threading.get_ident() == self.loop_thread:
            raise MustWaitError
        return asyncio.run_coroutine_threadsafe(asking(), self.loop).result()

    async def degraded(self) -> list[str]:
        """The deployment's stores that are down, or its own name if it is down or slow to say."""
        if self.down:
            return [self.name]
        await asyncio.wait([probe := self._probing()], timeout=STATUS_WAIT_S)
        return probe.result() if probe.done() else [self.name]

    async def _reconnect(self) -> None:
        if self.down:
            await self._probing()

    def _probing(self) -> "asyncio.Task[list[str]]":
        async def ask() -> list[str]:
            try:
                return await Remote(self, Health, PROBE_TIMEOUT_S, timed=False).call(Health.degraded)
            except UnavailableError:
                return [self.name]

        if self.probe is None or self.probe.done():
            self.probe = asyncio.create_task(ask())
        return self.probe


@dataclass(frozen=True)
class Remote(Generic[S]):
    """One service behind a connection: `await remote.call(Search.outfits, ...)`."""

    connection: Connection
    service: type[S]
    timeout_s: float = TIMEOUT_S
    timed: bool = True

    async def call(self, method: Callable[Concatenate[S, P], T], *arguments: P.args, **keywords: P.kwargs) -> T:
        with self.connection.metrics.timed(self.connection.name) if self.timed else nullcontext():
            return cast(T, await self.connection.send(Call(self.service, method, arguments, keywords), self.timeout_s))

    def wait(self, method: Callable[Concatenate[S, P], T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """The same, from a thread other than the event loop's."""
        return self.connection.wait_for(lambda: self.call(method, *arguments, **keywords))
