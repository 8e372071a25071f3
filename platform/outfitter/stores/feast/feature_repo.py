"""A home's Feast repository: making it, applying it, and running Feast's command line on it."""

import sqlite3
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import closing
from importlib import resources
from pathlib import Path

import yaml
from feast import FeatureStore, RepoConfig
from feast.protos.feast.core.Registry_pb2 import Registry

from outfitter.errors import OutfitterError
from outfitter.files import replacing
from outfitter.home import Home
from outfitter.releases.release import Manifest
from outfitter.stores.feast.applying import apply, has_own_code, last_applied, state_of
from outfitter.stores.feast.own_features import OURS, check_present, views_of
from outfitter.stores.feast.store import WRITE_TIMEOUT_S, OnlineStore, configuration

PROVIDER = {"provider": "outfitter.stores.feast.provider.HomeProvider"}


def create_repo(home: Home) -> None:
    """Give the home a repository of its own that imports Outfitter's definitions. Existing files are the user's."""
    (home.feature_repo / "data").mkdir(parents=True, exist_ok=True)
    template = resources.files("outfitter_features") / "template"
    for name in ("feature_store.yaml", "features.py"):
        if not (home.feature_repo / name).exists():
            text = (template / name).read_text("utf-8").replace("project: outfitter\n", f"project: {home.name}\n")
            (home.feature_repo / name).write_text(text, encoding="utf-8")
    # Feast leaves its file in rollback mode, where a build's writes would block a server's reads.
    with closing(sqlite3.connect(home.feature_repo / "data" / "online.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")


def apply_repo(home: Home) -> None:
    """Register the definitions for a build, unless neither they nor the registry changed since the last time."""
    if (state := last_applied(home).state) and state == state_of(home, OnlineStore(home).feast):
        return
    if not has_own_code(home):
        apply(home)
        return
    command = [sys.executable, "-P", "-m", apply.__module__, str(home.root)]
    if (applied := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise OutfitterError((applied.stderr.strip() or f"Feast could not apply {home.feature_repo}").splitlines()[-1])


def feature_store(home: Home | Path | str = ".outfitter") -> FeatureStore:
    """Feast's handle on a home, with the online store that Outfitter is using: to push, read or materialize."""
    home = home if isinstance(home, Home) else Home(home)
    _ = home.name
    config = RepoConfig(**configuration(home, WRITE_TIMEOUT_S) | PROVIDER, repo_path=home.feature_repo)
    return FeatureStore(str(home.feature_repo), config)


def feast_cli(home: Home, arguments: Sequence[str]) -> int:
    """Run one of Feast's commands on the home, and return its exit status."""
    parser = ArgumentParser(prog="outfitter feast", add_help=False, allow_abbrev=False)
    parser.add_argument("--log-level")
    command, *options = parser.parse_known_args(arguments)[1] or ["--help"]
    if command == "apply" and "--help" not in options:
        if unknown := set(options) - {"--skip-source-validation", "--no-progress"}:
            raise OutfitterError(f"`outfitter feast apply` does not take {min(unknown)}")
        home.create()
        create_repo(home)
        print(*apply(home, "--skip-source-validation" not in options), f"Applied {home.feature_repo}", sep="\n")
        return 0
    if command in ("teardown", "delete"):
        _check_releases_survive(home, options if command == "delete" else None)
    _ = home.name
    _forget_other_homes(home)
    if command == "ui":
        # Feast would open it to the network with no password. A later --host still wins.
        arguments = [*arguments[: len(arguments) - len(options)], "--host", "127.0.0.1", *options]
    with tempfile.TemporaryDirectory() as folder:
        # The settings go through a private file: they may hold a password.
        settings = Path(folder, "feature_store.yaml")
        settings.write_text(yaml.safe_dump(configuration(home, WRITE_TIMEOUT_S) | PROVIDER), encoding="utf-8")
        line = [sys.executable, "-m", "feast.cli.cli", "--feature-store-yaml", str(settings), *arguments]
        return subprocess.run(line, cwd=home.feature_repo, check=False).returncode


def _check_releases_survive(home: Home, deleted: Sequence[str] | None) -> None:
    """`deleted` names Feast's objects; None is all of them."""
    for name in {*home.promotions()[-1:], *home.servable()}:
        if deleted is None or OURS & set(deleted):
            raise OutfitterError(f"Release {name} is served from this feature store")
        views = views_of(OnlineStore(home).feast)
        kept = {view: views[view] for view in views.keys() - deleted}
        check_present(Manifest.read(home.releases / name).summary.own_features, kept, name)


def _forget_other_homes(home: Home) -> None:
    """The registry notes SQLite's tables by absolute path, so Feast would open those of a copied home's original."""
    if not (path := home.feature_repo / "data" / "registry.db").exists():
        return
    registry = Registry.FromString(path.read_bytes())
    tables = registry.infra.infra_objects
    if foreign := [
        t for t in tables if t.sqlite_table.path and not Path(t.sqlite_table.path).is_relative_to(home.root)
    ]:
        for table in foreign:
            tables.remove(table)
        with replacing(path) as scratch:
            scratch.write_bytes(registry.SerializeToString())
