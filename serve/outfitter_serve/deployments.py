"""The Ray Serve application: the API, and the search, photo and writer deployments behind it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.types import ASGIApp

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.home import Home
from outfitter.recommender import Recommender
from outfitter.shortlists import Finding
from outfitter.snapshots import midnight
from outfitter.stock import Stocks
from outfitter.writer import Writer
from outfitter_serve.access import Keys
from outfitter_serve.app import create_app
from outfitter_serve.metrics import Health, Report, Tally
from outfitter_serve.remote import RemoteFinder, call
from outfitter_serve.routes import Service

if TYPE_CHECKING:
    from outfitter.finder import Finder

UPKEEP_EVERY_S, FORGET_REPLICA_AFTER_S = 1.0, 60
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


@serve.ingress()
class Api:
    """Holds the catalogue in memory, and answers the common requests with no hop to another deployment."""

    def __init__(
        self, home: str, search: DeploymentHandle[Any], photos: DeploymentHandle[Any], writer: DeploymentHandle[Any]
    ) -> None:
        recommender = Recommender(Home(home), cast(Finding, RemoteFinder(search, photos)))
        recommender.warm_up()
        replica = serve.get_replica_context().replica_id.unique_id
        self.service = Service(recommender, Tally(), partial(call, writer), replica)
        self.upkeep = repeat(partial(call, writer, "note", replica, self.service.tally))

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return create_app(self.service, Keys.from_environment())


class Photos:
    """Parses and encodes pictures. PyTorch and the encoders load with the first photo."""

    def __init__(self, home: str) -> None:
        self.stocks = Stocks(Home(home))

    @cached_property
    def finder(self) -> "Finder":
        from outfitter.finder import Finder

        return Finder(self.stocks)

    async def call(self, method: str, *arguments: Any) -> Any:
        return await asyncio.to_thread(lambda: getattr(self.finder, method)(*arguments))


class Search(Photos):
    """Draws CRAFT's samples and searches Milvus."""

    def __init__(self, home: str, milvus_uri: str) -> None:
        from outfitter.index import Index

        super().__init__(home)
        self.finder.index = Index(self.stocks.home, milvus_uri)
        self.finder.warm_up()
        self.upkeep = repeat(partial(asyncio.to_thread, self.finder.keep_index))


class JournalWriter:
    """The one writer of the journal. It also gathers the replicas' tallies."""

    def __init__(self, home: str, photos: DeploymentHandle[Any]) -> None:
        self.writer = Writer(Stocks(Home(home)), cast(Finding, RemoteFinder(photos, photos)))
        self.writer.recover()
        self.tallies: dict[str, tuple[float, Tally]] = {}
        self.features_up = True
        self.upkeep = repeat(self._catch_up)

    async def call(self, method: str, *arguments: Any) -> Any:
        if method not in ("note", "metrics"):
            return await asyncio.to_thread(getattr(self.writer, method), *arguments)
        replica, tally = arguments
        alive = {
            name: noted for name, noted in self.tallies.items() if noted[0] > time.monotonic() - FORGET_REPLICA_AFTER_S
        }
        self.tallies = alive | {replica: (time.monotonic(), tally)}
        if method == "metrics":
            return Report(
                {name: tally for name, (_, tally) in self.tallies.items()}, await asyncio.to_thread(self._health)
            ).text()
        return None

    async def _catch_up(self) -> None:
        try:
            await asyncio.to_thread(self.writer.catch_up)
            self.features_up = True
        except UnavailableError:
            self.features_up = False
            raise

    def _health(self) -> Health:
        release, now = self.writer.stocks.get().release, datetime.now(UTC)
        ages = (
            (now - moment).total_seconds() for moment in (midnight(release.moment.market.now), release.manifest.built)
        )
        return Health(release.name, next(ages), next(ages), self.writer.customers_behind(), self.features_up)


def application(arguments: dict[str, Any]) -> serve.Application:
    """Takes `home`, `milvus_uri`, and optionally `replicas` and `writer_resource`: a resource of the journal's node."""
    home = str(arguments["home"])

    def deployment(kind: type, name: str, resources: dict[str, float] | None = None, **options: Any) -> Any:
        # Access logs would hold customers' ids.
        logs = {"enable_access_log": False, "encoding": "JSON"}
        actor = {"num_cpus": 0.1, "resources": resources or {}}
        return serve.deployment(kind, name=name, logging_config=logs, ray_actor_options=actor, **options)

    pinned = {arguments["writer_resource"]: 0.001} if "writer_resource" in arguments else None
    photos = deployment(Photos, "photos", max_ongoing_requests=2).bind(home)
    search = deployment(Search, "search", max_ongoing_requests=4).bind(home, arguments["milvus_uri"])
    writer = deployment(JournalWriter, "writer", pinned, max_ongoing_requests=32).bind(home, photos)
    api = deployment(Api, "api", num_replicas=int(arguments.get("replicas", 1)), max_ongoing_requests=2048)
    return cast(serve.Application, api.bind(home, search, photos, writer))
