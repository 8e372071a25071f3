"""Which release is live: promoting, rolling back and pruning.

Feast takes seconds to import and a rollback is urgent, so it is imported only where it is needed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from outfitter.errors import OutfitterError
from outfitter.files import storing, write_text
from outfitter.home import Home
from outfitter.releases.release import Manifest, Release

KEPT_RELEASES = 5


def promote(home: Home, name: str | None = None) -> str:
    """Put a release live; by default the newest. Servers follow on their next request."""
    if not (name := name or max(home.release_names(), default=None)):
        raise OutfitterError(f"{home.root} has no release yet. Run `outfitter build SHOP`.")
    Release.load(home, name)
    _check_features(home, name)
    with taking_up(home, held_back) if (held_back := home.held_back / name).exists() else nullcontext():
        put_live(home, name)
    return name


def put_live(home: Home, name: str) -> None:
    with home.exclusively("promote", wait=True), storing("The promotion"):
        home.release_folder(name)
        write_text(home.live_pointer, "\n".join([*(old for old in home.promotions() if old != name), name]))


@contextmanager
def taking_up(home: Home, shop_folder: Path, scratch: Path | None = None) -> Iterator[None]:
    """Serve a build's catalogue and histories if the block succeeds. If not, `scratch` makes room to undo it."""
    from outfitter.stores.feast import online
    from outfitter.stores.journal.live_changes import retire_edits

    if home.shop.exists():
        retire_edits(home)
    try:
        with online.adopting(home, shop_folder):
            yield
    except Exception:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        # Failing that, the store stays marked, and a server puts it right.
        with suppress(OutfitterError, OSError):
            online.load(home)
        raise


def rollback(home: Home) -> str:
    """Go back to the release that was live before this one."""
    with home.exclusively("promote", wait=True):
        earlier = [name for name in home.promotions()[:-1] if name in home.release_names()]
        if not earlier:
            raise OutfitterError("No earlier release has been live, so there is nothing to roll back to")
        _check_features(home, earlier[-1])
        write_text(home.live_pointer, "\n".join(earlier))
    return earlier[-1]


def set_servable(home: Home, name: str, servable: bool) -> None:
    with home.exclusively("promote", wait=True):
        home.release_folder(name)
        if servable:
            _check_features(home, name)
        names = set(home.servable()) - {name} | ({name} if servable else set())
        write_text(home.servable_list, "\n".join(sorted(names)))


def prune(home: Home) -> None:
    """Keep the newest releases, the live one, the one before it and any that are servable."""
    with home.exclusively("promote", wait=True):
        kept = {*home.release_names()[-KEPT_RELEASES:], *home.promotions()[-2:], *home.servable()}
        for name in set(home.release_names()) - kept:
            shutil.rmtree((home.releases / name).rename(home.scratch / f"pruned-{name}"))


def _check_features(home: Home, name: str) -> None:
    if pinned := Manifest.read(home.release_folder(name)).summary.own_features:
        from outfitter.stores.feast.own_features import check_present, views_of
        from outfitter.stores.feast.store import OnlineStore

        check_present(pinned, views_of(OnlineStore(home).feast), name)
