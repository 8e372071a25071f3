"""Ending every process that a block started, even when this process is killed outright.

`ray.shutdown` leaves workers, and their children such as HAProxy, to exit later or never. So each new process gets a
mark in its environment, and a watcher kills those that bear it once its pipe from this process closes.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

MARK = "OUTFITTER_STARTED_BY"


@contextmanager
def ending_new_processes() -> Iterator[None]:
    mark = secrets.token_hex(8)
    command = [sys.executable, "-m", __name__, mark]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True), environment({MARK: mark}):
        yield


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


if __name__ == "__main__":
    sys.stdin.read()
    # Twice, for any that were being started during the first sweep.
    for _ in range(2):
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == sys.argv[1]:
                    process.kill()
