"""Placements and experiments in the journal, with every version of each."""

import math
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, NamedTuple, TypeVar

from outfitter.errors import NotFoundError
from outfitter.home import Home
from outfitter.placements.definitions import Experiment, Placement
from outfitter.stores.journal.interface import Edit, EditLog, Position
from outfitter.stores.journal.opening import open_definitions

D = TypeVar("D", Placement, Experiment)


@dataclass(frozen=True)
class Version:
    """`definition` is what was given, or None for a deletion."""

    version: int
    by: str
    at: str
    definition: dict[str, Any] | None


class Register(Generic[D]):
    """The definitions of one sort, by name."""

    def __init__(self, sort: type[D], log: EditLog) -> None:
        self.sort: type[D] = sort
        self.word, self.log = sort.__name__.lower(), log
        self.versions: dict[str, list[Version]] = {}
        self.current: dict[str, D] = {}

    def get(self, name: str) -> D:
        if (found := self.current.get(name)) is None:
            raise NotFoundError(f"There is no {self.word} {name[:64]!r}")
        return found

    def history(self, name: str) -> list[Version]:
        """Oldest first, also of one that was deleted."""
        if name not in self.versions:
            self.get(name)
        return self.versions[name]

    def commit(self, name: str, definition: D | None, by: str) -> Version:
        """The caller holds the home's write lock, and has just refreshed."""
        given = definition.model_dump(mode="json", exclude_unset=True) if definition else None
        version = Version(len(self.versions.get(name, ())) + 1, by, datetime.now(UTC).isoformat(), given)
        # Each version is a field of its own, so that compaction keeps them all.
        self.log.commit([Edit(f"{self.word}/{name}", str(version.version), vars(version))])
        return version

    def take(self, name: str, version: Version) -> None:
        self.versions.setdefault(name, []).append(version)
        # Replaced, not changed, since other threads may be going through it.
        others = {other: found for other, found in self.current.items() if other != name}
        self.current = others | ({name: self.sort.model_validate(version.definition)} if version.definition else {})


class Running(NamedTuple):
    """`run` names an experiment since it was last created, and is what its figures are kept under."""

    name: str
    run: str
    experiment: Experiment


class Saved:
    def __init__(self, home: Home) -> None:
        self.log, self.position, self.lock = open_definitions(home), Position(), threading.Lock()
        self.placements, self.experiments = Register(Placement, self.log), Register(Experiment, self.log)
        self.running: dict[str, Running] = {}  # By placement.

    def refreshed(self) -> "Saved":
        """Costs one look at the journal, unless something has changed."""
        if self.log.backlog(self.position):
            with self.lock:
                edits, position = self.log.since(self.position)
                for edit in edits:
                    word, _, name = edit.article_id.partition("/")
                    (self.placements if word == self.placements.word else self.experiments).take(
                        name, Version(**edit.value)
                    )
                self.running = {
                    found.placement: Running(name, self.run_of(name), found)
                    for name, found in self.experiments.current.items()
                    if not found.stopped
                }
                self.position = position
        return self

    def ends(self) -> dict[str, float]:
        """When each experiment's run was stopped; infinity for one that goes on."""
        latest = {
            name: datetime.fromisoformat(found[-1].at) for name, found in self.experiments.versions.copy().items()
        }
        experiments = self.experiments.current.items()
        return {self.run_of(name): latest[name].timestamp() if one.stopped else math.inf for name, one in experiments}

    def run_of(self, name: str) -> str:
        deletions = [one.version for one in self.experiments.versions[name] if one.definition is None]
        return f"{name}/{max(deletions, default=0)}"
