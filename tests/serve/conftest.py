import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from local_server import LocalServer
from outfitter.home import Home
from outfitter.lifecycle.build import build
from support import write_shop


@pytest.fixture(scope="session")
def plain_home(tmp_path_factory):
    """Articles `a0` to `a49` and customers `c0` to `c199`, with nothing to encode, so that the build needs no Ray.

    One more article and one more customer have an id of 300 characters.
    """
    folder, random = tmp_path_factory.mktemp("plain"), np.random.default_rng(0)
    rows = [(date(2026, 1, 5), "c" * 300, "a" * 300)] + [
        (date(2026, 1, 5) + timedelta(day), f"c{who}", f"a{who % 50}")
        for day in range(28)
        for who in random.integers(200, size=40).tolist()
    ]
    sales = pl.DataFrame(rows, ["t_dat", "customer_id", "article_id"], orient="row")
    build(write_shop(folder / "shop", transactions=sales.write_csv()), Home(folder / "home"))
    return folder / "home"


@pytest.fixture
def local(plain_home, tmp_path):
    """A server of the test's own."""
    with LocalServer(shutil.copytree(plain_home, tmp_path / "home", symlinks=True)) as server:
        yield server
