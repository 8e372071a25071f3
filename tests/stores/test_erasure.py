import sqlite3
import time
from contextlib import closing

import numpy as np
import polars as pl

from outfitter import Recommender
from outfitter.lifecycle import renewal
from small_shop import SALES, event, files_holding, history, rebuild


def ids_in_tables(home):
    tables = map(pl.read_parquet, home.root.glob("**/*.parquet"))
    return {name for table in tables if "customer_id" in table for name in table["customer_id"]}


def test_no_byte_of_an_erased_id_stays_in_the_journal_or_the_store(small):
    writer, random = Recommender(small).writer, np.random.default_rng(0)
    names = [f"person-{random.bytes(6).hex()}" for _ in range(3000)]
    for number in range(6):
        writer.record([event(name, "abcd"[number % 4], number) for name in random.choice(names, 1000).tolist()])
    writer.catches_up = True
    for name in names[:300]:
        assert writer.erase(name) == []
    writer.catch_up()
    stored = b"".join(path.read_bytes() for path in small.root.rglob("*") if path.is_file())
    assert [name for name in names[:300] if name.encode() in stored] == []
    assert sum(name.encode() in stored for name in names[300:600]) > 200


def test_an_erasure_does_not_wait_for_a_reader_and_is_finished_after_it(small):
    writer = Recommender(small).writer
    writer.record([event("very-private", "a")])
    with closing(sqlite3.connect(small.journal)) as reader:
        reader.executescript("BEGIN; SELECT * FROM sqlite_master")
        started = time.monotonic()
        writer.erase("very-private")
        assert time.monotonic() - started < 20, "the journal's own timeout is 30 s"
        assert files_holding(small.root, "very-private")
        reader.rollback()
        writer.catch_up()
        assert files_holding(small.root, "very-private") == []


def test_a_running_build_drops_a_customer_who_is_erased_meanwhile(small, monkeypatch):
    shop, training_on = Recommender(small), renewal.training_on

    def erasing(*arguments):
        shop.writer.erase("bob")
        return training_on(*arguments)

    monkeypatch.setattr(renewal, "training_on", erasing)
    rebuild(small, transactions=SALES + "2026-03-03,bob,a\n2026-03-03,cy,a\n")
    assert ids_in_tables(small) == {"ann", "cy"}
    assert pl.read_parquet(small.shop / "tables" / "sales.parquet")["customer"].to_list() == [0, 1, 1]
    assert len(history(shop, "cy")) == 2


def test_columns_that_no_model_reads_stay_out_of_the_home(small):
    rows = "".join(f"{name},{name}@example.com,{20 + i}\n" for i, name in enumerate(("ann", "bob", "cy")))
    rebuild(small, customers=f"customer_id,email,age\n{rows}")
    assert pl.read_parquet(small.shop / "tables" / "customers.parquet").columns == ["customer_id", "consent", "age"]
    assert files_holding(small.root, "@example.com") == []
