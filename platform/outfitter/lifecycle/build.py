"""The build, top to bottom: a shop folder in, a release out."""

import shutil
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import fill_index
from outfitter.encoding.embeddings import Embeddings
from outfitter.errors import OutfitterError
from outfitter.files import storing
from outfitter.home import Home
from outfitter.labelling.build import embed_and_label
from outfitter.lifecycle import notes, renewal
from outfitter.lifecycle.comparison import against_live
from outfitter.lifecycle.gates import check_follows
from outfitter.lifecycle.publishing import publish
from outfitter.progress import step
from outfitter.releases.conversion import histories_by_variant
from outfitter.releases.release import Manifest, Release, next_name
from outfitter.releases.shortlists import Prepared
from outfitter.releases.signature import Signature
from outfitter.runtime.workers import RayWorkers, Workers
from outfitter.shop import Shop, day_number, day_of, read_shop
from outfitter.shop.clean import CUSTOMER_COLUMNS
from outfitter.stores.eraser import finish_erasures
from outfitter.stores.feast import feature_repo, online, store
from outfitter.stores.feast.applying import last_applied
from outfitter.stores.feast.own_features import OwnFeatures
from outfitter.stores.feast.snapshots import SnapshotWriter
from outfitter.stores.index import Index, milvus_uri
from outfitter.stores.journal.live_changes import corrections_of, with_events, without_erased
from outfitter.stores.journal.upgrade import upgrade_home
from outfitter.stores.shop_catalogue import save_decisions, save_features, save_vectors
from outfitter.stores.shop_variants import with_keys
from outfitter.training.data import TrainingData
from outfitter.training.fitting import fit
from outfitter_models.personal.training import default_horizon


def build(
    folder: Path,
    home: Home,
    until: date | None = None,
    horizon: int | None = None,
    workers: int | Workers | None = None,
    promote: bool = True,
    force: bool = False,
    refit: bool = False,
) -> Manifest:
    """Until the last steps, everything is written to the home's scratch folder, so a failure changes nothing."""
    store.check_redis()
    with step("Reading the shop"):
        files = read_shop(folder)
        cutoff = day_number(until) if until else None
        files = files if cutoff is None else _until(files, cutoff)
    home.create()
    with home.exclusively("build"), storing("The build"), ExitStack() as stack:
        upgrade_home(home)
        shutil.rmtree(home.scratch, ignore_errors=True)
        stack.callback(shutil.rmtree, home.scratch, ignore_errors=True)
        files = without_erased(files, home)
        if not force and home.shop.exists():
            check_follows(files, home)
        feature_repo.create_repo(home)
        feature_repo.apply_repo(home)
        shop, settled = with_events(files, home, cutoff)
        with RayWorkers(home.scratch / "train", workers if isinstance(workers, int) else None) as ray:
            runner = ray if workers is None or isinstance(workers, int) else workers
            release = _make_release(home, files, shop, horizon, runner, refit)
        del files, shop  # Loading the stores needs none of it, and it may be gigabytes.
        publish(home, release, promote, settled)
    return release.manifest


def _make_release(home: Home, files: Shop, shop: Shop, horizon: int | None, runner: Workers, refit: bool) -> Release:
    """`shop` is `files` with the journal's events. The tables and snapshots go to the scratch folder."""
    own, horizon = OwnFeatures(store.OnlineStore(home).feast), horizon or default_horizon(len(shop.days))
    with step("Encoding pictures and descriptions"):
        shop, embeddings, decisions = embed_and_label(unlabelled := shop, runner, corrections_of(shop, home))
    files = shop if files is unlabelled else replace(files, articles=shop.articles)

    training = renewal.training_on(shop, own, horizon)
    kept = None if refit else renewal.still_good(home, training)
    data = TrainingData.of(shop, embeddings, own, kept.model if kept else None)
    past = data.everyone.histories if shop is files and shop.variants.is_empty() else histories_by_variant(files)
    traits = [trait.name for trait in data.vocabulary.traits]
    snapshots = SnapshotWriter(home.scratch / "shop" / "snapshots", files, past, traits)
    if kept and kept.manifest.training:
        model, holdout_model, training = kept.model, kept.model, kept.manifest.training
        snapshots.keep_past(home.shop / "snapshots", training.now)
    else:
        model, holdout_model = fit(data, horizon, runner, snapshots.write)

    with step("Comparing with the live release") if home.promotions() else nullcontext():
        comparison = against_live(home, data, holdout_model)
    with step("Writing the release"):
        state = data.state(shop.now, model)
        sales = own.sales_at(snapshots.write_present(state.market), shop.articles["article_id"], shop.now)
        state.market.features[:, : sales.shape[1]] = sales
        _save_tables(home, files, traits, embeddings)
        save_decisions(home.scratch / "shop" / "tables", decisions)
        if names := last_applied(home).attributes:
            save_features(home.scratch / "shop" / "tables", own.article_attributes(files.articles, names, shop.now))
        manifest = Manifest(
            name=next_name(home),
            built=datetime.now(UTC),
            now=day_of(shop.now),
            counts=notes.counts(files),
            notes=notes.about_build(data, model.summary, training, comparison),
            summary=model.summary,
            settings=shop.settings,
            vocabulary=model.vocabulary,
            signature=Signature.of(model),
            training=training,
            against_live=comparison,
        )
        return Release(manifest, model, state, shop.articles, Prepared.by(model.complements(state)))


def refill(home: Home) -> int:
    """Write everything that is derived from the home to its stores again. Returns the number of customers."""
    store.check_redis()
    if uri := milvus_uri():
        for name in {home.live(), *home.servable()}:
            fill_index(Index(home, uri), CatalogueCache(home).get(name).view)
    written = online.load(home, force=True)
    finish_erasures(home)
    return written


def _until(shop: Shop, day: int) -> Shop:
    if shop.days and day <= shop.days.start:
        raise OutfitterError(f"There are no sales before {day_of(day)}: the first is on {day_of(shop.days.start)}")
    return shop.before(day)


def _save_tables(home: Home, files: Shop, traits: list[str], embeddings: Embeddings) -> None:
    """Of a customer, only what a model reads is kept: no addresses or names."""
    tables, read = home.scratch / "shop" / "tables", pl.selectors.by_name(*CUSTOMER_COLUMNS, *traits, require_all=False)
    replace(files, customers=files.customers.select(read), variants=with_keys(files.variants)).save(tables)
    known_to_all = set(article_ids := files.articles["article_id"])
    for name in home.release_names():
        known_to_all &= set(pl.read_parquet(home.releases / name / "articles.parquet", columns=[0], glob=False)[:, 0])
    save_vectors(tables, article_ids, embeddings.pictures, embeddings.texts, skip=known_to_all)
