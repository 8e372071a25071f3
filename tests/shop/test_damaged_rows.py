import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfitter.errors import OutfitterError
from outfitter.shop import delimited, read_shop
from outfitter.shop.table import Layout, read_table
from support import write_shop

NOTES = Layout("notes", ("id",), takes_attributes=True)


def rows_of(folder, text):
    (folder / "notes.csv").write_bytes(text.encode())
    return read_table(folder / "notes.csv", NOTES, {}).cells.rows()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('32" leg', '32" leg'),
        ('32"', '32"'),
        ('"Big" shirt', '"Big" shirt'),
        (r'"32\" leg, raw"', '32" leg, raw'),
        (r'"32\""', '32"'),
        (r'"C:\"', "C:\\"),
        (' "red, blue" ', "red, blue"),
    ],
)
def test_a_quote_in_a_cell_swallows_no_rows(tmp_path, written, meant):
    rows = rows_of(tmp_path, f"id,size,n\na,{written},1\nb,M,2\nc,{written},3\n")
    assert rows == [(2, "a", meant, "1"), (3, "b", "M", "2"), (4, "c", meant, "3")]


@pytest.mark.parametrize("size", ['32" leg', r'"32\" leg"'])
def test_a_quote_in_a_column_that_is_not_read_loses_no_sales(tmp_path, size):
    rows = (f"2025-03-01,c{i},a{i},{'M' if i % 500 else size}\n" for i in range(1000))
    shop = read_shop(write_shop(tmp_path, transactions="t_dat,customer_id,article_id,size\n" + "".join(rows)))
    assert shop.sales.height == 1000


TABLES = {
    "articles": ("article_id,colour,note", "a{},red"),
    "transactions": ("t_dat,customer_id,article_id,note", "2025-03-01,c{},a1"),
    "customers": ("customer_id,age,note", "c{},30"),
    "outfits": ("outfit_id,article_id,note", "{},a1"),
    "ratings": ("article_id,complement_id,rating,note", "a1,a{},1"),
}
ENDINGS = {
    "cells, not": [",x", ",scarf, wool", ",x"],
    "Remove the extra ones": [",", ",,", ","],
    "has only": [",x", "", ",x"],
    "never closed": [",x", ',"open', ",x"],
    "out of place": [",x", ',"32" leg"', ',"34" leg"'],
    "runs on to line 5": [",x", ',"open', ",x", ',34"'],
    "runs on to line 4": [",x", ',"', ',"'],
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("cause", ENDINGS)
def test_a_damaged_row_is_refused_with_its_line(tmp_path, table, cause):
    header, row = TABLES[table]
    text = "\n".join([header, *(row.format(i) + ending for i, ending in enumerate(ENDINGS[cause]))])
    with pytest.raises(OutfitterError, match=rf"{table}\.csv, line 3: .*{cause}"):
        read_shop(write_shop(tmp_path, **{"articles": "article_id\na1\n", table: text}))


@pytest.mark.parametrize("text", ["id,n,\na,1,\nb,2,\n", "id,n,,\na,1\nb,2\n", "id,n\na,1,\nb,2,\n"])
def test_spare_separators_after_every_row_are_ignored(tmp_path, text):
    assert rows_of(tmp_path, text) == [(2, "a", "1"), (3, "b", "2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name,n,\na,Shirt,1,\nb,Scarf, wool,2\n", "line 3: '2' is in a column with no name"),
        ("id,name,n\nb,Scarf, wool,\n", "line 2: the row has 4 cells, not 3"),
    ],
)
def test_a_shifted_row_does_not_pass_for_spare_separators(tmp_path, text, message):
    with pytest.raises(OutfitterError, match=re.escape(message)):
        rows_of(tmp_path, text)


def test_prose_with_line_breaks_and_commas_is_one_cell(tmp_path):
    prose = "Sizes:\n38, 40, 42"
    assert rows_of(tmp_path, f'id,n,about\n1,2,"{prose}"\n') == [(2, "1", "2", prose)]


def test_a_row_is_not_taken_for_the_start_of_a_compressed_file(tmp_path):
    assert rows_of(tmp_path, "id\nx^2\n") == [(2, "x^2")]


CELLS = st.text('ab ,"\n\\é', max_size=5).map(lambda text: f"x{text}y")


@given(rows=st.lists(st.tuples(CELLS, CELLS), max_size=12), block=st.integers(30, 60))
def test_rows_and_their_lines_are_the_same_wherever_a_block_ends(tmp_path_factory, rows, block):
    text, expected = io.StringIO(), []
    writer = csv.writer(text)
    writer.writerow(["id", "about"])
    for row in rows:
        expected.append((text.getvalue().count("\n") + 1, *row))
        writer.writerow(row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        assert rows_of(tmp_path_factory.mktemp("shop"), text.getvalue()) == expected
