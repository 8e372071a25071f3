"""Milvus: one collection for each release, derived from its vectors and never edited."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter_models.arrays import Array, spans
from outfitter_models.data.catalogue import AUDIENCES_MIX, NO_SLOT, SLOT_COUNT, Catalogue

SEARCH_TIMEOUT_S, FILL_TIMEOUT_S = 2, 600
# Milvus Lite hangs up, even in the middle of a call, on a client that pings while idle or more often than every five
# minutes, as pymilvus would. A peer that is gone is still noticed within seconds, by TCP.
PINGS = {"grpc.keepalive_time_ms": 360_000, "grpc.keepalive_permit_without_calls": False}
# Searching this widely finds all but a sliver of the exact neighbours.
SEARCH_BREADTH = 128
# A search reads only the partitions that it names, whereas a filter is applied to every row.
PARTITIONS = {
    (slot, audience): f"slot_{slot - NO_SLOT}_audience_{audience}"
    for slot in range(NO_SLOT, SLOT_COUNT)
    for audience in range(len(AUDIENCES_MIX))
}


def milvus_uri() -> str | None:
    return os.environ.get("OUTFITTER_MILVUS_URI") or None


class Index:
    """Each vector field is searched by Euclidean distance, within one slot and the audiences that mix with one."""

    def __init__(self, home: Home, uri: str) -> None:
        self.home, self.prefix, self.uri = home, f"{home.name}_", uri
        self._client: MilvusClient | None = None

    @property
    def client(self) -> MilvusClient:
        if self._client is None:
            token = os.environ.get("OUTFITTER_MILVUS_TOKEN", "")
            self._client = MilvusClient(self.uri, token=token, timeout=SEARCH_TIMEOUT_S, grpc_options=PINGS)
        return self._client

    def fill(self, release: str, catalogue: Catalogue, vectors: Mapping[str, Array]) -> None:
        """Create, fill and load the release's collection, as far as that is not done yet."""
        name = self.prefix + release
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
            self._create(name, {field: values.shape[1] for field, values in vectors.items()})
            columns = {"row": np.arange(catalogue.size), **vectors}
            for (slot, audience), partition in PARTITIONS.items():
                client.create_partition(name, partition, timeout=FILL_TIMEOUT_S)
                rows = np.flatnonzero((catalogue.slot == slot) & (catalogue.audience == audience))
                for span in spans(len(rows), 4000):
                    cells = zip(*(values[rows[span]].tolist() for values in columns.values()), strict=True)
                    records = [dict(zip(columns, row, strict=True)) for row in cells]
                    client.insert(name, records, FILL_TIMEOUT_S, partition)
            client.flush(name, timeout=FILL_TIMEOUT_S)
            client.load_collection(name, timeout=FILL_TIMEOUT_S)

    def search(self, release: str, field: str, queries: Array, slot: int | None, audience: int | None, k: int) -> Array:
        """Rows of the release, (queries, k), nearest first and padded with -1."""
        partitions = [
            partition
            for (its_slot, its_audience), partition in PARTITIONS.items()
            if slot in (None, its_slot) and (audience is None or AUDIENCES_MIX[audience, its_audience])
        ]
        with self._answering():
            results = self.client.search(
                self.prefix + release,
                queries.tolist(),
                partition_names=partitions,
                limit=k,
                output_fields=["row"],  # Milvus Lite would otherwise send back the vectors.
                anns_field=field,
                search_params={"metric_type": "L2", "params": {"ef": max(2 * k, SEARCH_BREADTH)}},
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
                release = name.removeprefix(self.prefix)
                if name.startswith(self.prefix) and release not in releases and release < max(releases):
                    self.client.drop_collection(name, timeout=FILL_TIMEOUT_S)

    def _create(self, name: str, widths: Mapping[str, int]) -> None:
        schema, indexes = MilvusClient.create_schema(), MilvusClient.prepare_index_params()
        schema.add_field("row", DataType.INT64, is_primary=True)
        for field, width in widths.items():
            schema.add_field(field, DataType.FLOAT_VECTOR, dim=width)
            indexes.add_index(field, index_type="HNSW", metric_type="L2", params={"M": 16, "efConstruction": 100})
        self.client.create_collection(name, schema=schema, index_params=indexes, timeout=FILL_TIMEOUT_S)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (MilvusException, grpc.RpcError) as error:
            raise UnavailableError(f"Milvus did not answer: {getattr(error, 'message', error)}") from error
