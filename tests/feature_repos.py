"""Helpers for tests that add to a home's feature repository."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from outfitter.stores.feast.applying import apply

START = date(2021, 3, 1)
HEAD = """
from datetime import timedelta

from feast import FeatureService, FeatureView, Field, FileSource, PushSource, RequestSource
from feast.on_demand_feature_view import on_demand_feature_view
from feast.types import Array, Bool, Float32, Float64, Int64, String

from outfitter_features.definitions import *


def file(name, **options):
    return FileSource(name=name, path=f"data/{name}.parquet", timestamp_field="event_timestamp", **options)


def view(name, entity, source=None, options={}, **types):
    schema = [Field(name=field, dtype=dtype) for field, dtype in types.items()]
    return FeatureView(name=name, entities=[entity], schema=schema, source=source or file(name), **options)
"""


def day(number):
    return datetime.combine(START, time(), UTC) + timedelta(number)


def write_source(home, name, columns, rows):
    """`columns` leaves out the second, which is the timestamp."""
    key, *features = columns.split()
    table = pl.DataFrame(rows, [key, "event_timestamp", *features], orient="row")
    table.write_parquet(home.feature_repo / "data" / f"{name}.parquet")


def define(home, code, ranked="", ours="*OUTFITTER_VIEWS"):
    service = f"ranker = FeatureService(name='ranker', features=[{ours}, {ranked}])"
    (home.feature_repo / "features.py").write_text(f"{HEAD}\n{code}\n{service}\n")
    return apply(home)
