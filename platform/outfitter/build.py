"""The build, top to bottom: a shop folder in, a release out."""

import shutil
from datetime import UTC, date, datetime
from pathlib import Path

from outfitter import feature_repo, notes, online, promotion, store
from outfitter.arrays_of import histories_of
from outfitter.embeddings import embed
from outfitter.errors import OutfitterError
from outfitter.evidence import Evidence
from outfitter.finder import fill_index
from outfitter.fitting import fit
from outfitter.home import Home
from outfitter.index import Index, milvus_uri
from outfitter.live_changes import with_events, without_erased
from outfitter.own_features import OwnFeatures
from outfitter.progress import step
from outfitter.release import Manifest, Release, next_name
from outfitter.shop import Shop, day_number, day_of, read_shop
from outfitter.snapshots import SnapshotWriter
from outfitter.stock import Range, Stocks
from outfitter.workers import RayWorkers, Workers
from outfitter_models.personal_training import default_horizon

# An export with less than this share of the last one's rows was probably cut short.
SHRINKS_TO = 0.7


def build(
    folder: Path,
    home: Home,
    until: date | None = None,
    horizon: int | None = None,
    workers: int | Workers | None = None,
    promote: bool = True,
    force: bool = False,
) -> Manifest:
    """Until the last steps, everything is written to the home's scratch folder, so a failure changes nothing."""
    store.check_redis()
    with step("Reading the shop"):
        files = read_shop(folder)
        cutoff = day_number(until) if until else None
        files = files if cutoff is None else _until(files, cutoff)
    home.create()
    with (
        home.exclusively("build"),
        RayWorkers(home.scratch / "train", workers if isinstance(workers, int) else None) as ray,
    ):
        shutil.rmtree(home.scratch, ignore_errors=True)
        team = ray if workers is None or isinstance(workers, int) else workers
        files = without_erased(files, home)
        _check_follows(files, home, force)
        feature_repo.create_repo(home)
        feature_repo.apply_repo(home)
        own = OwnFeatures(store.OnlineStore(home).feast)
        shop = with_events(files, home, cutoff)

        with step("Encoding pictures and descriptions"):
            embeddings = embed(shop, team)
        evidence = Evidence.of(shop, embeddings, own)
        past = evidence.everyone.histories if shop is files else histories_of(files.sales, files.customers.height)
        traits = [trait.name for trait in evidence.vocabulary.traits]
        snapshots = SnapshotWriter(home.scratch / "shop" / "snapshots", files, past, traits)
        model = fit(evidence, horizon or default_horizon(len(shop.days)), team, snapshots.write)
        ray.close()

        with step("Writing the release"):
            moment = evidence.moment(shop.now, model.stylist)
            snapshots.write_present(moment.market)
            files.save(home.scratch / "shop" / "tables")
            manifest = Manifest(
                name=next_name(home),
                built=datetime.now(UTC),
                now=day_of(shop.now),
                counts=notes.counts(files),
                notes=notes.about_build(evidence, model.summary),
                summary=model.summary,
                settings=shop.settings,
                vocabulary=model.vocabulary,
            )
            release = Release(manifest, model, moment, shop.articles)
        if uri := milvus_uri():
            with step("Filling the Milvus collection"):
                fill_index(Index(home, uri), Range(release, release.articles, []))
        with step("Loading the online store"):
            online.load(home, home.scratch / "shop")
        release.save(home)
        if promote:
            promotion.promote(home, release.name)
        promotion.prune(home)
    return manifest


def refill(home: Home) -> int:
    """Write everything that is derived from the home to its stores again. Returns the number of customers."""
    store.check_redis()
    if uri := milvus_uri():
        for name in {home.live(), *home.servable()}:
            fill_index(Index(home, uri), Stocks(home).get(name).range)
    return online.load(home, force=True)


def _until(shop: Shop, day: int) -> Shop:
    if shop.days and day <= shop.days.start:
        raise OutfitterError(f"There are no sales before {day_of(day)}: the first is on {day_of(shop.days.start)}")
    return shop.before(day)


def _check_follows(shop: Shop, home: Home, force: bool) -> None:
    """Customers' online rows serve every release, so they must never go back in time or lose most of their past."""
    if not (names := home.release_names()) or force:
        return
    last, counts = Manifest.read(home.releases / names[-1]), notes.counts(shop)
    if last.counts["days"] and shop.days and day_of(shop.now) < last.now:
        raise OutfitterError(
            f"These sales end on {day_of(shop.now - 1)}, but the home already holds sales up to "
            f"{day_of(day_number(last.now) - 1)}. Use another --home for an earlier date, or --force if they are right."
        )
    for what in ("articles", "purchases"):
        if counts[what] < SHRINKS_TO * last.counts[what]:
            raise OutfitterError(
                f"The shop has {counts[what]:,} {what}, down from {last.counts[what]:,} in the last build. "
                "If the export is not truncated, build again with --force."
            )
