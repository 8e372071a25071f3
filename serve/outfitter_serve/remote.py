"""Calling the other deployments from the API's replicas."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, cast

from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.finder import Finder
from outfitter.shortlists import Shortlist
from outfitter.stock import Stocks
from outfitter_serve.metrics import Tally

T = TypeVar("T")
TIMEOUT_S, SHORTLIST_TIMEOUT_S, PROBE_TIMEOUT_S = 120, 6, 3


class MustWaitError(Exception):
    """A query needs another deployment, and the event loop is no place to wait for it."""


@dataclass
class Peer:
    """Another deployment. It counts as `down` from a call that it misses until one that it answers."""

    handle: DeploymentHandle[Any]
    tally: Tally
    down: bool = False

    async def call(self, method: str, *arguments: Any, timeout_s: float = TIMEOUT_S) -> Any:
        with self.tally.timed(self.handle.deployment_name):
            return await self.untimed(method, *arguments, timeout_s=timeout_s)

    async def untimed(self, method: str, *arguments: Any, timeout_s: float = PROBE_TIMEOUT_S) -> Any:
        try:
            async with asyncio.timeout(timeout_s):
                result = await self.handle.call.remote(method, *arguments)
        except RayTaskError as error:
            if isinstance(error.cause, OutfitterError):
                raise error.cause from None
            raise
        except (RayError, RayServeException, TimeoutError) as error:
            self.down = True
            raise UnavailableError(f"The {self.handle.deployment_name} deployment did not answer") from error
        self.down = False
        return result

    async def answers(self) -> bool:
        with suppress(UnavailableError):
            await self.untimed("ping")
        return not self.down


async def answer(query: Callable[..., T], *arguments: Any) -> T:
    """Run a query on the event loop, which is fastest, unless it turns out to need another deployment."""
    try:
        return query(*arguments)
    except MustWaitError:
        return await asyncio.to_thread(query, *arguments)


class RemoteFinder:
    """Has the methods of `Finding`. Made on an event loop, and called from other threads.

    `peers` names the deployment for each method.
    """

    def __init__(self, peers: dict[str, Peer], stocks: Stocks) -> None:
        self.peers, self.stand_in = peers, Finder(stocks, craft=False)
        self.loop, self.loop_thread = asyncio.get_running_loop(), threading.get_ident()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._wait_for(partial(self.peers[method].call, method, *arguments))

    def shortlist(self, *arguments: Any) -> Shortlist:
        search = self.peers["shortlist"]
        if not search.down:
            with suppress(UnavailableError):
                asking = partial(search.call, "shortlist", *arguments, timeout_s=SHORTLIST_TIMEOUT_S)
                return cast(Shortlist, self._wait_for(asking))
        return replace(self.stand_in.shortlist(*arguments), degraded=["search"])

    def degraded(self) -> list[str]:
        try:
            return list(self._wait_for(partial(self.peers["shortlist"].untimed, "degraded")))
        except UnavailableError:
            return ["search"]

    def _wait_for(self, asking: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        if threading.get_ident() == self.loop_thread:
            raise MustWaitError
        return asyncio.run_coroutine_threadsafe(asking(), self.loop).result()
