"""Which release is live: promoting, rolling back and pruning.

Feast takes seconds to import and a rollback is urgent, so it is imported only where it is needed.
"""

import shutil

from outfitter.errors import OutfitterError
from outfitter.files import write_text
from outfitter.home import Home
from outfitter.live_changes import retire_edits
from outfitter.release import Manifest, Release

KEPT_RELEASES = 5


def promote(home: Home, name: str | None = None) -> str:
    """Put a release live; by default the newest. Servers follow on their next request."""
    with home.exclusively("promote", wait=True):
        if not (name := name or max(home.release_names(), default=None)):
            raise OutfitterError(f"{home.root} has no release yet. Run `outfitter build SHOP`.")
        release = Release.load(home, name)
        _check_features(home, name)
        if (home.held_back / name).exists():
            from outfitter import online

            online.load(home, home.held_back / name)
        write_text(home.live_pointer, "\n".join([*(old for old in home.promotions() if old != name), name]))
        if name == home.release_names()[-1]:
            retire_edits(home, release.articles)
    return name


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
        from outfitter.own_features import check_present, types_of
        from outfitter.store import OnlineStore

        check_present(pinned, types_of(list(OnlineStore(home).views.values())), name)
