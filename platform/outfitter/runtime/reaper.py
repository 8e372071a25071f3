"""Ending every process that a block started, even when this process is killed outright.

`ray.shutdown` leaves workers, and their children such as HAProxy, to exit later or never. So each new process gets a
mark in its environment, and a watcher kills those that bear it once its pipe from this process closes.
"""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MARK = "OUTFITTER_STARTED_BY"
LOOK_EVERY_S = 2


@contextmanager
def ending_new_processes() -> Iterator[Path]:
    """Yields a temporary folder for the processes, which goes when they do. Its path is the mark."""
    mark = tempfile.mkdtemp(prefix="outfitter-")
    command = [sys.executable, "-m", __name__, mark]
    # An outer block's watcher must not kill this one before it has swept.
    unmarked = os.environ | {MARK: ""}
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, env=unmarked)
    with watcher, environment({MARK: mark}):
        yield Path(mark)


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


def _marked(mark: str, among: Iterable[psutil.Process]) -> set[psutil.Process]:
    """With their descendants, because Ray's own processes write their titles over their environment."""
    found = set()
    for process in among:
        with suppress(psutil.Error):
            if process.environ().get(MARK) == mark:
                found |= {process, *process.children(recursive=True)}
    return found


def _watch(mark: str) -> None:
    starter, started = psutil.Process(os.getppid()), set[psutil.Process]()
    # Noted while they still have their parents, whose death would hide them.
    while not select.select([sys.stdin], [], [], LOOK_EVERY_S)[0]:
        with suppress(psutil.Error):
            started |= _marked(mark, starter.children())
    # Twice, for any that were being started during the first sweep.
    for _ in range(2):
        for process in started | _marked(mark, psutil.process_iter()):
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(mark, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
