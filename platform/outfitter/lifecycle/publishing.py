"""A build's last steps: from its scratch folder into the home, wholly or not at all."""

import shutil
from contextlib import ExitStack, closing

import polars as pl

from outfitter.catalogue.index_upkeep import fill_index
from outfitter.catalogue.release_view import ReleaseView
from outfitter.errors import OutfitterError
from outfitter.files import flush
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.placements.editor import broken_rules
from outfitter.progress import log, step
from outfitter.releases.release import Release
from outfitter.stores.eraser import finish_erasures
from outfitter.stores.index import Index, milvus_uri
from outfitter.stores.journal.live_changes import remove_erased_from
from outfitter.stores.journal.opening import open_events


def publish(home: Home, release: Release, promote: bool, settled_events: pl.DataFrame) -> None:
    """Every release reads the same catalogue and online rows, so a worse build's wait until someone promotes it."""
    release.save(home.scratch / release.name)
    if uri := milvus_uri():
        with step("Filling the Milvus collection"):
            fill_index(Index(home, uri), ReleaseView(release))
    shop_folder, comparison = home.scratch / "shop", release.manifest.against_live
    if comparison and comparison.verdict == "worse":
        remove_erased_from(shop_folder, home)
        shutil.rmtree(home.held_back, ignore_errors=True)
        home.held_back.mkdir()
        shop_folder.rename(home.held_back / release.name)
        _install(home, release.name, promote=False)
        settled_events = settled_events.clear()
    else:
        with step("Loading the online store"), promotion.taking_up(home, shop_folder, home.scratch):
            _install(home, release.name, promote)
    try:
        promotion.prune(home)
        with closing(open_events(home)) as events:
            events.drop(settled_events)
        finish_erasures(home)
        for rule in broken_rules(home) if home.promotions() else ():
            log.warning("This rule is passed over, in placement %s", rule)
    except (OutfitterError, OSError) as error:
        log.warning("The release is in place, but tidying up is left for the next build: %s", error)


def _install(home: Home, name: str, promote: bool) -> None:
    home.releases.mkdir(exist_ok=True)
    with ExitStack() as undo:
        undo.callback((home.scratch / name).rename(home.releases / name).rename, home.scratch / name)
        flush(home.releases)
        if promote:
            promotion.put_live(home, name)
        undo.pop_all()
