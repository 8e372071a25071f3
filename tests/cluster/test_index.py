import numpy as np

from outfitter.finder import fill_index, index_vectors
from outfitter.home import Home
from outfitter.index import Index, milvus_lite
from outfitter.stock import Stocks
from outfitter_models.arrays import closest
from outfitter_models.catalogue import TOP, WOMEN


def test_a_releases_collection_is_searched_by_slot_and_audience(built):
    home = Home(built.copy())
    known = Stocks(home).get().range
    rows = np.flatnonzero(known.catalogue.suiting(WOMEN, TOP))
    with milvus_lite(home) as uri:
        index = Index(home, uri)
        for _ in range(2):
            fill_index(index, known)
        for field, vectors in index_vectors(known, np.arange(known.catalogue.size)).items():
            found = index.search(known.release.name, field, vectors[:20], TOP, WOMEN, 5)
            np.testing.assert_array_equal(np.sort(found), np.sort(closest(vectors[:20], vectors[rows], rows, 5)))
        index.drop_all_but(["r00000"])
        assert len(index.client.list_collections()) == 1
        index.drop_all_but(["r99999"])
        assert index.client.list_collections() == []
