import numpy as np
import polars as pl
import pytest

from outfitter import Recommender
from outfitter.home import Home
from outfitter.lifecycle.build import build
from small_shop import copy_of
from support import write_shop

SIZE = 120


@pytest.fixture(scope="session")
def boutique_home(tmp_path_factory):
    """Articles `a0` to `a119` in sizes S and M, and customers `c0` to `c39`. Nothing in it needs Ray."""
    folder, random = tmp_path_factory.mktemp("boutique"), np.random.default_rng(0)
    ids = [f"a{number}" for number in range(SIZE)]
    articles = pl.DataFrame(
        {
            "article_id": ids,
            "slot": [("top", "bottom", "shoes")[number % 3] for number in range(SIZE)],
            "price": random.integers(10, 100, SIZE),
            "brand": random.choice(["Acme", "Bolt|Co", "Cove", "Dune", "Elm", ""], SIZE),
            "pattern": random.choice(["plain", "striped", "dotted"], SIZE),
            "on_sale": random.random(SIZE) < 0.3,
            "unit_cost": 7.77,
            "available": np.arange(SIZE) % 10 != 9,
        }
    )
    variants = pl.DataFrame(
        [
            (f"{name}-{size}", name, size, int(size == "S" or number % 4 > 0))
            for number, name in enumerate(ids)
            for size in "SM"
        ],
        ["variant_id", "article_id", "size", "stock"],
        orient="row",
    )
    sales = "".join(f"2026-03-{1 + i % 28:02},c{i % 40},{random.choice(ids)}\n" for i in range(280))
    tables = {"articles": articles.write_csv(), "variants": variants.write_csv()}
    write_shop(folder / "shop", transactions="t_dat,customer_id,article_id\n" + sales, **tables)
    build(folder / "shop", home := Home(folder / "home"))
    return home


@pytest.fixture
def boutique(boutique_home, tmp_path):
    return Recommender(copy_of(boutique_home, tmp_path))
