"""Outfitter's entities, sources and views. A snapshot stamped T holds only data from before T."""

from feast import Entity, FeatureView, Field, FileSource, ValueType
from feast.data_format import ParquetFormat
from feast.types import Bytes, Float32, String

from outfitter_models.market.sales import SALES_FEATURES

TIMESTAMP = "event_timestamp"
# With their keys declared, the views can be applied before their first snapshot exists.
CUSTOMER_ID, ARTICLE_ID = Field(name="customer_id", dtype=String), Field(name="article_id", dtype=String)


def _snapshots(view: str) -> FileSource:
    path = f"../shop/snapshots/{view}"
    return FileSource(name=f"{view}_snapshots", path=path, file_format=ParquetFormat(), timestamp_field=TIMESTAMP)


customer = Entity(name="customer", join_keys=["customer_id"], value_type=ValueType.STRING)
article = Entity(name="article", join_keys=["article_id"], value_type=ValueType.STRING)

customer_history = FeatureView(
    name="customer_history",
    description="A customer's latest entries in the shop's files, packed, and their attributes as JSON.",
    entities=[customer],
    schema=[CUSTOMER_ID, Field(name="history", dtype=Bytes), Field(name="attributes", dtype=String)],
    source=_snapshots("customer_history"),
)

customer_recent = FeatureView(
    name="customer_recent",
    description="A customer's latest entries in the journal of events, packed. Written online only.",
    entities=[customer],
    schema=[CUSTOMER_ID, Field(name="recent", dtype=Bytes)],
    source=_snapshots("customer_recent"),
)

article_sales = FeatureView(
    name="article_sales",
    description="How an article and its product have been selling. A release holds its present values.",
    entities=[article],
    schema=[ARTICLE_ID, *(Field(name=name, dtype=Float32) for name in SALES_FEATURES)],
    source=_snapshots("article_sales"),
    online=False,
)

OUTFITTER_VIEWS = [customer_history, customer_recent, article_sales]
