"""Break a three-node cluster under load, one part at a time: python benchmarks/drill.py

It runs in namespaces of its own, and needs redis-server, iproute2, and the encoders that `make demo` downloads.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import polars as pl
import redis
import yaml
from nodes import BIN, HEAD, INFRA, STORES, Node, eventually, isolate, lay_network, sh
from traffic import TIMEOUT_S, Traffic

from outfitter.encoding.cache import digest
from outfitter.home import Home
from outfitter.sample import write_sample
from outfitter.sample.drawing import draw
from outfitter.sample.world import LAST_DAY
from outfitter.stores.feast import online_state
from outfitter.stores.feast.store import OnlineStore

URL, REPLICA = f"http://{HEAD}:8000", "ServeReplica:outfitter:"
OUTAGE_S, QUIET_S = 10, TIMEOUT_S + 1
FITTING = ("Training CRAFT", "Gathering", "Training the rankers")
STAGES = ("Reading", "Encoding", *FITTING, "Comparing", "Writing", "Filling", "Loading")


class Store:
    """Starting one again stands in for its supervisor."""

    def __init__(self, folder, *command):
        self.folder, self.command = folder, list(map(str, command))
        self.start()

    def start(self, empty=True):
        if empty:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )

    def kill(self, empty=True):
        self.process.kill()
        time.sleep(OUTAGE_S)
        self.start(empty)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(OUTAGE_S)
        self.process.send_signal(signal.SIGCONT)


class Drill:
    def __init__(self, folder):
        self.folder, self.shop, self.home, env = folder, folder / "shop", Home(folder / "home"), lay_network(folder)
        # A disk of its own, to be filled.
        sh(f"mkdir {(root := shlex.quote(str(self.home.root)))}; mount -t tmpfs -o size=400m home {root}")
        self.redis = Store(folder / "redis", "redis-server", "--bind", STORES, "--port", 6380, "--protected-mode", "no")
        options = ["--host", STORES, "--port", 19530, "--data-dir", "data"]
        self.milvus = Store(folder / "milvus", sys.executable, "-m", "milvus_lite", "server", *options)
        os.environ["OUTFITTER_REDIS_URL"] = env["OUTFITTER_REDIS_URL"]
        self.head, *self.workers = self.nodes = [Node(number, folder, env) for number in (2, 3, 4)]
        for node in self.nodes:
            node.start_ray()
        write_sample(self.shop, articles=300, customers=1000, purchases=8000, days=44)
        (self.shop / "outfitter.toml").write_text("synthetic = true\n[craft]\nsteps = 150\n")
        self.head.run(BIN / "outfitter", "build", self.shop, "--until", LAST_DAY)
        self.serve_by_command()
        self.serve_by_config()
        customers = pl.read_csv(self.shop / "customers.csv")["customer_id"].to_list()
        bottoms = pl.read_csv(self.shop / "articles.csv", infer_schema=False).filter(slot="bottom")
        self.article = bottoms["article_id"][-1]
        self.traffic = Traffic(URL, env["OUTFITTER_ADMIN_KEYS"], customers, self.article)
        self.settle(time.monotonic())

    def serve_by_command(self):
        server = self.head.start(BIN / "outfitter", "serve", "--host", "0.0.0.0", stdout=subprocess.PIPE)
        assert "Serving" in server.stdout.readline()
        eventually(self.is_ready, 60)
        server.terminate()
        server.wait(120)

    def serve_by_config(self):
        config = yaml.safe_load((INFRA / "serve.yaml").read_text())
        config["applications"][0]["args"]["home"] = str(self.home.root)
        (path := self.folder / "serve.yaml").write_text(yaml.safe_dump(config))
        self.head.run(BIN / "serve", "deploy", path, "--address", f"http://{HEAD}:8265")
        eventually(self.is_ready, 300)

    def is_ready(self):
        with suppress(httpx.HTTPError):
            return httpx.get(f"{URL}/readyz", trust_env=False).raise_for_status().json()["status"] == "ready"

    def running(self):
        """Every deployment's replicas that Serve counts as healthy."""
        token = {"Authorization": f"Bearer {self.head.env['RAY_AUTH_TOKEN']}"}
        status = httpx.get(f"http://{HEAD}:8265/api/serve/applications/", headers=token, timeout=60, trust_env=False)
        return {
            name: [replica for replica in deployment["replicas"] if replica["state"] == "RUNNING"]
            for name, deployment in status.json()["applications"]["outfitter"]["deployments"].items()
        }

    def settle(self, since):
        def is_whole():
            addresses = {node.address for node in self.nodes}
            alive = {name: sum(r["node_ip"] in addresses for r in found) for name, found in self.running().items()}
            return alive["api"] >= 2 and all(alive.values()) and self.is_ready()

        eventually(lambda: time.monotonic() > max(since, self.traffic.last_trouble(0)) + QUIET_S and is_whole(), 400)

    def live_files(self):
        return {path: digest(path.read_bytes()) for path in (self.home.releases / self.home.live()).iterdir()}

    @contextmanager
    def fault(self, name):
        """Recovery runs from the end of the block to the last failed or degraded reply."""
        started, live = time.monotonic(), self.live_files()
        yield
        self.settle(ended := time.monotonic())
        assert self.live_files() == live
        outcomes, recovery = self.traffic.since(started), max(self.traffic.last_trouble(started) - ended, 0)
        failed, degraded = sum(found.failed for found in outcomes), sum(found.degraded for found in outcomes)
        print(f"| {name} | {len(outcomes)} | {failed} | {degraded} | {recovery:.0f} s |", flush=True)

    def kill_replica(self, deployment):
        next(found for node in self.nodes for found in node.processes(REPLICA + deployment)).kill()

    def kill_node(self):
        """The one that holds the only search replica, and with it whatever else runs there."""
        node = next(node for node in self.workers if node.processes(REPLICA + "search"))
        self.nodes.remove(node)
        node.power_off()

    def restore_redis(self):
        """From a snapshot that lacks acknowledged events and still holds an erased customer."""
        erased = self.traffic.acknowledged.pop(0)
        (client := redis.Redis(STORES, 6380)).save()
        self.traffic.http.delete(f"/v1/customers/{erased}").raise_for_status()
        time.sleep(OUTAGE_S)
        self.redis.kill(empty=False)
        eventually(self.is_ready, 60)
        assert not client.keys(f"*{erased}{self.home.name}")

    def starve_redis(self):
        client = redis.Redis(STORES, 6380)
        client.config_set("maxmemory-policy", "allkeys-lru")
        client.config_set("maxmemory", client.info("memory")["used_memory"] - 300_000)
        time.sleep(OUTAGE_S)
        assert client.info("stats")["evicted_keys"] and not self.is_ready()
        client.config_set("maxmemory", 0)

    def fill_disk(self):
        """A build and an edit are refused, say why, and change nothing."""
        path, ballast = f"/v1/articles/{self.article}", self.home.root / "ballast"
        before = self.traffic.http.get(f"{path}/similar?details=true").json()["items"]
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
        # Longer than what is left of the file's last block.
        edit = {"price": 1, "attributes": {f"note_{number}": "x" * 200 for number in range(40)}}
        refusal = self.traffic.http.patch(f"/v1/articles/{before[0]['article_id']}", json=edit)
        assert refusal.status_code == 503 and "No space left" in refusal.text, refusal.text
        build = self.head.start(BIN / "outfitter", "build", self.shop, stderr=subprocess.PIPE)
        said = build.communicate(timeout=300)[1]
        assert build.returncode and "No space left" in said and "Traceback" not in said, said
        ballast.unlink()
        assert self.traffic.http.get(f"{path}/similar?details=true").json()["items"] == before

    def train_workers(self):
        return {found for node in self.workers for found in node.processes("RayTrainWorker")}

    def collections(self):
        return set(self.milvus.folder.glob("data/collections/*"))

    def sign_of_work(self, stage):
        """When to kill: once the stage has started workers or written something, or at once if it shows neither."""
        workers, collections = self.train_workers(), self.collections()
        store = OnlineStore(self.home) if stage == "Loading" else None
        signs = dict.fromkeys(("Encoding", "Training CRAFT"), lambda: self.train_workers() - workers)
        signs["Writing"] = (self.home.scratch / "shop" / "tables").exists
        signs["Filling"] = lambda: self.collections() - collections
        signs["Loading"] = lambda: online_state.state(store) is online_state.State.UPDATING
        return signs.get(stage, lambda: True)

    def kill_build(self, stage):
        picture = self.shop / "images" / f"{self.article}.jpg"
        original = picture.read_bytes()
        if stage == "Encoding":
            draw("Coat", "pink", "dotted", 7).save(picture)
        is_at_work, options = self.sign_of_work(stage), ["--refit"] if stage in FITTING else []
        build = self.head.start(BIN / "outfitter", "build", self.shop, *options, stderr=subprocess.PIPE)
        assert any(line.startswith(stage) for line in build.stderr), f"the build never reached {stage}"
        eventually(is_at_work, 120, every_s=0.005)
        build.kill()
        assert build.wait() == -signal.SIGKILL
        assert "done in" not in build.stderr.read(), f"{stage} was over before the kill"
        picture.write_bytes(original)

    def run(self):
        print("| fault | requests | failed | degraded | recovery |\n|---|---|---|---|---|", flush=True)
        for deployment in ("api", "search", "writer"):
            with self.fault(f"kill a replica of `{deployment}`"):
                self.kill_replica(deployment)
        for name, store in (("Redis", self.redis), ("Milvus", self.milvus)):
            for fault in (store.kill, store.freeze):
                with self.fault(f"{fault.__name__} {name}"):
                    fault()
        for name, fault in (
            ("restart Redis from an old snapshot", self.restore_redis),
            ("make Redis evict", self.starve_redis),
            ("fill the home's disk", self.fill_disk),
        ):
            with self.fault(name):
                fault()
        with self.fault(f"kill a build at each of its {len(STAGES)} stages"):
            for stage in STAGES:
                self.kill_build(stage)
        with self.fault("kill a worker node"):
            self.kill_node()
        started, before = time.monotonic(), self.home.live()
        self.head.run(BIN / "outfitter", "build", self.shop)
        assert self.traffic.http.get("/readyz").json()["release"] == self.home.live() != before
        self.settle(time.monotonic())
        print(f"The next build went live with {sum(o.failed for o in self.traffic.since(started))} failed requests.")
        assert not (lost := self.traffic.lost_events()), lost
        print(f"All {len(self.traffic.acknowledged):,} acknowledged events were kept.")


if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory(prefix="drill-", ignore_cleanup_errors=True) as work:
        Drill(Path(work)).run()
