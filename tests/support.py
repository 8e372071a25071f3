"""Helpers for the tests."""

import csv
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import polars as pl
import psutil
import pytest

from outfitter.home import Home
from outfitter.runtime.ports import free_port
from outfitter_models.data.history import ENTRY, Customers, Histories

OUTFITTER = [sys.executable, "-m", "outfitter"]
# A build's workers give way to other processes, so the other tests would starve them.
NORMAL_PRIORITY = {"RAY_worker_niceness": "0"}


def lacking(need):
    """Skip the test, or in CI fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{need} is not available")


def program(name):
    return shutil.which(name) or lacking(name)


def without_network():
    """The start of a command line that runs the rest with only a loopback of its own."""
    script = f'{program("ip")} link set lo up && exec "$@"'
    command = [program("unshare"), "--map-root-user", "--net", "sh", "-c", script, "-"]
    return lacking("a network namespace") if subprocess.run([*command, "true"], check=False).returncode else command


def format_1_home(folder):
    """A synthetic home that format 1 wrote. Beside it, `replies.json` has what it answered then."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return Home(folder / "home")


def run(*arguments, env=None, fails=False):
    env = os.environ | NORMAL_PRIORITY | (env or {})
    done = subprocess.run([*OUTFITTER, *map(str, arguments)], env=env, capture_output=True, text=True, timeout=900)
    assert "Traceback" not in done.stderr, done.stderr
    assert bool(done.returncode) == fails, done.stderr
    return done


def write_shop(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, text in tables.items():
        (folder / ("outfitter.toml" if name == "toml" else f"{name}.csv")).write_bytes(text.encode())
    return folder


def drop_words(shop):
    """Without names and descriptions, a sample shop needs no text encoder."""
    articles = pl.read_csv(shop / "articles.csv", infer_schema=False)
    articles.drop("prod_name", "detail_desc").write_csv(shop / "articles.csv")


def shopper(fitted, *done, age=None):
    """`done` is (article, days ago, kind), oldest first."""
    entries = np.zeros(len(done), ENTRY)
    for entry, (article, days_ago, kind) in zip(entries, done, strict=True):
        entry["article"], entry["day"], entry["kind"], entry["quantity"] = (
            article,
            fitted.fold.days.start - days_ago,
            kind,
            1,
        )
    traits, segment = fitted.model.vocabulary.traits_of({"age": age})
    return Customers(
        Histories(np.array([0, len(done)]), entries), np.array([traits], np.float32), np.array([segment], np.int32)
    )


def predictions(path):
    with path.open(newline="") as file:
        return {name: listed.split() for name, listed in list(csv.reader(file))[1:]}


def eventually(check, seconds):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.1)
    return result


class Redis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://:pa%2Css%3D1@127.0.0.1:{self.port}/1"
        self.start()

    def start(self):
        import redis

        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", "pa,ss=1"]
        self.process = subprocess.Popen([program("redis-server"), *options], cwd=self.folder, stdout=subprocess.DEVNULL)
        self.client = redis.Redis.from_url(self.url)

        def answers():
            with suppress(redis.ConnectionError):
                return self.client.ping()

        eventually(answers, 20)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Client:
    """Calls the server on a port of this machine."""

    def __init__(self, port, key=None):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=self.headers, timeout=120, trust_env=False)

    def ask(self, method, path, **options):
        reply = self.http.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def get(self, path, **parameters):
        return self.ask("GET", path, params=parameters)

    def ids(self, path, **parameters):
        return [item["article_id"] for item in self.get(path, **parameters)["items"]]

    def history(self, customer):
        items = self.get(f"/v1/customers/{quote(customer, safe='')}/history")["items"]
        return [(item["article_id"], item["score"]) for item in items]

    def record(self, customer, article, event_id=None, **fields):
        event = {"event_id": event_id or os.urandom(8).hex(), "customer_id": customer, "article_id": article}
        return self.ask("POST", "/v1/events", json={"events": [event | fields]})


class Server(Client):
    """`outfitter serve`, as a user runs it."""

    def __init__(self, home, env=None, replicas=1, key=None):
        super().__init__(free_port(), key)
        self.home, self.env, self.replicas, self.log = home, env or {}, replicas, home.parent / f"{home.name}.log"
        self.start()

    def start(self):
        options = ["--home", self.home, "--port", str(self.port), "--replicas", str(self.replicas)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*OUTFITTER, "serve", *options], env=os.environ | self.env, stdout=log, stderr=log
            )
        try:
            eventually(lambda: "Serving on http" in self.log.read_text() or self.process.poll() is not None, 300)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.stop()
            raise

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        """`kill -9`. What the server started is then killed as abruptly."""
        self.process.kill()
        self.process.wait()


def first_fold(shop):
    """The shop is so small that the sequence model's early stages need a lower limit."""
    from outfitter.encoding.embeddings import embed
    from outfitter.evaluation.folds import folds_of
    from outfitter.evaluation.plan import Plan
    from outfitter.runtime.workers import InProcess

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("outfitter_models.sequence.training.MIN_TARGETS", 2000)
        return next(folds_of(shop, embed(shop, InProcess()), Plan(horizon=7)))
