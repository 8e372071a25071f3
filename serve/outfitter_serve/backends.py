"""The replicas behind the API. They know nothing of Ray, and are made on an event loop."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from outfitter.audience import Audiences
from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.index_upkeep import IndexUpkeep
from outfitter.recommender import Recommender
from outfitter.search import Search
from outfitter.services import Services
from outfitter.stock import Stocks
from outfitter.writer import Writer
from outfitter_serve.clients import PhotoClient, SearchClient
from outfitter_serve.handlers import Changes, Lists
from outfitter_serve.logs import prune_logs
from outfitter_serve.monitor import Monitor
from outfitter_serve.remote import Connection, Host, Transport
from outfitter_serve.upkeep import repeat_on_thread


class SearchReplica(Host):
    """Draws CRAFT's samples and searches Milvus. Without an address for that, it searches in memory."""

    def __init__(self, home: Home, milvus_uri: str | None) -> None:
        from outfitter.index import Index

        stocks = Stocks(home)
        index = IndexUpkeep(stocks, Index(home, milvus_uri)) if milvus_uri else None
        search = Search(stocks, index)
        search.warm_up()
        super().__init__(search, threads=8, degraded=search.degraded)
        self.upkeep = [repeat_on_thread(search.warm_up), index and repeat_on_thread(index.run)]


class PhotosReplica(Host):
    """Encodes pictures, and answers the queries that have a large body. The models load with the first."""

    def __init__(self, home: Home, search: Transport) -> None:
        stocks = Stocks(home)
        services = replace(Services.local(stocks), search=SearchClient(Connection("search", search), stocks))
        super().__init__(services.photos, Lists(cache(lambda: Recommender(home, services))), threads=2)


class WriterReplica(Host):
    """The one writer of the journal. Audiences read the journal, so they are found here, on its node."""

    def __init__(self, home: Home, photos: Transport) -> None:
        stocks = Stocks(home)
        self.writer = Writer(stocks, PhotoClient(Connection("photos", photos)), catches_up=True)
        self.monitor = Monitor(self.writer)
        super().__init__(Changes(self.writer), Audiences(stocks), self.monitor, threads=2)
        self.upkeep = repeat_on_thread(self._keep_up)

    def _keep_up(self) -> None:
        prune_logs(self.writer.home, datetime.now(UTC).date())
        try:
            self.writer.catch_up()
            self.monitor.features_up = True
        except UnavailableError:
            self.monitor.features_up = False
            raise
