"""The replicas behind the API. They know nothing of Ray, and are made on an event loop."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import IndexUpkeep
from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.placements.measures import Measures
from outfitter.recommend.audience import Audiences
from outfitter.recommend.recommender import Recommender
from outfitter.recommend.search import Search
from outfitter.recommend.services import Services
from outfitter.recommend.shelves import Activity
from outfitter.recommend.writer import Writer
from outfitter_serve.calls.clients import PhotoClient, SearchClient
from outfitter_serve.calls.remote import Connection, Host, Transport
from outfitter_serve.replicas.handlers import Changes, Lists, Operations
from outfitter_serve.telemetry.logs import prune_logs
from outfitter_serve.telemetry.monitor import Monitor
from outfitter_serve.upkeep import UPKEEP_EVERY_S, repeat_on_thread


class SearchReplica(Host):
    """Draws CRAFT's samples and searches Milvus. Without an address for that, it searches in memory."""

    def __init__(self, home: Home, milvus_uri: str | None) -> None:
        from outfitter.stores.index import Index

        catalogues = CatalogueCache(home)
        index = IndexUpkeep(catalogues, Index(home, milvus_uri)) if milvus_uri else None
        search = Search(catalogues, index)
        search.warm_up()
        super().__init__(search, threads=8, degraded=search.degraded)
        self.upkeep = [repeat_on_thread(search.warm_up), index and repeat_on_thread(index.run)]


class PhotosReplica(Host):
    """Encodes pictures, and answers the queries that have a large body. The models load with the first."""

    def __init__(self, home: Home, search: Transport) -> None:
        catalogues = CatalogueCache(home)
        services = replace(Services.local(catalogues), search=SearchClient(Connection("search", search), catalogues))
        super().__init__(services.photos, Lists(cache(lambda: Recommender(home, services))), threads=2)


class WriterReplica(Host):
    """The one writer of the journal. Audiences and trends read the journal, so they are found here, on its node."""

    def __init__(self, home: Home, photos: Transport) -> None:
        catalogues = CatalogueCache(home)
        self.writer = Writer(catalogues, PhotoClient(Connection("photos", photos)), catches_up=True)
        measures = Measures(home, delay_s=3 * UPKEEP_EVERY_S)
        self.monitor = Monitor(self.writer, measures)
        readers = Audiences(catalogues), Activity(home), measures, self.monitor
        super().__init__(Changes(self.writer), self.writer.editor, Operations(home), *readers, threads=2)
        self.upkeep = repeat_on_thread(self._keep_up), repeat_on_thread(measures.keep_up)

    def _keep_up(self) -> None:
        prune_logs(self.writer.home, datetime.now(UTC).date())
        try:
            self.writer.catch_up()
            self.monitor.features_up = True
        except UnavailableError:
            self.monitor.features_up = False
            raise
