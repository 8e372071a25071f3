"""Milvus: a collection for each kind of vector of a release, derived from it and never edited."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.names import AUDIENCES, SLOTS
from outfitter_models.arrays import Array, spans
from outfitter_models.data.catalogue import AUDIENCES_MIX, NO_SLOT, Catalogue

SEARCH_TIMEOUT_S, FILL_TIMEOUT_S = 2, 600
# Milvus Lite hangs up, even in the middle of a call, on a client that pings while idle or more often than every five
# minutes, as pymilvus would. A peer that is gone is still noticed within seconds, by TCP.
PINGS = {"grpc.keepalive_time_ms": 360_000, "grpc.keepalive_permit_without_calls": False}
# Searching this widely finds all but a sliver of the exact neighbours.
SEARCH_BREADTH = 128
# A search reads only the partitions that it names, whereas a filter is applied to every row.
PARTITIONS = {
    (slot, audience): f"{slot_name}_{audience_name}".replace("-", "_")
    for slot, slot_name in ((NO_SLOT, "no_slot"), *enumerate(SLOTS))
    for audience, audience_name in enumerate(AUDIENCES)
}
METRICS = {"content": "L2", "target": "L2", "prescore": "IP"}


def milvus_uri() -> str | None:
    return os.environ.get("OUTFITTER_MILVUS_URI") or None


class Index:
    """Each of the fields in METRICS is searched within one slot and the audiences that mix with one."""

    def __init__(self, home: Home, uri: str) -> None:
        self.home, self.prefix, self.uri = home, f"{home.name}_", uri
        self._client: MilvusClient | None = None

    @property
    def client(self) -> MilvusClient:
        if self._client is None:
            token = os.environ.get("OUTFITTER_MILVUS_TOKEN", "")
            self._client = MilvusClient(self.uri, token=token, timeout=SEARCH_TIMEOUT_S, grpc_options=PINGS)
        return self._client

    def collection(self, release: str, field: str) -> str:
        return f"{self.prefix}{release}_{field}"

    def fill(self, release: str, field: str, catalogue: Catalogue, vectors: Array) -> None:
        """Create, fill and load the collection, as far as that is not done yet."""
        name = self.collection(release, field)
        # Two replicas would each take the other's half-filled collection for a broken one.
        with self.home.exclusively("index", wait=True), self._answering():
            client = self.client
            if client.has_collection(name, timeout=SEARCH_TIMEOUT_S):
                client.load_collection(name, timeout=FILL_TIMEOUT_S)
                count = client.query(name, "row >= 0", ["count(*)"], consistency_level="Strong", timeout=FILL_TIMEOUT_S)
                partitions = client.list_partitions(name, timeout=SEARCH_TIMEOUT_S)
                if count[0]["count(*)"] == catalogue.size and set(PARTITIONS.values()) <= set(partitions):
                    return
                client.drop_collection(name, timeout=FILL_TIMEOUT_S)
            schema, indexes = MilvusClient.create_schema(), MilvusClient.prepare_index_params()
            schema.add_field("row", DataType.INT64, is_primary=True)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=vectors.shape[1])
            client.create_collection(name, schema=schema, timeout=FILL_TIMEOUT_S)
            indexes.add_index("vector", "HNSW", metric_type=METRICS[field], params={"M": 16, "efConstruction": 100})
            client.create_index(name, indexes, timeout=FILL_TIMEOUT_S)
            for (slot, audience), partition in PARTITIONS.items():
                client.create_partition(name, partition, timeout=FILL_TIMEOUT_S)
                rows = np.flatnonzero((catalogue.slot == slot) & (catalogue.audience == audience))
                for span in spans(len(rows), 4000):
                    records = [{"row": row, "vector": vectors[row].tolist()} for row in rows[span].tolist()]
                    client.insert(name, records, FILL_TIMEOUT_S, partition)
            client.flush(name, timeout=FILL_TIMEOUT_S)
            client.load_collection(name, timeout=FILL_TIMEOUT_S)

    def search(self, release: str, field: str, queries: Array, slot: int | None, audience: int | None, k: int) -> Array:
        """Rows of the release, (queries, k), best first and padded with -1."""
        partitions = [
            partition
            for (its_slot, its_audience), partition in PARTITIONS.items()
            if slot in (None, its_slot) and (audience is None or AUDIENCES_MIX[audience, its_audience])
        ]
        with self._answering():
            results = self.client.search(
                self.collection(release, field),
                queries.tolist(),
                partition_names=partitions,
                limit=k,
                output_fields=["row"],  # Milvus Lite would otherwise send back the vectors.
                anns_field="vector",
                search_params={"metric_type": METRICS[field], "params": {"ef": max(2 * k, SEARCH_BREADTH)}},
                timeout=SEARCH_TIMEOUT_S,
            )
        rows = np.full((len(queries), k), -1, np.int32)
        for found, hits in zip(rows, results, strict=True):
            found[: len(hits)] = hits.ids
        return rows

    def drop_all_but(self, releases: list[str]) -> None:
        """A newer collection stays too: a build is filling it."""
        with self._answering():
            for name in self.client.list_collections(timeout=SEARCH_TIMEOUT_S):
                release = name.removeprefix(self.prefix).rpartition("_")[0]
                if name.startswith(self.prefix) and release not in releases and release < max(releases):
                    self.client.drop_collection(name, timeout=FILL_TIMEOUT_S)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (MilvusException, grpc.RpcError) as error:
            raise UnavailableError(f"Milvus did not answer: {getattr(error, 'message', error)}") from error
