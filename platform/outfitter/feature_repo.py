"""A home's Feast repository: making it, applying it, and running Feast's command line on it."""

import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from importlib import resources
from pathlib import Path

import yaml
from feast.protos.feast.core.Registry_pb2 import Registry

from outfitter.errors import OutfitterError
from outfitter.files import replacing
from outfitter.home import Home
from outfitter.own_features import check_present, declared_in_files
from outfitter.release import Manifest
from outfitter.store import WRITE_TIMEOUT_S, configuration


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


def feast_cli(home: Home, arguments: Sequence[str], quiet: bool = False) -> subprocess.CompletedProcess[str]:
    """Run Feast's own command line on the home. The settings go through a private file: they may hold a password."""
    if {"apply", "teardown"} & set(arguments):
        _check_releases_survive(home, torn_down="teardown" in arguments)
    _ = home.name
    _forget_other_homes(home)
    if list(arguments[:1]) == ["ui"]:
        # Feast would open it to the network with no password. A later --host still wins.
        arguments = ["ui", "--host", "127.0.0.1", *arguments[1:]]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "feature_store.yaml")
        settings.write_text(yaml.safe_dump(configuration(home, WRITE_TIMEOUT_S)), encoding="utf-8")
        command = [sys.executable, "-m", "feast.cli.cli", "--feature-store-yaml", str(settings), *arguments]
        return subprocess.run(command, cwd=home.feature_repo, capture_output=quiet, text=True, check=False)


def apply_repo(home: Home) -> None:
    applied = feast_cli(home, ["apply", "--no-progress", "--skip-source-validation"], quiet=True)
    if applied.returncode:
        cause = "\n".join((applied.stderr or applied.stdout).strip().splitlines()[-3:])
        raise OutfitterError(f"Feast could not apply {home.feature_repo}:\n{cause}")


def _check_releases_survive(home: Home, torn_down: bool) -> None:
    for name in {*home.promotions()[-1:], *home.servable()}:
        if torn_down:
            raise OutfitterError(f"Release {name} is served from this feature store")
        if pinned := Manifest.read(home.releases / name).summary.own_features:
            check_present(pinned, declared_in_files(home), name)


def _forget_other_homes(home: Home) -> None:
    """The registry notes SQLite's tables by absolute path, so `apply` on a copied home would drop the original's."""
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
