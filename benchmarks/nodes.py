"""A Ray cluster whose nodes are network namespaces on one bridge, with no way out."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from outfitter_serve.launcher import fast_ingress

BIN, INFRA = Path(sys.executable).parent, Path(__file__).parents[1] / "infra"
STORES, HEAD = "10.0.0.1", "10.0.0.2"
ISOLATED = "OUTFITTER_DRILL_ISOLATED"


def isolate():
    """Run this script again in namespaces of its own. Whatever it starts there ends with it."""
    if ISOLATED not in os.environ:
        unshare = "unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc"
        os.execvpe("unshare", [*unshare.split(), sys.executable, *sys.argv], os.environ | {ISOLATED: "1"})


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True)


def eventually(check, seconds, every_s=0.25):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(every_s)
    return result


def lay_network(folder):
    """Returns the environment of a node: the image's Ray settings, with stores and secrets for this run."""
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    (folder / "local").mkdir()
    sh(f"""mount --bind {shlex.quote(str(folder))}/resolv.conf /etc/resolv.conf; ip link set lo up
        ip link add switch type bridge; ip address add {STORES}/24 dev switch; ip link set switch up""")
    image = re.findall(r'^ENV (RAY_\w+)="?([^"\n]+)', (INFRA / "Dockerfile").read_text(), re.MULTILINE)
    own = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "OUTFITTER_"))}
    return {
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        **own,
        **fast_ingress(folder / "local"),
        **dict(image),
        **{f"OUTFITTER_{role}_KEYS": secrets.token_hex(12) for role in ("READ", "ADMIN")},
        "HOME": str(folder),
        "HF_HUB_OFFLINE": "1",
        "GLOO_SOCKET_IFNAME": "eth0",
        "OMP_NUM_THREADS": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
        "RAY_ADDRESS": f"{HEAD}:6379",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "OUTFITTER_HOME": str(folder / "home"),
        "OUTFITTER_CACHE": str(folder / "cache"),
        "OUTFITTER_REDIS_URL": f"redis://{STORES}:6380",
        "OUTFITTER_MILVUS_URI": f"http://{STORES}:19530",
    }


class Node:
    """It shares `folder` with the others, except for `local` in it."""

    def __init__(self, number, folder, env):
        self.address, self.env, self.folder = f"10.0.0.{number}", env, folder
        (own := folder / f"node-{number}").mkdir()
        self.holder = subprocess.Popen(["unshare", "--net", "--mount", "sleep", "infinity"]).pid
        eventually(lambda: psutil.Process(self.holder).name() == "sleep", 10)
        sh(f"""ip link add port{number} type veth peer name eth0 netns {self.holder}
            ip link set port{number} master switch up""")
        self.run("mount", "--bind", own, folder / "local")
        link = f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up"
        self.run("sh", "-ec", f"{link}; ip route add default via {STORES}")

    def start_ray(self):
        head = ["--head", "--dashboard-host", HEAD, "--temp-dir", self.folder / "local", '--resources={"journal": 1}']
        role = [*head, "--num-cpus=0"] if self.address == HEAD else ["--address", f"{HEAD}:6379", "--num-cpus=5"]
        self.run(BIN / "ray", "start", *role, "--node-ip-address", self.address, "--object-store-memory", 2**28)

    def start(self, *command, **options):
        inside = ["nsenter", "--target", self.holder, "--net", "--mount", *command]
        return subprocess.Popen(list(map(str, inside)), env=self.env, text=True, **options)

    def run(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate(timeout=900)[0]
        assert not process.returncode, output
        return output

    def processes(self, title=""):
        network, found = Path(f"/proc/{self.holder}/ns/net").readlink(), []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == network and title in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def power_off(self):
        """The cable goes first, so that no connection is closed politely."""
        self.run("ip", "link", "set", "eth0", "down")
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
