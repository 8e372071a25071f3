"""A Redis that loses rows or writes by itself."""

import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError, UnavailableError
from outfitter.lifecycle.status import status
from outfitter.stores.feast import online
from outfitter.stores.feast.store import check_redis
from small_shop import event, history
from support import Redis, eventually


@pytest.fixture
def redis(small, tmp_path, monkeypatch):
    server = Redis(tmp_path)
    monkeypatch.setenv("OUTFITTER_REDIS_URL", server.url)
    online.load(small)
    yield server
    server.stop()


def assert_flagged_and_then_refilled(shop, before_refill=lambda: None):
    eventually(lambda: shop.recommendations("ann").degraded == shop.degraded() == ["features"], 5)
    assert "may have lost" in status(shop.home)["online store"]
    before_refill()
    shop.writer.next_refill = 0
    shop.writer.catch_up()
    eventually(lambda: shop.recommendations("ann").degraded == [], 5)
    assert "Redis, up to date" in status(shop.home)["online store"]


@pytest.mark.parametrize("may_ask_info", [True, False])
def test_a_redis_that_comes_back_from_an_old_snapshot(small, redis, may_ask_info):
    def start():
        if not may_ask_info:
            redis.client.execute_command("ACL SETUSER default -info")

    start()
    online.load(small)
    shop = Recommender(small)
    shop.writer.catches_up = True
    redis.client.save()
    shop.writer.record([event("ann", "d")])
    shop.writer.erase("bob")
    shop.writer.catch_up()
    redis.stop()
    redis.start()
    start()
    assert redis.client.keys("*bob*")
    assert shop.writer.record([event("cy", "d")]).degraded == ["features"], "a later write must not hide the loss"
    assert_flagged_and_then_refilled(shop)
    assert [[article for article, *_ in history(shop, name)] for name in ("ann", "cy")] == [["a", "d"], ["c", "d"]]
    assert redis.client.keys("*bob*") == []


def test_a_redis_that_evicts(small, redis):
    shop, names = Recommender(small), [f"c{number}" for number in range(3000)]
    shop.writer.record([event(name, "a") for name in names])
    redis.client.config_set("maxmemory-policy", "allkeys-lru")
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] - 300_000)
    eventually(lambda: redis.client.dbsize() < 2900, 5)

    def make_room():
        assert "set its maxmemory-policy to noeviction" in status(small)["online store"]
        with pytest.raises(UnavailableError):
            shop.writer.catch_up()
        redis.client.config_set("maxmemory", 0)

    assert_flagged_and_then_refilled(shop, make_room)
    assert all(shop.profiles.read(shop.catalogues.get().view, names)[0].histories)


def test_events_that_went_to_another_store_are_not_missed(small, redis, monkeypatch):
    shop = Recommender(small)
    with monkeypatch.context() as patch:
        patch.delenv("OUTFITTER_REDIS_URL")
        Recommender(small).writer.record([event("ann", "d")])
    assert_flagged_and_then_refilled(shop)
    assert len(history(shop, "ann")) == 2


@pytest.mark.parametrize(
    "password", ["hunter/two", "hunter#two", "hunter?two", "4711/hunter", "[hunter]", "4711?hunter=2"]
)
def test_no_part_of_a_password_is_printed(monkeypatch, password):
    monkeypatch.setenv("OUTFITTER_REDIS_URL", f"redis://:{password}@127.0.0.1:1/0")
    with pytest.raises(OutfitterError, match="write / as %2F") as refusal:
        check_redis()
    assert not any(part in str(refusal.value) for part in ("hunter", "4711"))
