from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfitter.catalogue.filters import Matcher
from outfitter.errors import OutfitterError
from outfitter.files import write_csv

ARTICLES = pl.DataFrame(
    {
        "colour": ["Red", "blue", "a|b", None],
        "price": pl.Series([9.99, 20, 30, None], dtype=pl.Float32),
        "launched": [date(2026, 8, 31), date(2026, 9, 1), date(2026, 10, 5), None],
        "available": [True, False, True, True],
        "slot": ["top", "bottom", None, "top"],
        "restock": ["2026-09-01T23:30:00Z", "13/09/2026", "soon", "2 Oct 2026"],
        "shot": ["01/09/2026", "02/09/2026", "01/10/2026", "2026-09-05"],
        "size": ["36..38", "37", "38,5", "NaN"],
        "code": ["108775015", "108775016", "108775017", None],
        "name": ["Wait..what", "9..1", "x|y..z", "..."],
        "tags": ["Office, new", "new", "renewed; 12", "1,200"],
        "prod_name": ["Scarf, wool", "Wool", None, None],
        "image": ["/secret/1.jpg"] * 4,
    }
)


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        (["colour:red"], [0]),
        (["Colour:RED|blue"], [0, 1]),
        (["colour:red", "colour:blue"], [0, 1]),
        (["colour:a|b"], [2]),
        (["-colour:red"], [1, 2, 3]),
        (["price:9.99..20"], [0, 1]),
        (["price:..9.99|30.."], [0, 2]),
        (["price:20"], [1]),
        (["price:10..", "-colour:blue"], [2]),
        (['colour:" or 1 == 1'], []),
        (["price:5..25|9..10|19..19.5"], [0, 1]),
        (["launched:2026-09-01.."], [1, 2]),
        (["launched:..2026-09-01"], [0, 1]),
        (["launched:2026-08-31|2026-10-01..2026-10-31"], [0, 2]),
        (["-launched:2026-09-01.."], [0, 3]),
        (["restock:2026-09-01..2026-09-13"], [0, 1]),
        (["restock:2026-09-14..|soon"], [2, 3]),
        (["available:false"], [1]),
        (["available:Yes"], [0, 2, 3]),
        (["slot:Top|shoes"], [0, 3]),
        (["size:36..38"], [0, 1]),
        (["size:38.."], [2]),
        (["code:108775016..108775016"], [1]),
        (["name:wait..WHAT|9..1|..."], [0, 1, 3]),
        (["name:x|y..z"], [2]),
        (["tags:new"], [0, 1]),
        (["tags:office, new"], [0]),
        (["-tags:office|renewed"], [1, 3]),
        (["tags:10..300"], [2]),
        (["size:5"], []),
        (["prod_name:wool"], [1]),
    ],
)
def test_filters(filters, rows):
    assert np.flatnonzero(Matcher(ARTICLES).passing(filters)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("colour", "attribute:value"),
        ("fit:m", "The attributes are"),
        ("image:/secret/1.jpg", "The attributes are"),
        ("price:cheap", "a number or a range"),
        ("price:", "a number or a range"),
        ("price:2026-09-01..", "a number or a range"),
        ("price:30..10", "low end first"),
        ("launched:2026-10-01..2026-09-01", "low end first"),
        ("launched:2026-02-30..", "not in the calendar"),
        ("launched:2026..", "a date or a range"),
        ("launched:01/09/2026", "a date or a range"),
        ("available:maybe", "true, false"),
        ("slot:tops", "top, bottom"),
        ("size:s..l", "nor a range"),
        ("size:40..36", "low end first"),
        ("size:1..2026-09-01", "nor a range"),
        ("size:2026-09-01..", "holds no dates"),
        ("restock:2026..", "holds no numbers"),
        ("shot:2026-09-01..", "day first or month first"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(text, cause):
    with pytest.raises(OutfitterError, match=cause):
        Matcher(ARTICLES).passing([text])


def test_the_shops_date_format_settles_an_attributes_dates():
    assert Matcher(ARTICLES, "%d/%m/%Y").passing(["shot:2026-09-02..2026-09-30"]).tolist() == [False, True, False, True]


@given(st.lists(st.tuples(st.integers(0, 35), st.integers(0, 9)), min_size=1, max_size=30))
def test_many_ranges_match_what_any_one_does(spans):
    wanted = [any(low <= price <= low + width for low, width in spans) for price in (9.99, 20, 30)]
    text = "price:" + "|".join(f"{low}..{low + width}" for low, width in spans)
    assert Matcher(ARTICLES).passing([text]).tolist() == [*wanted, False]


def test_an_edit_keeps_the_masks_of_other_columns():
    before = Matcher(ARTICLES)
    red, cheap = before.mask("colour:red"), before.mask("price:..10")
    after = before.with_changes(ARTICLES.with_columns(pl.col("price").reverse(), fit=pl.lit("slim")), ["price", "fit"])
    assert after.mask("colour:red") is red
    assert np.flatnonzero(after.passing(["price:..10", "fit:slim"])).tolist() == [3]
    assert before.mask("price:..10") is cheap


@given(st.text(max_size=12).filter(lambda value: ".." not in value))
def test_negation_is_the_exact_opposite(value):
    matcher = Matcher(ARTICLES)
    assert (matcher.passing([f"colour:{value}"]) != matcher.passing([f"-colour:{value}"])).all()


def test_a_boost_multiplies_the_odds():
    assert np.exp(Matcher(ARTICLES).boosts(["colour:red^3", "price:..20^0.5"])) == pytest.approx([1.5, 0.5, 1, 1])


def test_exported_cells_cannot_run_as_formulas(tmp_path):
    write_csv(tmp_path / "out.csv", "abcd", [("=1+1 a", "@x", "-12", "0108775015")])
    assert (tmp_path / "out.csv").read_text() == "a,b,c,d\n'=1+1 a,'@x,-12,0108775015\n"
