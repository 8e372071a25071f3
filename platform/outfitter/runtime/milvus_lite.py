"""The Milvus that `serve` runs when it is given no other."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from outfitter.errors import UnavailableError
from outfitter.home import Home
from outfitter.runtime.ports import free_port, listens_within

START_TIMEOUT_S, RESTART_AFTER_S = 60, 2


@contextmanager
def milvus_lite(home: Home) -> Iterator[str]:
    """Run Milvus Lite on loopback for the length of the block, starting it again if it dies. Yields its address."""
    port, log, stopping = free_port(), home.root / "milvus.log", threading.Event()
    options = ["--host", "127.0.0.1", "--port", str(port), "--data-dir", str(home.root / "milvus")]

    def start() -> subprocess.Popen[bytes]:
        with log.open("w") as file:
            command = [sys.executable, "-m", "milvus_lite", "server", *options]
            return subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)

    process = start()

    def watch() -> None:
        nonlocal process
        while not stopping.wait(RESTART_AFTER_S):
            process = process if process.poll() is None else start()

    watcher = threading.Thread(target=watch)
    try:
        watcher.start()
        if not listens_within(START_TIMEOUT_S, port):
            raise UnavailableError(f"Milvus Lite did not start. See {log}")
        yield f"http://127.0.0.1:{port}"
    finally:
        stopping.set()
        watcher.join()
        # The index is derived data, and its files survive this.
        process.kill()
        process.wait()
