import json
import secrets
import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from outfitter.sample import write_sample
from support import Redis, Server, run


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A sample shop with one broken picture, and the home that `outfitter build` made of it. Tests change copies."""
    root = tmp_path_factory.mktemp("built")
    shop, home = root / "shop", root / "home"
    write_sample(shop, articles=300, customers=400, purchases=5000, days=42)
    (shop / "outfitter.toml").write_text("synthetic = true\n[craft]\nsteps = 150\n")
    articles = pl.read_csv(shop / "articles.csv", infer_schema=False)
    broken = shop / "images" / f"{articles['article_id'][0]}.jpg"
    broken.write_text("no picture")
    done = run("build", shop, "--home", home, "--json")
    sales = pl.read_csv(shop / "transactions.csv", infer_schema=False)
    selling = articles.join(sales.tail(800), "article_id", "semi", maintain_order="left").filter(audience="women")
    return SimpleNamespace(
        shop=shop,
        home=home,
        broken=broken,
        report=json.loads(done.stdout),
        articles=articles,
        sales=sales,
        bottoms=selling.filter(slot="bottom")["article_id"].to_list(),
        tops=selling.filter(slot="top")["article_id"].to_list(),
        buyers=sales.tail(800)["customer_id"].unique(maintain_order=True).to_list(),
        copy=lambda: shutil.copytree(home, tmp_path_factory.mktemp("copy") / "home", symlinks=True),
        picture=lambda article: (shop / "images" / f"{article}.jpg").read_bytes(),
    )


@pytest.fixture(scope="session")
def embedded(built):
    """The defaults: SQLite, Milvus Lite, no keys."""
    server = Server(built.copy())
    yield server
    server.stop()


@pytest.fixture(scope="session")
def production(built, tmp_path_factory):
    """Redis, two replicas and API keys."""
    redis = Redis(tmp_path_factory.mktemp("redis"))
    keys = {role: secrets.token_hex(12) for role in ("read", "write", "admin")}
    env = {f"OUTFITTER_{role.upper()}_KEYS": key for role, key in keys.items()} | {"OUTFITTER_REDIS_URL": redis.url}
    try:
        server = Server(built.copy(), env, replicas=2, key=keys["admin"])
        server.redis, server.keys = redis, keys
        yield server
        server.stop()
    finally:
        redis.stop()


@pytest.fixture(params=["embedded", "production"])
def server(request, built):
    return request.getfixturevalue(request.param)
