"""Changing placements and experiments. What could not be served is refused here, not on a shopper's request."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pydantic import TypeAdapter, ValidationError

from outfitter.catalogue.cache import CatalogueCache
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.home import Home
from outfitter.placements import rules
from outfitter.placements.definitions import Experiment, Name, Placement
from outfitter.placements.saved import Saved, Version
from outfitter.schemas import checked

MAX_SAVED = 1000
NAME = TypeAdapter[str](Name)


class Editor:
    """`by` says who made a change."""

    def __init__(self, catalogues: CatalogueCache, writing: Callable[[], AbstractContextManager[None]]) -> None:
        self.catalogues, self.writing, self.saved = catalogues, writing, Saved(catalogues.home)

    def save_placement(self, name: str, definition: Placement | dict[str, Any], by: str = "python") -> Version:
        placement = checked(Placement, definition)
        rules.check_workable(placement, self.catalogues.servable(placement.release))
        with self.writing():
            placements = self.saved.refreshed().placements
            _check_name(name, set(placements.current))
            return placements.commit(name, placement, by)

    def revert_placement(self, name: str, version: int | None = None, by: str = "python") -> Version:
        """Save an earlier version again: by default, the one before the latest."""
        versions = self.saved.refreshed().placements.history(name)
        version = len(versions) - 1 if version is None else version
        if not 0 < version <= len(versions) or (definition := versions[version - 1].definition) is None:
            raise NotFoundError(f"Placement {name} has no version {version} to go back to")
        return self.save_placement(name, definition, by)

    def delete_placement(self, name: str, by: str = "python") -> Version:
        with self.writing():
            self.saved.refreshed().placements.get(name)
            for running in self.saved.running.values():
                if name in _placements_of(running.experiment):
                    raise OutfitterError(f"Experiment {running.name} shows this placement. Stop it first.")
            return self.saved.placements.commit(name, None, by)

    def save_experiment(self, name: str, definition: Experiment | dict[str, Any], by: str = "python") -> Version:
        """Starts it; or, with `stopped`, stops it."""
        experiment = checked(Experiment, definition)
        with self.writing():
            saved = self.saved.refreshed()
            _check_name(name, set(saved.experiments.current))
            old = saved.experiments.current.get(name)
            if old and old.model_dump(exclude={"stopped"}) != experiment.model_dump(exclude={"stopped"}):
                raise OutfitterError("Changing an experiment would spoil its results. Stop it, and start another.")
            if not experiment.stopped:
                self._check_startable(name, experiment)
            return saved.experiments.commit(name, experiment, by)

    def delete_experiment(self, name: str, by: str = "python") -> Version:
        with self.writing():
            self.saved.refreshed().experiments.get(name)
            return self.saved.experiments.commit(name, None, by)

    def _check_startable(self, name: str, experiment: Experiment) -> None:
        if (other := self.saved.running.get(experiment.placement)) and other.name != name:
            raise OutfitterError(f"Experiment {other.name} is already running on {experiment.placement}")
        if missing := _placements_of(experiment) - self.saved.placements.current.keys():
            raise OutfitterError(f"There is no placement {min(missing)!r}")
        for arm in experiment.arms.values():
            self.catalogues.servable(arm.release)


def broken_rules(home: Home) -> list[str]:
    """Those that the live catalogue no longer meets."""
    if not (placements := Saved(home).refreshed().placements.current):
        return []
    live = CatalogueCache(home).get()
    return [f"{name}, {fault}" for name, one in placements.items() for fault in rules.workable(one, live)[1]]


def _placements_of(experiment: Experiment) -> set[str]:
    return {experiment.placement, *(arm.placement for arm in experiment.arms.values() if arm.placement)}


def _check_name(name: str, taken: set[str]) -> None:
    try:
        NAME.validate_python(name)
    except ValidationError:
        raise OutfitterError("A name is up to 64 letters, digits and _.- and starts with a letter or digit") from None
    if len(taken - {name}) >= MAX_SAVED:
        raise OutfitterError(f"There may be at most {MAX_SAVED:,}. Delete some first.")
