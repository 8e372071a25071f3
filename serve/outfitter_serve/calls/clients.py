"""A recommender's services, where they run in other deployments."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from outfitter.catalogue.cache import CatalogueCache
from outfitter.errors import UnavailableError
from outfitter.names import Audience, Slot
from outfitter.placements.measures import Measures
from outfitter.placements.results import Results
from outfitter.recommend.audience import Audiences
from outfitter.recommend.photo.service import Photos
from outfitter.recommend.search import Search
from outfitter.recommend.shelves import Activity
from outfitter.releases.shortlists import Question, Shortlist
from outfitter.schemas import AudienceOptions, Prospect, Seen
from outfitter.stores.journal.outcomes import Shown
from outfitter_models.arrays import Array
from outfitter_models.complements.outfits import Look, Wishes
from outfitter_models.data.history import Customers
from outfitter_serve.calls.remote import PROBE_TIMEOUT_S, Connection, Remote
from outfitter_serve.telemetry.logs import MOST_WAITING

SHORTLIST_TIMEOUT_S = 6


class SearchClient:
    """While the deployment is down, shortlists are made here, without CRAFT."""

    def __init__(self, connection: Connection, catalogues: CatalogueCache) -> None:
        self.connection, self.fallback = connection, Search(catalogues, craft=False)

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist:
        if not self.connection.down:
            with suppress(UnavailableError):
                return Remote(self.connection, Search, SHORTLIST_TIMEOUT_S).wait(Search.shortlist, question, allowed, k)
        return replace(self.fallback.shortlist(question, allowed, k), degraded=["search"])

    def outfits(self, release: str, article_id: str, wishes: Wishes, customer: Customers | None) -> list[Look]:
        return Remote(self.connection, Search).wait(Search.outfits, release, article_id, wishes, customer)

    def degraded(self) -> list[str]:
        return self.connection.wait_for(self.connection.degraded)


class PhotoClient:
    def __init__(self, connection: Connection) -> None:
        self.remote = Remote(connection, Photos)

    def garment_in(self, release: str, photo: bytes, of: Slot | None, audience: Audience | None) -> tuple[Array, Seen]:
        return self.remote.wait(Photos.garment_in, release, photo, of, audience)

    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]:
        return self.remote.wait(Photos.encode_article, release, picture, text)


class AudienceClient:
    def __init__(self, connection: Connection) -> None:
        self.remote = Remote(connection, Audiences)

    def of(self, release: str, article_id: str, options: AudienceOptions) -> list[Prospect]:
        return self.remote.wait(Audiences.of, release, article_id, options)


class ActivityClient:
    def __init__(self, connection: Connection) -> None:
        self.remote = Remote(connection, Activity, PROBE_TIMEOUT_S)

    def people(self, day: int) -> dict[str, int]:
        return self.remote.wait(Activity.people, day)


class MeasureClient:
    """Lists wait here for `flush`, so that no request waits for the writer, and through an outage of it."""

    def __init__(self, connection: Connection) -> None:
        self.remote, self.waiting = Remote(connection, Measures), deque[Shown](maxlen=MOST_WAITING)

    def show(self, lists: Sequence[Shown]) -> None:
        self.waiting.extend(lists)

    async def flush(self) -> None:
        if lists := [self.waiting.popleft() for _ in range(len(self.waiting))]:
            try:
                await self.remote.call(Measures.show, lists)
            except UnavailableError:
                self.waiting.extendleft(reversed(lists))
                raise

    def results(self, name: str) -> Results:
        return self.remote.wait(Measures.results, name)

    def days(self, placement: str | None = None) -> list[dict[str, Any]]:
        return self.remote.wait(Measures.days, placement)
