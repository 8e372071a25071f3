"""`outfitter study --ratings`."""

import pytest

from outfitter.errors import OutfitterError
from outfitter.shop import read_shop
from support import write_shop

HEADER = "article_id,complement_id,rating\n"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "ratings.csv"


def lines(trial, *ratings):
    return "".join(f"{trial.bottom},{top},{rating}\n" for top, rating in zip(trial.tops, ratings, strict=True))


def test_raters_that_the_report_leaves_out_give_no_ratings(study, store, out):
    store("careless", 0, [1, 2])
    with pytest.raises(OutfitterError, match="no answer counts"):
        study.write_ratings(out)
    store("anna", 0, [0, 1])
    assert study.report()["raters left out for accepting no worn top"] == 1
    assert study.write_ratings(out) == 3
    assert out.read_text() == HEADER + lines(study.trials[0], 1.0, 1.0, 0.0)


def test_a_second_run_replaces_only_the_studys_own_rows(study, store, out):
    out.write_text(own := HEADER + "a,b,0.25\n")
    store("anna", 0, [0])
    for _ in range(2):
        study.write_ratings(out)
        assert out.read_text() == own + lines(study.trials[0], 1.0, 0.0, 0.0)
    out.write_text(own + lines(study.trials[0], 0.9, 0.0, 0.0))
    store("ben", 0, [0, 1])
    assert study.write_ratings(out) == 2
    assert out.read_text() == own + lines(study.trials[0], 0.9, 0.5, 0.0)


def test_a_spreadsheets_file_keeps_its_bytes_and_the_shop_reads_the_rest(study, store, tmp_path):
    trial = study.trials[0]
    ids = [trial.bottom, *trial.tops]
    own = f'\ufeffRating;Note;Complement ID;Article ID\r\n0,25;"so; so";{int(ids[1])};{int(ids[0])}'
    sales = f"t_dat,customer_id,article_id\n2020-01-01,c,{ids[0]}\n"
    shop = write_shop(tmp_path / "shop", articles="\n".join(["article_id", *ids]), transactions=sales, ratings=own)
    store("anna", 0, [0, 1])
    store("ben", 0, [0])
    for _ in range(2):
        study.write_ratings(shop / "ratings.csv")
    assert (shop / "ratings.csv").read_bytes().startswith(own.encode())
    assert sorted(read_shop(shop).ratings["rating"]) == [0, 0.25, 0.5]


@pytest.mark.parametrize("content", [b"t_dat,customer_id,article_id\n", HEADER.encode("utf-16")])
def test_any_other_file_is_left_alone(study, store, out, content):
    out.write_bytes(content)
    store("anna", 0, [0])
    with pytest.raises(OutfitterError, match="left alone"):
        study.write_ratings(out)
    assert out.read_bytes() == content
