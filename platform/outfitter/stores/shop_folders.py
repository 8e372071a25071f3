"""The home's folder of tables and snapshots. A build replaces it, and the old one goes with its last reader."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from outfitter.files import flush, locked
from outfitter.home import Home

LOCK = "readers.lock"


@contextmanager
def reading(home: Home) -> Iterator[Path]:
    """Yields the current folder, which stays whole for the length of the block."""
    with ExitStack() as stack:
        while True:
            folder = home.shop.resolve(strict=True)
            stack.callback(_delete_if_unused, home, folder)
            with suppress(FileNotFoundError):
                stack.enter_context(locked(folder / LOCK, shared=True))
                if folder == home.shop.resolve():
                    break
        yield folder


@contextmanager
def adopting(home: Home, folder: Path) -> Iterator[Path]:
    """Make a finished folder the home's own, and yield its new path. If the block fails, all is put back."""
    kept = home.root / f"shop-{secrets.token_hex(4)}"
    with ExitStack() as readers, ExitStack() as undo:
        before = readers.enter_context(reading(home)) if home.shop.exists() else None
        readers.enter_context(locked(folder / LOCK, shared=True))
        for path in (*folder.rglob("*"), folder):
            flush(path)
        undo.callback(folder.rename(kept).rename, folder)
        _point(home, kept)
        undo.callback(_point, home, before)
        yield kept
        undo.pop_all()
    for old in home.root.glob("shop-*"):
        _delete_if_unused(home, old)
    shutil.rmtree(home.held_back, ignore_errors=True)


def _point(home: Home, folder: Path | None) -> None:
    if folder is None:
        home.shop.unlink()
    else:
        (link := home.root / f".{folder.name}").symlink_to(folder.name)
        link.replace(home.shop)


def _delete_if_unused(home: Home, folder: Path) -> None:
    if folder != home.shop.resolve():
        with suppress(OSError), locked(folder / LOCK, wait=False):
            # A build that failed may have pointed back at it.
            if folder != home.shop.resolve():
                shutil.rmtree(folder)
