"""The same models assembled the stock way: python stock.py HOME PORT

Ray Serve's default proxy, a deployment for each stage, Feast reads for the customer and for every candidate, and a
Milvus search for each request. The candidate code and the compiled ranker are Outfitter's, which favours this side.
"""

import signal
import sys
import threading

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import IndexUpkeep
from outfitter.home import Home
from outfitter.recommend.profiles import OnlineProfiles
from outfitter.recommend.search import Search
from outfitter.releases.shortlists import Question
from outfitter.runtime.cluster import cluster
from outfitter.stores.feast import snapshots
from outfitter.stores.feast.feature_repo import feature_store
from outfitter.stores.index import Index, milvus_uri
from outfitter_models.arrays import unit
from outfitter_models.market.sales import SALES_FEATURES


class Features:
    def __init__(self, home):
        self.view, self.profiles = CatalogueCache(Home(home)).get().view, OnlineProfiles(Home(home))

    async def __call__(self, customer_id):
        return self.profiles.read(self.view, [customer_id])[0]


class Retrieval:
    def __init__(self, home, uri):
        catalogues, self.index = CatalogueCache(Home(home)), Index(Home(home), uri)
        upkeep = IndexUpkeep(catalogues, self.index)
        upkeep.run()
        self.search, self.live = Search(catalogues, upkeep), catalogues.get()

    async def __call__(self, profile, article_id):
        view, name = self.live.view, self.live.release.name
        if article_id:
            return [view.ids[row] for row in self.search.shortlist(Question(name, False, article_id)).rows]
        customer = profile.customers(view)
        last = customer.histories.entries["article"][-1:] if len(customer.histories.entries) else [0]
        alike = self.index.search(name, "content", unit(view.catalogue.content[last]), None, None, 12)
        found = view.personal.candidates(customer, 12, self.live.available)
        return [view.ids[row] for row in np.union1d(found.article[: found.offsets[-1]], alike)]


class Ranking:
    def __init__(self, home):
        self.view, self.feast = CatalogueCache(Home(home)).get().view, feature_store(Home(home))

    async def __call__(self, profile, article_ids):
        names = [f"article_sales:{name}" for name in SALES_FEATURES]
        self.feast.get_online_features(names, {"article_id": article_ids}).to_dict()
        scores = self.view.personal.scores(
            profile.customers(self.view), np.array(list(map(self.view.row, article_ids)))
        )
        return [{"article_id": article_ids[i], "score": float(scores[0, i])} for i in np.argsort(-scores[0])[:12]]


class Ingress:
    def __init__(self, features, retrieval, ranking):
        self.features, self.retrieval, self.ranking = features, retrieval, ranking

    async def __call__(self, request):
        if request.url.path == "/constant":
            return {"items": []}
        _, _, kind, name, _ = request.url.path.split("/")
        profile = await self.features.remote(request.query_params.get("customer_id", name))
        candidates = await self.retrieval.remote(profile, name if kind == "articles" else None)
        return {"items": await self.ranking.remote(profile, candidates)}


if __name__ == "__main__":
    home, port = sys.argv[1:]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    sales = snapshots.present(Home(home).shop, "article_sales").collect()
    for rows in sales.iter_slices(5000):
        feature_store(Home(home)).write_to_online_store("article_sales", rows.to_pandas())
    with cluster(num_cpus=4):
        from ray import serve

        stages = (
            serve.deployment(kind).bind(*arguments)
            for kind, *arguments in ((Features, home), (Retrieval, home, milvus_uri()), (Ranking, home))
        )
        serve.start(http_options={"host": "127.0.0.1", "port": int(port)})
        serve.run(serve.deployment(Ingress).bind(*stages))
        print("Serving on", f"http://127.0.0.1:{port}", flush=True)
        threading.Event().wait()
