"""`outfitter serve`: start what is needed, serve until stopped, and leave nothing behind."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.progress import step
from outfitter.runtime.cluster import cluster, is_external
from outfitter.runtime.milvus_lite import milvus_lite
from outfitter.runtime.ports import free_port
from outfitter.runtime.reaper import ending_new_processes
from outfitter.stores.feast import online, store
from outfitter.stores.index import Index, milvus_uri
from outfitter.stores.journal.upgrade import upgrade_home
from outfitter_serve.upkeep import UPKEEP_EVERY_S
from outfitter_serve.web.access import Keys
from outfitter_serve.web.browsers import Browsers

ON_EVERY_NODE = [
    f"OUTFITTER_{name}"
    for name in (
        *("REDIS_URL", "MILVUS_TOKEN", "READ_KEYS", "WRITE_KEYS", "ADMIN_KEYS"),
        *("PUBLIC_KEYS", "ORIGINS", "TOKEN_SECRET", "URL"),
    )
]
# infra/ gives other clusters the same.
REPLICA_SETTINGS = {
    # At Ray's 15, any other busy process starves the replicas and HAProxy.
    "RAY_worker_niceness": "0",
    # Bodies and replies pass between replicas whole, and Ray's limit is 4 MiB.
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**30),
    # Feast takes over a second to add type checks to its classes. Replicas read definitions that `apply` has checked.
    "TYPEGUARD_DISABLE": "1",
}


def serve_home(home: Home, host: str, port: int, replicas: int, ready: Callable[[str], None]) -> None:
    """Calls `ready` with the server's address, and returns only by an exception such as KeyboardInterrupt."""
    check_address(host, port)
    home.live()
    upgrade_home(home)
    store.check_redis()
    if uri := milvus_uri():
        Index(home, uri).drop_all_but(home.release_names())
    elif is_external():
        raise OutfitterError("With RAY_ADDRESS, set OUTFITTER_MILVUS_URI too: Milvus Lite serves only this machine")
    with ExitStack() as stack:
        stack.enter_context(home.exclusively("serve"))
        folder = stack.enter_context(ending_new_processes())
        with step("Starting the server"):
            online.load(home)
            uri = uri or stack.enter_context(milvus_lite(home))
            if not is_external():
                os.environ.update(REPLICA_SETTINGS | fast_ingress(folder) | dict(os.environ))
            # Ray starts a worker for each CPU that it is told of, so this has one ready for each deployment.
            stack.enter_context(cluster(num_cpus=4 + replicas))
            import ray
            from ray import serve

            from outfitter_serve.deployments import application

            logging.getLogger("ray.serve").setLevel(logging.ERROR)
            logs = {"enable_access_log": False}
            serve.start(
                http_options={"host": "127.0.0.1" if host == "localhost" else host, "port": port}, logging_config=logs
            )
            needs = [name for name in ON_EVERY_NODE if os.environ.get(name)]
            arguments = {"home": str(home.root), "milvus_uri": uri, "replicas": replicas, "needs": needs}
            if is_external():
                # Serve may have been running already, on another address.
                Keys.from_environment().check_for(serve.context._connect().http_config.host or "0.0.0.0")
                stack.callback(serve.delete, home.name)
                arguments["writer_resource"] = f"node:{ray.util.get_node_ip_address()}"
            logging.getLogger("ray.serve").setLevel(logging.ERROR)  # Starting Serve resets it.
            serve.run(application(arguments), name=home.name)
        stack.callback(time.sleep, 1.2 * UPKEEP_EVERY_S)  # For the replicas to write out their logs.
        ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        threading.Event().wait()


def check_address(host: str, port: int) -> None:
    (keys := Keys.from_environment()).check_for(host)
    Browsers(keys)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OutfitterError(f"Cannot serve on {host}:{port}: {cause}. Choose another --port or --host.") from error


def fast_ingress(folder: Path | str) -> dict[str, str]:
    """HAProxy straight to the replicas, with files and ports of its own, so that servers can share a machine."""
    files = {
        "CONFIG_FILE_LOC": "haproxy.cfg",
        "SOCKET_PATH": "admin.sock",
        "EXPORTER_SOCKET_PATH": "exporter.sock",
        "METRICS_SOCKET_PATH": "metrics.sock",
        "SERVER_STATE_BASE": ".",
        "SERVER_STATE_FILE": "server-state",
        # Its log has customers' ids in the URLs. Nothing listens here.
        "LOG_TARGET": "discarded.sock",
    }
    return {f"RAY_SERVE_HAPROXY_{name}": f"{folder}/{file}" for name, file in files.items()} | {
        "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
        "RAY_SERVE_ENABLE_HA_PROXY": "1",
        "RAY_SERVE_HAPROXY_TUNE_BUFSIZE": "65536",
        "RAY_SERVE_HAPROXY_METRICS_ENABLED": "0",
        "RAY_SERVE_HAPROXY_METRICS_PORT": str(free_port()),
        "RAY_SERVE_HAPROXY_NBTHREAD": str(min(max((os.cpu_count() or 1) // 4, 1), 4)),
        "RAY_SERVE_HAPROXY_STARTUP_TIMEOUT_S": "120",
    }
