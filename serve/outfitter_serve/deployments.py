"""The Ray Serve application: the API, and the search, photo and writer deployments behind it."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, cast

from pydantic import PositiveInt
from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.types import ASGIApp

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.finder import Finder
from outfitter.home import Home
from outfitter.queries import Input, checked
from outfitter.recommender import Recommender
from outfitter.shortlists import Finding
from outfitter.stock import Stocks
from outfitter.writer import Writer
from outfitter_serve.access import Keys
from outfitter_serve.app import create_app
from outfitter_serve.logs import Logs, prune_logs
from outfitter_serve.metrics import Tally
from outfitter_serve.remote import Peer, RemoteFinder
from outfitter_serve.routes import Service
from outfitter_serve.watch import Watch

UPKEEP_EVERY_S = 1.0
Handle = DeploymentHandle[Any]
log = logging.getLogger("ray.serve")


class Arguments(Input):
    """The `args` of a Serve config. `writer_resource` is a resource that only the journal's node has.

    Secrets reach replicas through their nodes' environment, and `needs` names those that must be there.
    """

    home: str
    milvus_uri: str | None = None
    replicas: PositiveInt = 1
    writer_resource: str | None = None
    needs: list[str] = ["OUTFITTER_REDIS_URL", "OUTFITTER_MILVUS_URI", "OUTFITTER_READ_KEYS"]  # noqa: RUF012

    def opened(self) -> Home:
        if missing := [name for name in self.needs if not os.environ.get(name)]:
            raise OutfitterError(f"{' and '.join(missing)} must be set on every node of the cluster")
        return Home(self.home)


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

    def __init__(self, arguments: Arguments, *handles: Handle) -> None:
        home, tally, replica = arguments.opened(), Tally(), serve.get_replica_context().replica_id.unique_id
        self.search, photos, writer = (Peer(handle, tally) for handle in handles)
        peers = {"shortlist": self.search, "outfits": self.search, "see": photos, "audience": writer}
        recommender = Recommender(home, lambda stocks: cast(Finding, RemoteFinder(peers, stocks)))
        recommender.warm_up()
        recommender.timed = tally.timed
        self.service = Service(recommender, tally, Logs(home, replica), writer, replica)
        flush = partial(asyncio.to_thread, self.service.logs.flush)
        self.upkeep = repeat(partial(writer.untimed, "note", replica, tally)), repeat(self._find_search), repeat(flush)

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return create_app(self.service, Keys.from_environment())

    async def _find_search(self) -> None:
        if self.search.down:
            await self.search.answers()


class Backend:
    """Offers the methods of a finder, and of anything else in `serving`, each on a thread."""

    def __init__(self, arguments: Arguments) -> None:
        self.finder = Finder(Stocks(arguments.opened()))
        self.serving: list[object] = [self.finder]

    async def call(self, method: str, *arguments: Any) -> Any:
        if method == "ping":
            return None
        owner = next(owner for owner in self.serving if hasattr(owner, method))
        return await asyncio.to_thread(getattr(owner, method), *arguments)


class Photos(Backend):
    """Parses and encodes pictures. The encoders load with the first photo."""


class Search(Backend):
    """Draws CRAFT's samples and searches Milvus."""

    def __init__(self, arguments: Arguments) -> None:
        from outfitter.index import Index, milvus_uri

        super().__init__(arguments)
        self.finder.index = Index(self.finder.stocks.home, arguments.milvus_uri or str(milvus_uri()))
        self.finder.warm_up()
        self.upkeep = [repeat(partial(asyncio.to_thread, job)) for job in (self.finder.keep_index, self.finder.warm_up)]


class JournalWriter(Backend):
    """The one writer of the journal. Audiences read the journal, so they are found here, on its node."""

    def __init__(self, arguments: Arguments, photos: Handle) -> None:
        super().__init__(arguments)
        encoder = RemoteFinder({"encode_article": Peer(photos, Tally())}, self.finder.stocks)
        self.writer = Writer(self.finder.stocks, cast(Finding, encoder), catches_up=True)
        self.writer.recover()
        self.watch = Watch(self.writer)
        self.serving += [self.writer, self.watch]
        self.upkeep = repeat(partial(asyncio.to_thread, self._keep_up))

    def _keep_up(self) -> None:
        prune_logs(self.writer.home, datetime.now(UTC).date())
        try:
            self.writer.catch_up()
            self.watch.features_up = True
        except UnavailableError:
            self.watch.features_up = False
            raise


def application(args: dict[str, Any]) -> serve.Application:
    """Takes the fields of `Arguments`."""
    arguments = checked(Arguments, args)

    def deployment(kind: type, name: str, resources: dict[str, float] | None = None, **options: Any) -> Any:
        # Ray's access logs would hold customers' ids.
        logs = {"enable_access_log": False, "encoding": "JSON"}
        # A replica that is tied to one node must not wait for others to leave it a core.
        actor = {"num_cpus": 0 if resources else 0.1, "resources": resources or {}}
        return serve.deployment(
            kind, name=name, logging_config=logs, ray_actor_options=actor, health_check_period_s=2, **options
        )

    pinned = {arguments.writer_resource: 0.001} if arguments.writer_resource else None
    photos = deployment(Photos, "photos", max_ongoing_requests=2).bind(arguments)
    search = deployment(Search, "search", max_ongoing_requests=8).bind(arguments)
    writer = deployment(JournalWriter, "writer", pinned, max_ongoing_requests=32).bind(arguments, photos)
    api = deployment(Api, "api", num_replicas=arguments.replicas, max_ongoing_requests=2048)
    return cast(serve.Application, api.bind(arguments, search, photos, writer))
