import os
from contextlib import nullcontext

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import fill_index, index_vectors
from outfitter.home import Home
from outfitter.runtime.milvus_lite import milvus_lite
from outfitter.stores.index import Index, milvus_uri
from outfitter_models.arrays import closest
from outfitter_models.data.catalogue import TOP, WOMEN

# Read before the suite clears the environment. Only collections named after the test's own home are touched.
URI, TOKEN = milvus_uri(), os.environ.get("OUTFITTER_MILVUS_TOKEN", "")


def test_a_releases_collection_is_searched_by_slot_and_audience(built, monkeypatch):
    monkeypatch.setenv("OUTFITTER_MILVUS_TOKEN", TOKEN)
    home = Home(built.copy())
    view = CatalogueCache(home).get().view
    rows = np.flatnonzero(view.catalogue.suiting(WOMEN, TOP))
    with nullcontext(URI) if URI else milvus_lite(home) as uri:
        index = Index(home, uri)
        # A whole collection in another layout must be filled afresh.
        rows_only = [{"row": row, "vector": [0.0, 1.0]} for row in range(view.catalogue.size)]
        index.client.create_collection(index.prefix + view.release.name, 2, primary_field_name="row")
        index.client.insert(index.prefix + view.release.name, rows_only)
        for _ in range(2):
            fill_index(index, view)
        for field, vectors in index_vectors(view, np.arange(view.catalogue.size)).items():
            found = index.search(view.release.name, field, vectors[:20], TOP, WOMEN, 5)
            np.testing.assert_array_equal(np.sort(found), np.sort(closest(vectors[:20], vectors[rows], rows, 5)))
        index.drop_all_but(["r00000"])
        assert index.client.has_collection(index.prefix + view.release.name)
        index.drop_all_but(["r99999"])
        assert not index.client.has_collection(index.prefix + view.release.name)
