"""The format-1 home's journal. tests/cluster/test_stored.py checks its replies."""

import sqlite3
from contextlib import closing

import orjson
import polars as pl
import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError
from outfitter.home import FORMAT
from support import format_1_home


@pytest.fixture
def home(tmp_path):
    return format_1_home(tmp_path)


def test_every_event_and_edit_of_format_1_is_kept(home):
    with closing(sqlite3.connect(home.journal)) as old:
        events = old.execute("SELECT event_id, customer_id, article_id FROM events").fetchall()
        edits = old.execute("SELECT article_id, field, value FROM edits WHERE field != '__added'").fetchall()
    assert min(len(events), len(edits)) > 0
    shop = Recommender(home)
    before = [shop.history(customer).items for _, customer, _ in events]
    again = [dict(zip(("event_id", "customer_id", "article_id"), event, strict=True)) for event in events]
    assert (shop.writer.record(again).duplicates, shop.writer.events.count()) == (len(events), len(events))
    assert [shop.history(customer).items for _, customer, _ in events] == before
    articles = Recommender(home).catalogues.get().articles
    for article_id, field, value in edits:
        assert articles.filter(pl.col("article_id") == article_id)[field][0] == pytest.approx(orjson.loads(value))
    assert (home.format(), (home.root / "edits.parquet").exists()) == (FORMAT, False)


def test_a_home_is_not_upgraded_under_the_server_that_still_writes_its_old_form(home):
    with home.exclusively("serve"), pytest.raises(OutfitterError, match="Stop it first"):
        Recommender(home)
    assert home.format() == 1
