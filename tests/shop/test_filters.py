import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfitter.errors import OutfitterError
from outfitter.files import write_csv
from outfitter.filters import Matcher

ARTICLES = pl.DataFrame(
    {
        "colour": ["Red", "blue", "a|b", None],
        "price": pl.Series([9.99, 20, 30, None], dtype=pl.Float32),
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
    ],
)
def test_filters(filters, rows):
    assert np.flatnonzero(Matcher(ARTICLES).passing(filters)).tolist() == rows


@pytest.mark.parametrize("text", ["colour", "size:m", "price:cheap", "image:/secret/1.jpg"])
def test_a_filter_that_cannot_be_meant_is_refused(text):
    with pytest.raises(OutfitterError):
        Matcher(ARTICLES).passing([text])


@given(st.text(max_size=12))
def test_negation_is_the_exact_opposite(value):
    matcher = Matcher(ARTICLES)
    assert (matcher.passing([f"colour:{value}"]) != matcher.passing([f"-colour:{value}"])).all()


def test_a_boost_multiplies_the_odds():
    assert np.exp(Matcher(ARTICLES).boosts(["colour:red^3", "price:..20^0.5"])) == pytest.approx([1.5, 0.5, 1, 1])


def test_exported_cells_cannot_run_as_formulas(tmp_path):
    write_csv(tmp_path / "out.csv", "abcd", [("=1+1 a", "@x", "-12", "0108775015")])
    assert (tmp_path / "out.csv").read_text() == "a,b,c,d\n'=1+1 a,'@x,-12,0108775015\n"
