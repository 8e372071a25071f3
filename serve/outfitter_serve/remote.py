"""Calling the other deployments from the API's replicas."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from outfitter.errors import OutfitterError, UnavailableError

T = TypeVar("T")

TIMEOUT_S = 120
PHOTO_METHODS = ("see", "encode_article")


class MustWaitError(Exception):
    """A query needs another deployment, and the event loop is no place to wait for it."""


async def call(handle: DeploymentHandle[Any], method: str, *arguments: Any) -> Any:
    try:
        async with asyncio.timeout(TIMEOUT_S):
            return await handle.call.remote(method, *arguments)
    except RayTaskError as error:
        if isinstance(error.cause, OutfitterError):
            raise error.cause from None
        raise
    except (RayError, RayServeException, TimeoutError) as error:
        raise UnavailableError(f"The {handle.deployment_name} deployment did not answer") from error


async def answer(query: Callable[..., T], *arguments: Any) -> T:
    """Run a query on the event loop, which is fastest, unless it turns out to need another deployment."""
    try:
        return query(*arguments)
    except MustWaitError:
        return await asyncio.to_thread(query, *arguments)


class RemoteFinder:
    """Has the methods of `Finding`. Made on an event loop, and called from other threads."""

    def __init__(self, search: DeploymentHandle[Any], photos: DeploymentHandle[Any]) -> None:
        self.search, self.photos = search, photos
        self.loop, self.loop_thread = asyncio.get_running_loop(), threading.get_ident()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._wait_for, self.photos if method in PHOTO_METHODS else self.search, method)

    def _wait_for(self, handle: DeploymentHandle[Any], method: str, *arguments: Any) -> Any:
        if threading.get_ident() == self.loop_thread:
            raise MustWaitError
        return asyncio.run_coroutine_threadsafe(call(handle, method, *arguments), self.loop).result()
