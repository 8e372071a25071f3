import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from feature_repos import START, day
from outfitter.home import Home
from outfitter.lifecycle.build import build
from outfitter.stores.feast.feature_repo import create_repo
from support import Redis, write_shop


@pytest.fixture(scope="session")
def ten_customers(tmp_path_factory):
    """A built shop of ten customers, whose snapshot is of day 10."""
    root = tmp_path_factory.mktemp("small")
    sales = [(day(n).date(), f"c{n}", f"a{n % 4}") for n in range(10)]
    sales = pl.DataFrame(sales, ["t_dat", "customer_id", "article_id"], orient="row")
    assert sales[0, 0] == START
    shop = write_shop(root / "shop", transactions=sales.write_csv())
    build(shop, Home(root / "home"))
    return SimpleNamespace(shop=shop, home=root / "home")


@pytest.fixture
def home(ten_customers, tmp_path):
    return Home(shutil.copytree(ten_customers.home, tmp_path / "home", symlinks=True))


@pytest.fixture
def unbuilt(tmp_path):
    (home := Home(tmp_path / "home")).create()
    create_repo(home)
    return home


@pytest.fixture(params=["sqlite", "redis"])
def empty_store(request, home, tmp_path, monkeypatch):
    """Runs a test on both online stores. Calling it loses all of the store's rows."""
    if request.param == "sqlite":

        def delete_file():
            for path in (home.feature_repo / "data").glob("online.db*"):
                path.unlink()

        yield delete_file
        return
    redis = Redis(tmp_path)
    monkeypatch.setenv("OUTFITTER_REDIS_URL", redis.url)
    yield redis.client.flushdb
    redis.stop()
