"""A change happens whole or not at all. A limit on the size of files stands in for a full disk, as the drill has."""

import errno
import resource
import sqlite3
from contextlib import closing, contextmanager

import polars as pl
import pytest

from outfitter import Recommender
from outfitter.errors import UnavailableError
from outfitter.files import storing
from outfitter.lifecycle.status import status
from small_shop import ARTICLES, SALES, event, files_holding, history, offered, rebuild


@contextmanager
def files_up_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_change_that_failed_never_takes_effect(small):
    shop = Recommender(small)
    writer = shop.writer
    with pytest.raises(UnavailableError, match="could not be stored: File too large"), files_up_to(20):
        writer.edit({"a": {"available": False}})
    with pytest.raises(UnavailableError, match="could not be stored"), files_up_to(20):
        writer.record([event("ann", "d")])
    writer.edit({"b": {"available": False}})
    assert (set(offered(Recommender(small))), len(history(shop, "ann"))) == ({"a", "c", "d"}, 1)
    assert writer.record([event("ann", "d")]).accepted == 1


def test_an_erasure_holds_at_once_and_is_finished_when_there_is_room(small):
    shop = Recommender(small)
    shop.writer.record([event("very-private", "d")])
    with files_up_to(20):
        left = shop.writer.erase("very-private")
    assert (left, history(shop, "very-private")) == (["features", "journal"], [])
    assert status(small)["unfinished erasures"] == 1
    Recommender(small).writer.catch_up()
    assert (status(small)["unfinished erasures"], files_holding(small.root, "very-private")) == (0, [])


@pytest.mark.parametrize(
    "step",
    ["releases.release.Release.save", "stores.feast.online.remove_erased_from", "lifecycle.promotion.write_text"],
)
def test_a_build_that_fails_late_changes_no_answer(small, monkeypatch, step):
    shop = Recommender(small)

    def answers():
        histories = [history(shop, name) for name in ("ann", "dee")]
        return small.release_names(), offered(shop), histories, status(small)["online store"]

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = answers()
    monkeypatch.setattr(f"outfitter.{step}", fail)
    with pytest.raises(UnavailableError, match="No space left on device"):
        rebuild(small, ARTICLES.replace("a,1", "a,9"), SALES + "2026-03-03,ann,d\n2026-03-03,dee,d\n")
    assert answers() == before
    assert [path.name for path in small.root.glob("s[hc]*") if not path.is_symlink()] == [small.shop.resolve().name]


def test_a_database_that_cannot_be_opened_says_why(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.execute("pragma journal_mode = wal")
    with pytest.raises(UnavailableError, match="No space left"), storing("The build"), files_up_to(20):
        sqlite3.connect(tmp_path / "db").execute("select * from sqlite_master")


def test_a_table_that_cannot_be_written_says_why():
    with pytest.raises(UnavailableError, match="could not be stored: No space left"), storing("The build"):
        pl.DataFrame({"day": [1]}).write_parquet("/dev/full")
