"""Keeping a process's live catalogues up to date with the home."""

import os
import threading
from typing import NamedTuple

from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.releases.release import Release
from outfitter.stores import shop_folders
from outfitter.stores.journal.interface import Position
from outfitter.stores.journal.opening import open_edits
from outfitter.stores.shop_catalogue import CORRECTIONS, ShopCatalogue

RELEASES_IN_MEMORY = 3
# About 70 single edits, which take a millisecond. An added article's vectors are more.
QUICK_BACKLOG_BYTES = 4000


class Loaded(NamedTuple):
    live: LiveCatalogue
    shop_folder: str
    position: Position


class CatalogueCache:
    """Each call looks at the home for a promotion, a build or edits, and applies only what is new."""

    def __init__(self, home: Home) -> None:
        self.home, self.edits, self.lock = home, open_edits(home), threading.Lock()
        self.loaded: dict[str, Loaded] = {}
        self.pointer: tuple[object, str] = (None, "")

    def live_name(self) -> str:
        try:
            status = self.home.live_pointer.stat()
        except FileNotFoundError:
            return self.home.live()
        if (version := (status.st_ino, status.st_mtime_ns)) != self.pointer[0]:
            self.pointer = version, self.home.live()
        return self.pointer[1]

    def get(self, name: str | None = None) -> LiveCatalogue:
        """Under the live release, or one that is named. Whether that may be served is for the caller to say."""
        name = name or self.live_name()
        if (found := self._current(name)) and not self.edits.backlog(found.position):
            return found.live
        with self.lock:
            found = self._current(name) or self._load(name)
            edits, position = self.edits.since(found.position)
            live = found.live.with_edits(edits) if edits else found.live
            self.loaded[name] = Loaded(live, found.shop_folder, position)
            for old in [old for old in self.loaded if old not in (name, self.pointer[1])][: 2 - RELEASES_IN_MEMORY]:
                del self.loaded[old]
            return live

    def is_behind(self, name: str | None = None) -> bool:
        """Whether `get` would take too long for an event loop."""
        found = self._current(name or self.live_name())
        if found is None:
            return True
        backlog = self.edits.backlog(found.position)
        if not 0 < backlog <= QUICK_BACKLOG_BYTES:
            return backlog > 0
        # A correction is a few bytes, but the models' view of the catalogue is made anew for it.
        return self.lock.locked() or any(edit.field in CORRECTIONS for edit in self.edits.since(found.position)[0])

    def servable(self, name: str | None) -> LiveCatalogue:
        if name and name != self.live_name() and name not in self.home.servable():
            self.home.release_folder(name)
            raise OutfitterError(
                f"Release {name} is not servable. An operator can run `outfitter promote {name} --servable`."
            )
        return self.get(name)

    def _current(self, name: str) -> Loaded | None:
        found = self.loaded.get(name)
        return found if found and found.shop_folder == os.readlink(self.home.shop) else None  # noqa: PTH115 (faster)

    def _load(self, name: str) -> Loaded:
        release = self.loaded[name].live.release if name in self.loaded else Release.load(self.home, name)
        with shop_folders.reading(self.home) as folder:
            shared = (found.live.shop for found in self.loaded.values() if found.shop_folder == folder.name)
            return Loaded(
                LiveCatalogue.of(release, next(shared, None) or ShopCatalogue.load(folder)), folder.name, Position()
            )
