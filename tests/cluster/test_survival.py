"""Failures, rebuilds and restarts under a running server."""

import signal
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from outfitter.home import Home
from outfitter.releases.release import Release
from support import Server, eventually, run


def none_left(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(runs, processes))


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def emptied(redis):
    redis.stop()
    try:
        yield
    finally:
        redis.start()


@pytest.mark.parametrize("fault", ["emptied", "frozen"])
def test_without_redis_lists_are_degraded_and_events_are_kept(production, built, fault):
    path = f"/v1/customers/{built.buyers[3]}/recommendations"
    before = production.ids(path)
    with emptied(production.redis) if fault == "emptied" else frozen(production.redis.process):
        reply = production.get(path)
        assert (len(reply["items"]), reply["degraded"]) == (12, ["features"])
        assert production.record(fault, built.tops[0])["degraded"] == ["features"]
        eventually(lambda: production.get("/readyz")["degraded"] == ["features"], 10)
        assert "outfitter_event_lag_seconds 0.0\n" not in production.http.get("/metrics").text
    eventually(lambda: all(production.history(fault) == [(built.tops[0], 1)] for _ in range(8)), 60)
    eventually(lambda: all(production.get(path)["degraded"] == [] for _ in range(8)), 10)
    assert production.ids(path) == before


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_without_milvus_lists_are_degraded_and_recover(embedded, built, fault):
    seeds = iter(range(100 if fault == "killed" else 5000, 10_000))

    def fresh():
        return embedded.get(f"/v1/articles/{built.bottoms[0]}/complements", seed=next(seeds))

    def assert_degraded():
        reply = fresh()
        assert (len(reply["items"]), reply["degraded"]) == (12, ["index"])

    eventually(lambda: fresh()["degraded"] == [], 30)
    milvus = next(process for process in embedded.processes() if "milvus_lite" in process.cmdline())
    if fault == "frozen":
        with frozen(milvus):
            assert_degraded()
    else:
        milvus.kill()
        assert_degraded()
    eventually(lambda: fresh()["degraded"] == [], 90)


def test_without_the_search_deployment_complements_are_what_is_bought_together(embedded, built):
    path = f"/v1/articles/{built.bottoms[0]}/complements"
    search = next(process for process in embedded.processes() if process.cmdline()[0].endswith(":search"))
    with frozen(search):
        assert embedded.get("/readyz")["degraded"] == ["search"]
        reply = embedded.get(path, seed=77)
        assert (len(reply["items"]), reply["degraded"]) == (12, ["search"])
        assert {source for item in reply["items"] for source in item["sources"]}.isdisjoint({"craft", "match"})
    eventually(lambda: embedded.get(path, seed=77)["degraded"] == [], 60)


def test_building_beside_a_server_repeats_the_model_and_fails_no_request(built):
    server, replies, stop = Server(built.copy()), [], threading.Event()
    home, top, customer = Home(server.home), built.tops[0], built.buyers[0]

    def keep_asking():
        while not stop.wait(0.1):
            replies.append(server.http.get(f"/v1/customers/{customer}/recommendations"))

    try:
        server.ask("PATCH", f"/v1/articles/{top}", json={"available": False})
        (asking := threading.Thread(target=keep_asking)).start()
        run("build", built.shop, "--home", home.root)
        old, new = home.release_names()
        assert server.get(f"/v1/articles/{built.bottoms[0]}/complements")["release"] == new
        assert top not in server.ids("/v1/customers/a/recommendations", k=500)
        run("rollback", "--home", home.root)
        assert server.get("/readyz")["release"] == old
        stop.set()
        asking.join()
        assert {(reply.status_code, reply.json()["release"]) for reply in replies} == {(200, old), (200, new)}
        assert len({str(reply.json()["items"]) for reply in replies}) == 1
        first, second = (Release.load(home, name).model for name in (old, new))
        np.testing.assert_equal(
            (first.networks, first.ranker, first.blend), (second.networks, second.ranker, second.blend)
        )

        server.record("survivor", built.tops[1])
        started = server.processes()
        folders = {Path(p.cmdline()[-1]) for p in started if "outfitter.runtime.reaper" in p.cmdline()}
        assert [folder.is_dir() for folder in folders] == [True, True]
        server.kill()
        eventually(lambda: none_left(started), 30)
        assert not any(folder.exists() for folder in folders)
        server.start()
        assert server.history("survivor") == [(built.tops[1], 1)]
        assert top not in server.ids("/v1/customers/a/recommendations", k=500)
        started = server.processes()
    finally:
        stop.set()
        server.stop()
    assert len(started) > 8
    eventually(lambda: none_left(started), 10)
    assert "Traceback" not in server.log.read_text()
