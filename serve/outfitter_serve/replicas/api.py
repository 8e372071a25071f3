"""What an `api` replica holds for its routes."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import ParamSpec, TypeVar

from starlette.requests import Request

from outfitter.catalogue.cache import CatalogueCache
from outfitter.home import Home
from outfitter.placements.editor import Editor
from outfitter.recommend.recommender import Recommender
from outfitter.recommend.services import Services
from outfitter.schemas import ArticleEdit, Event
from outfitter_serve.calls.batching import Batcher
from outfitter_serve.calls.clients import ActivityClient, AudienceClient, MeasureClient, PhotoClient, SearchClient
from outfitter_serve.calls.remote import PROBE_TIMEOUT_S, Connection, MustWaitError, Remote, Transport
from outfitter_serve.replicas.handlers import Changes, Lists, Operations
from outfitter_serve.replicas.queues import Queues
from outfitter_serve.telemetry.logs import Logs
from outfitter_serve.telemetry.metrics import ReplicaMetrics
from outfitter_serve.telemetry.monitor import Monitor
from outfitter_serve.upkeep import repeat, repeat_on_thread
from outfitter_serve.web.receiving import JSON, MAX_BODY_BYTES, Receiver

P = ParamSpec("P")
T = TypeVar("T")


class ApiReplica:
    """Holds the catalogue in memory, and answers the common requests with no hop. Made on an event loop."""

    def __init__(self, home: Home, name: str, search: Transport, photos: Transport, writer: Transport) -> None:
        self.name, self.metrics, self.logs = name, ReplicaMetrics(), Logs(home, name)
        self.queues, self.receivers = Queues(), defaultdict[object, Receiver](Receiver)
        to_search, to_photos = Connection("search", search, self.metrics), Connection("photos", photos, self.metrics)
        self.writer, catalogues = Connection("writer", writer, self.metrics), CatalogueCache(home)
        of_writer = AudienceClient(self.writer), ActivityClient(self.writer), (measures := MeasureClient(self.writer))
        services = Services(catalogues, SearchClient(to_search, catalogues), PhotoClient(to_photos), *of_writer)
        self.recommender = Recommender(home, services)
        self.recommender.warm_up()
        self.recommender.timed = self.metrics.timed
        self.lists, self.remote_lists = Lists(lambda: self.recommender), Remote(to_photos, Lists)
        self.changes, self.monitor = Remote(self.writer, Changes), Remote(self.writer, Monitor)
        self.edits = Batcher[tuple[str, ArticleEdit], list[str]](
            lambda edits: self.changes.call(Changes.edit_each, edits)
        )
        self.public_events = Batcher[list[Event], None](lambda events: self.changes.call(Changes.record_each, events))
        self.editor, self.operations = Remote(self.writer, Editor), Remote(self.writer, Operations)
        reporting = Remote(self.writer, Monitor, PROBE_TIMEOUT_S, timed=False)
        self.catching_up = asyncio.Lock()
        self.upkeep = (
            repeat(self.catch_up),
            repeat(lambda: reporting.call(Monitor.note, name, self.metrics)),
            repeat(measures.flush),
            repeat_on_thread(self.logs.flush),
        )

    async def catch_up(self) -> None:
        """Load a new release, or apply many edits, on a thread. A few edits are quicker to apply in the query."""
        catalogues = self.recommender.catalogues
        if catalogues.is_behind():
            async with self.catching_up:
                if catalogues.is_behind():
                    await asyncio.to_thread(catalogues.get)

    async def answer(self, query: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run a query on the event loop, which is fastest, unless it turns out to need `search`."""
        try:
            with self.queues.lists.place():
                await self.catch_up()
                # The query never yields, so let the requests that are already waiting be counted first.
                await asyncio.sleep(0)
                return query(*arguments, **keywords)
        except MustWaitError:
            return await self.queues.searches.on_thread(query, *arguments, **keywords)


def replica(request: Request) -> ApiReplica:
    found: ApiReplica = request.app.state.replica
    return found


def body_of(
    request: Request, media_type: str = JSON, limit: int = MAX_BODY_BYTES
) -> AbstractAsyncContextManager[bytes]:
    return replica(request).receivers[request.scope["endpoint"]].body(request, media_type, limit)
