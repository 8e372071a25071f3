import pytest

from outfitter import Recommender
from outfitter.home import Home
from outfitter.lifecycle.build import build
from outfitter.recommend.exports.lists import export_personal
from support import predictions, write_shop

TYPES = {"socks": 14, "skirt": 4, "shirt": 4, "boots": 4}
ARTICLES = "article_id,product_code,type\n" + "".join(
    f"{kind}-{number},{kind}-{number // 2},{kind}\n" for kind, count in TYPES.items() for number in range(count)
)
SALES = "t_dat,customer_id,article_id\n2026-03-01,ann,skirt-0\n" + "".join(
    f"2026-03-02,c{copy}-{kind}-{number},{kind}-{number}\n"
    for kind, count in TYPES.items()
    for number in range(count)
    for copy in range(4 if kind == "socks" else 3)
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variety")
    build(write_shop(folder / "shop", articles=ARTICLES, transactions=SALES), home := Home(folder / "home"))
    return Recommender(home)


def listed(shop, customer, **options):
    return [item.article_id for item in shop.recommendations(customer, **options).items]


def socks(names):
    return sum(name.startswith("socks") for name in names)


def test_no_type_fills_a_list_unless_diversity_is_zero(shop):
    assert socks(listed(shop, "stranger", diversity=0)) == 12
    assert 3 <= socks(listed(shop, "stranger")) <= 5
    assert socks(listed(shop, "stranger", filter=["type:socks"])) == 12
    assert listed(shop, "stranger", boost=["type:socks^1"]) == listed(shop, "stranger")


def test_export_writes_the_list_that_is_served(shop, tmp_path):
    export_personal(shop.home, tmp_path / "out.csv", 12, "outfitter", None)
    assert predictions(tmp_path / "out.csv")["ann"] == listed(shop, "ann")


@pytest.mark.parametrize(
    ("purchased", "other_colours", "left"),
    [(False, False, "0 1 2 3"), (True, False, "1 2 3"), (False, True, "0 2 3"), (True, True, "2 3")],
)
def test_what_is_owned_and_its_other_colours_can_be_left_out(shop, purchased, other_colours, left):
    options = {"exclude_purchased": purchased, "exclude_other_colours": other_colours, "filter": ["type:skirt"]}
    assert sorted(listed(shop, "ann", **options)) == [f"skirt-{number}" for number in left.split()]
