"""Checking a home's feature definitions and registering them.

The definitions are the shop's own code, so a build runs this module in a process of its own.
"""

import json
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from copy import deepcopy
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from feast import FeatureStore, OnDemandFeatureView
from feast.feature_view import DUMMY_ENTITY_NAME
from feast.repo_contents import RepoContents
from feast.repo_operations import extract_objects_for_apply_delete, parse_repo
from pydantic import BaseModel

from outfitter.encoding.cache import digest
from outfitter.errors import OutfitterError
from outfitter.files import write_text
from outfitter.home import Home
from outfitter.releases.release import Manifest
from outfitter.stores.feast.internals import infer_schemas
from outfitter.stores.feast.own_features import (
    OURS,
    Views,
    attributes_in,
    check_present,
    listed_in,
    sources_of,
    values_at,
)
from outfitter.stores.feast.store import WRITE_TIMEOUT_S, OnlineStore
from outfitter.stores.feast.view_sources import EPOCH, cause_of, latest_rows
from outfitter_features import definitions
from outfitter_features.template import features as template

CODE_SUFFIXES = (".py", ".sql", ".json", ".toml", ".yaml", ".yml")
TRIAL_IDS = 1000
END_OF_TIME = datetime(2200, 1, 1, tzinfo=UTC)


class Applied(BaseModel):
    """The last apply. It owns the `objects` that it registered, and `attributes` are their article features.

    `state` is blank if it must be repeated every time.
    """

    objects: list[str] = []
    attributes: list[str] = []
    state: str = ""


def last_applied(home: Home) -> Applied:
    return Applied.model_validate_json(_record(home).read_bytes()) if _record(home).exists() else Applied()


def _record(home: Home) -> Path:
    return home.feature_repo / "data" / "applied.json"


def code_files(home: Home) -> list[Path]:
    files = (path for path in home.feature_repo.rglob("*") if path.is_file() and path != _record(home))
    return sorted(path for path in files if path.suffix in CODE_SUFFIXES or path.name == ".feastignore")


def state_of(home: Home, feast: FeatureStore) -> str:
    """A digest of the definitions' files, and of the features that the registry lists."""
    listings: list[tuple[str, Any]] = [("", view) for view in feast.list_all_feature_views()]
    listings += [(one.name, view) for one in feast.list_feature_services() for view in one.feature_view_projections]
    features = sorted(f"{by} {view.name} {one.name} {one.dtype}" for by, view in listings for one in view.features)
    files = {str(path.relative_to(home.feature_repo)): digest(path.read_bytes()) for path in code_files(home)}
    ours = digest(Path(definitions.__file__).read_bytes())
    return digest(json.dumps([version("feast"), version("outfitter"), ours, files, features]).encode())


def has_own_code(home: Home) -> bool:
    code = [path.read_bytes() for path in code_files(home) if path.suffix == ".py"]
    return code != [Path(template.__file__).read_bytes()]


def apply(home: Home, read_sources: bool = True) -> list[str]:
    """Returns a line for each change. If anything is refused, the registry stays as it was."""
    with home.exclusively("apply", wait=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "On demand feature view is an experimental")
        feast, owned = OnlineStore(home, WRITE_TIMEOUT_S).feast, set(last_applied(home).objects)
        with _explained(home):
            repo = _parsed(home) if has_own_code(home) else _template()
            inferred = not all(view.features for view in repo.feature_views)
            infer_schemas(feast, repo)
            wanted, unwanted, _, _ = extract_objects_for_apply_delete(feast.project, feast.registry, repo)
            deleted = [item for item in unwanted if _label(item) in owned]
            views = {view.name: view for view in feast.list_all_feature_views() if _label(view) not in owned}
            views |= {view.name: view for view in (*repo.feature_views, *repo.stream_feature_views)}
            # Builds and servers have only what the registry keeps of a function.
            views |= {
                view.name: OnDemandFeatureView.from_proto(view.to_proto()) for view in repo.on_demand_feature_views
            }
            declared = {item.name for item in wanted}
            attributes = [name for name in attributes_in(views) if name.partition(":")[0] in declared]
            names = [feature.name for feature in listed_in(repo.feature_services, views)]
            _check_releases(home, views)
            if read_sources:
                _check_readable(feast, views, {name.partition(":")[0] for name in names + attributes})
            feast.apply(wanted, objects_to_delete=deleted, partial=False)
        labels = {_label(item) for item in wanted if item.name != DUMMY_ENTITY_NAME}
        # A schema that is left to Feast changes with its source.
        record = Applied(objects=sorted(labels), attributes=attributes, state="" if inferred else state_of(home, feast))
        write_text(_record(home), record.model_dump_json(indent=1))
    return [f"Added {label}" for label in sorted(labels - owned)] + [f"Deleted {_label(item)}" for item in deleted]


def _label(item: Any) -> str:
    """Such as `FeatureView loyalty`. A message's class stays the same when a source changes its kind."""
    return f"{type(item.to_proto()).__name__} {item.name}"


def _template() -> RepoContents:
    """The template's objects, without importing a home's copy of it."""
    views, entities, service = deepcopy(
        (definitions.OUTFITTER_VIEWS, [definitions.article, definitions.customer], template.ranker)
    )
    sources = [view.batch_source for view in views if view.batch_source]
    return RepoContents(
        projects=[],
        data_sources=sources,
        entities=entities,
        feature_views=views,
        feature_services=[service],
        on_demand_feature_views=[],
        stream_feature_views=[],
        label_views=[],
        permissions=[],
    )


def _parsed(home: Home) -> RepoContents:
    """The files' modules are forgotten afterwards, as no other process has them."""
    sys.dont_write_bytecode, before = True, set(sys.modules)
    sys.path.insert(0, str(home.feature_repo))
    try:
        with chdir(home.feature_repo):
            return parse_repo(home.feature_repo)
    finally:
        sys.path.remove(str(home.feature_repo))
        for name in set(sys.modules) - before:
            if Path(getattr(sys.modules[name], "__file__", None) or "/").is_relative_to(home.feature_repo):
                del sys.modules[name]


def _check_releases(home: Home, views: Views) -> None:
    if missing := OURS - views.keys():
        raise OutfitterError(f"features.py must import {min(missing)} from outfitter_features.definitions")
    for release in {*home.promotions()[-1:], *home.servable()}:
        check_present(Manifest.read(home.releases / release).summary.own_features, views, release)


def _check_readable(feast: FeatureStore, views: Views, names: set[str]) -> None:
    """Read each view as a build would."""
    for name in sorted(names):
        source = sources_of(views[name], views)[0]
        known = latest_rows(feast.config, source, EPOCH, END_OF_TIME)[source.join_keys[0]][:TRIAL_IDS].to_pylist()
        if source is not views[name]:
            # No article or customer has an empty id, so its values are missing.
            values_at(feast.config, views[name], views, pl.Series(source.join_keys[0], [*known, ""]), datetime.now(UTC))


@contextmanager
def _explained(home: Home) -> Iterator[None]:
    try:
        yield
    except OutfitterError:
        raise
    except Exception as error:  # From the shop's own code, Feast, or a source's driver.
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(home.feature_repo)]
        where = f"{own[-1].filename}, line {own[-1].lineno}" if own else home.feature_repo
        raise OutfitterError(f"Feast could not apply {where}: {cause_of(error)}") from error


if __name__ == "__main__":
    try:
        apply(Home(sys.argv[1]))
    except OutfitterError as refusal:
        sys.exit(str(refusal))
