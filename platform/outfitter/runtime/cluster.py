"""Joining the Ray cluster at RAY_ADDRESS, or starting a private one that stays on this machine."""

import logging
import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from outfitter.errors import OutfitterError, UnavailableError
from outfitter.runtime.reaper import ending_new_processes, environment

# Ray reads these once, when it is imported.
PRIVATE_CLUSTER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With statistics off, Ray still reports that they are off, unless this is no URL.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    # Despite its name, this keeps the cluster on 127.0.0.1 on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # A few of Ray's ports listen on every interface regardless.
    "RAY_AUTH_MODE": "token",
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # A checkpoint waits for the next poll, and workers on a small machine are slow to import PyTorch.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.3",
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "300",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
OBJECT_STORE_BYTES = 2 * 2**30


def is_external() -> bool:
    return bool(os.environ.get("RAY_ADDRESS"))


@contextmanager
def cluster(**resources: int) -> Iterator[None]:
    """Connect for the length of the block. A private cluster ends with it, and leaves no process behind."""
    with ExitStack() as stack:
        with keeping_signal_handlers():
            if is_external():
                _join()
            else:
                _start_private(stack, resources)
        import ray

        stack.callback(ray.shutdown)
        yield


@contextmanager
def keeping_signal_handlers() -> Iterator[None]:
    """Ray installs handlers of its own, which exit without unwinding or fail once their job has gone."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                signal.signal(number, handler)


def _join() -> None:
    import ray

    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionError as error:
        raise UnavailableError(f"No Ray cluster answers at RAY_ADDRESS={os.environ['RAY_ADDRESS']}") from error


def _start_private(stack: ExitStack, resources: Mapping[str, int]) -> None:
    if "ray" in sys.modules and any(os.environ.get(name) != value for name, value in PRIVATE_CLUSTER.items()):
        raise OutfitterError(
            "Ray was imported before Outfitter could keep it local. Import it later, or set RAY_ADDRESS."
        )
    os.environ.update(PRIVATE_CLUSTER)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    # Ray asks cloud metadata addresses where it runs unless this file is in HOME, so its processes get a HOME of
    # their own, and are told where the real caches are.
    stand_in_home = stack.enter_context(ending_new_processes())
    (stand_in_home / "ray_bootstrap_config.yaml").write_text("{}")
    inherited = {"XDG_CACHE_HOME": str(Path.home() / ".cache"), "PYTHONUSERBASE": str(Path.home() / ".local")}
    with environment(inherited | dict(os.environ) | {"HOME": str(stand_in_home)}):
        ray.init(
            address="local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            object_store_memory=min(OBJECT_STORE_BYTES, psutil.virtual_memory().available // 4),
            **resources,  # type: ignore[arg-type]
        )
