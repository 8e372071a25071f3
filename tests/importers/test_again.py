"""Importing into a folder that earlier imports, and its owner, have filled."""

import itertools
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from exports import JEANS, SHIRT, line, variant
from outfitter.cli import app
from outfitter.errors import OutfitterError, StorageError

MARCH = [line("#1", "Shirt - Navy / S", "001"), line("#1", "Shirt - Navy / S", "001"), line("#2", "Jeans - Blue / 30")]
APRIL = [line("#2", "Jeans - Blue / 30", Financial_Status="refunded"), line("#3", "Shirt - Navy / M", day="2025-04-01")]
OTHERS = [variant(name, "Red", "S", name.upper(), title=name) for name in ("hat", "cap", "bag")]


def test_files_give_the_same_shop_in_any_order_and_any_number_of_times(run):
    for number, exports in enumerate(itertools.permutations([SHIRT + JEANS, MARCH, APRIL])):
        run.shop = run.folder / f"shop{number}"
        for export in (*exports, exports[0]):
            run(export)
        assert run.cells("transactions", "order_id", "article_id", "status") == [
            ("#1", "001", "completed"),
            ("#1", "001", "completed"),
            ("#2", "jeans-blue-30", "returned"),
            ("#3", "002", "completed"),
        ]
        assert len(set(run.cells("transactions", "customer_id"))) == 1


def test_ids_last_through_new_skus_shared_skus_and_renaming(run):
    run(SHIRT + JEANS)
    before = set(run.cells("variants", "variant_id", "article_id"))
    renamed = [row | {"Handle": "linen-shirt"} for row in SHIRT]
    run([*renamed, JEANS[0] | {"Variant SKU": "J30"}, JEANS[1]])
    assert set(run.cells("variants", "variant_id", "article_id")) == before
    assert set(run.cells("variants", "available")) == {"true"}
    run([variant("hat", "Red", "S", "'001", title="Hat"), *renamed, *JEANS])
    assert set(run.cells("variants", "variant_id", "article_id")) == before | {("hat-red-s", "hat-red")}


@pytest.mark.parametrize(
    ("export", "options", "unavailable"),
    [
        (SHIRT + OTHERS, {}, {"jeans-blue"}),
        (SHIRT + OTHERS, {"whole": False}, set()),
        (SHIRT[:2], {}, {"shirt-white"}),
        (JEANS + OTHERS[:1], {"whole": True}, {"shirt-navy", "shirt-white", "cap-red", "bag-red"}),
    ],
)
def test_what_is_no_longer_listed_stays_as_unavailable(run, export, options, unavailable):
    run(SHIRT + JEANS + OTHERS)
    run(export, **options)
    assert {id_ for id_, state in run.cells("articles", "article_id", "available") if state == "false"} == unavailable
    run(SHIRT + JEANS + OTHERS)
    assert run.cells("articles", "available") == ["true"] * 6


def test_of_two_exports_in_one_run_the_newer_counts(run):
    older, newer = run.file(SHIRT), run.file([row | {"Variant Price": "25"} for row in SHIRT[:2]])
    run(newer, older)
    assert run.cells("variants", "variant_id", "price") == [("001", "25"), ("002", "25")]


def test_the_owners_corrections_last(run):
    run(SHIRT + JEANS, MARCH)
    (settings := run.shop / "outfitter.toml").write_text("seed = 7\n")
    run.edit("articles", lambda row: row | {"slot": "top", "prod_name": "Blouse"} if row["colour"] != "Blue" else None)
    run.edit("variants", lambda row: row | {"price": "15"})
    with (run.shop / "articles.csv").open("a") as file:
        file.write("scarf" + "," * (len(run.rows("articles")[0]) - 1) + "accessory\n")
    for _ in range(2):
        run([SHIRT[0] | {"Variant Price": "25"}, *SHIRT[1:], *JEANS, *OTHERS[:1]])
        assert run.cells("articles", "article_id", "prod_name", "slot") == [
            ("hat-red", "hat", ""),
            ("shirt-navy", "Blouse", "top"),
            ("shirt-white", "Blouse", "top"),
            ("scarf", "", "accessory"),
        ]
        assert run.cells("variants", "variant_id", "price") == [
            ("HAT", "20"),
            ("001", "25"),
            ("002", "15"),
            ("003", "15"),
        ]
    assert settings.read_text() == "seed = 7\n"
    assert len(run.rows("transactions")) == 3


def test_saving_from_a_spreadsheet_is_no_correction(run):
    run(SHIRT)
    before = run.rows("variants")
    run.edit("variants", lambda row: {name: cell.lstrip("0").replace("true", "TRUE") for name, cell in row.items()})
    assert not run(SHIRT).left_out
    assert run.rows("variants") == before


def test_orders_are_matched_to_a_catalogue_written_by_hand(run):
    run.shop.mkdir()
    (articles := run.shop / "articles.csv").write_text(by_hand := "Article ID;Prod Name;Slot\n17;Jeans;bottom\n")
    run(MARCH[2:])
    assert run.cells("transactions", "article_id") == ["17"]
    assert articles.read_text() == by_hand


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([variant("hat", "Red", "S", title="Hat", price="cheap")], "line 2: Variant Price 'cheap' is not a number"),
        ([variant("hat", "Red", "S", "1.2E+11", title="Hat")], "rounded by a spreadsheet"),
        ([variant("hat", "Red", "S")], "no row with a title"),
        (
            "Handle,Title,Vendor,Tags,Option1 Name\nhat,Hat,,,\n",
            "looks like Shopify products, but has no 'Variant Price'",
        ),
        ("colour,weight\nred,1\n", "not in a format that can be imported"),
        ("Handle,Title,Variant Price\nhat,Bér,1\n".encode("latin-1"), "UTF-8"),
        ("<rss><channel><item>", "cannot be read"),
        ('{"event_name": ', "line 1 is not JSON"),
        (b"PK\x03\x04 not a workbook", "cannot be read"),
        ("Handle,Title,Variant Price\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_changes_nothing(run, content, cause):
    run(SHIRT, MARCH)
    before, bad = run.contents(), run.file(content)
    with pytest.raises(OutfitterError, match=f"{bad}.*{cause}"):
        run(JEANS, APRIL, bad)
    assert run.contents() == before


def test_a_failed_write_changes_nothing(run, monkeypatch):
    run(SHIRT, MARCH)
    before, sink, written = run.contents(), pl.LazyFrame.sink_csv, itertools.count()

    def fill_up(rows, path):
        if next(written) == 2:
            raise OSError("No space left on device")
        sink(rows, path)

    monkeypatch.setattr(pl.LazyFrame, "sink_csv", fill_up)
    with pytest.raises(StorageError):
        run(JEANS, APRIL)
    assert run.contents() == before


def test_an_export_is_never_overwritten(run):
    run.shop.mkdir()
    with pytest.raises(OutfitterError, match="Move it"):
        run(run.file(MARCH).rename(run.shop / "transactions.csv"))


def test_the_command_says_what_it_found_and_what_comes_next(run):
    arguments = ["import", str(run.file(SHIRT)), str(run.file([line("#1", "Gift Card")])), "--out", str(run.shop)]
    said = CliRunner().invoke(app, arguments).output
    for text in ("Shopify products, 3 rows", "articles.csv: 2 rows", "gift cards and tips: 1", f"build {run.shop}"):
        assert text in said
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).output)["tables"]["variants.csv"] == 3


@pytest.mark.parametrize(
    "export",
    [
        [variant("card", "$10", "", title="Gift Card", Gift_Card="true")],
        [line("#1", "Gift Card")],
        "ID,Type,Name,Regular price,Parent\n2,variation,Tee,9,id:1\n",
        "sku,name,product_type,store_view_code\nA,Card,giftcard,\n",
        "id,title,price,availability,google_product_category\n1,Card,9 EUR,in_stock,53\n",
        "event_timestamp,event_name,user_pseudo_id\n1700000000000000,page_view,1.2\n",
    ],
)
def test_an_export_with_nothing_to_import_says_why(run, export):
    with pytest.raises(OutfitterError, match=r"Nothing could be imported. Left out were .*: 1"):
        run(export)
    run(export, SHIRT)
    assert len(run.rows("variants")) == 3


def test_a_line_keeps_its_match_when_its_order_comes_again(run):
    run(JEANS, orders := [line("#1", "Jeans - Blue / 30"), line("#1", "Denim")])
    run.edit("transactions", lambda row: row | {"article_id": row["article_id"].replace("denim", "jeans-blue-32")})
    run([JEANS[0] | {"Title": "Slim Trousers"}, JEANS[1]], orders)
    assert run.cells("transactions", "article_id") == ["jeans-blue-30", "jeans-blue-32"]
