"""CRAFT's stylist study: the answers to its blind trials, and acceptance normalised for each rater."""

import unicodedata
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.encoding.cache import digest
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.evaluation.study.ratings_file import add_ratings
from outfitter.evaluation.study.trials import METHODS, TRIALS, draw_up
from outfitter.files import replacing, write_text
from outfitter.home import Home
from outfitter.progress import log
from outfitter.recommend import browse
from outfitter_models.content.density import DENSITIES
from outfitter_models.ranking.metrics import mean_interval


class Answer(BaseModel):
    rater: str
    trial: int
    accepted: list[int]


class AlreadyAnsweredError(OutfitterError):
    """The rater has given this trial another answer, which stands."""


class Study:
    """Drawn up once, from the live release, and kept in the home's `study` folder with one file for each answer.

    The folder also holds a copy of each picture, so that all raters see the same ones whatever becomes of the shop's.
    """

    def __init__(self, home: Home, queries: int | None = None) -> None:
        self.home, self.folder = home, home.root / "study"
        self._reported_missing: set[str] = set()
        if not (plan := self.folder / "trials.json").exists():
            if queries is None:
                raise OutfitterError(f"{home.root} has no study yet. `outfitter study` starts one.")
            write_text(plan, TRIALS.dump_json(draw_up(home, self.live, queries, self._has_picture)).decode())
        self.trials = TRIALS.validate_json(plan.read_bytes())

    @cached_property
    def live(self) -> LiveCatalogue:
        return CatalogueCache(self.home).get()

    def left_for(self, rater: str) -> list[int]:
        """The trials that a rater has still to do, in an order of their own."""
        done = {int(path.stem) for folder in self._folders_of(rater) for path in folder.glob("*.json")}
        order = np.random.default_rng(zlib.crc32(_rater_key(rater).encode())).permutation(len(self.trials))
        return [number for number in order.tolist() if number not in done]

    def can_show(self, trial: int) -> bool:
        """Whether all of a trial's pictures are there. A top that nobody saw would count as turned down."""
        return all(map(self._has_picture, (self._article(trial, None), *self.trials[trial].tops)))

    def answer(self, rater: str, trial: int, accepted: Sequence[int]) -> None:
        """The first answer stands. Sending the same one again does nothing."""
        if not _rater_key(rater):
            raise OutfitterError("A rater needs a name")
        for place in accepted:
            self._article(trial, place)
        if not self.can_show(trial):
            raise OutfitterError("Some of this trial's pictures are missing")
        answer, name = Answer(rater=rater, trial=trial, accepted=sorted(set(accepted))), f"{trial}.json"
        with self.home.exclusively("study", wait=True):
            given = [_read(folder / name).accepted for folder in self._folders_of(rater) if (folder / name).exists()]
            if not given:
                folder = self.folder / "answers" / digest(_rater_key(rater).encode())
                write_text(folder / name, answer.model_dump_json())
            elif answer.accepted not in given:
                raise AlreadyAnsweredError("You have already answered this trial, and your first answer stands")

    def picture(self, trial: int, place: int | None) -> bytes:
        return self._picture_file(self._article(trial, place)).read_bytes()

    def report(self) -> dict[str, Any]:
        """Acceptance in percent of the rater's own acceptance of worn tops. Intervals resample the bottoms."""
        counted, left_out = self._judgements()
        scored = counted.filter(~pl.col("worn")).with_columns(score=100 * pl.col("accepted") / pl.col("rate"))

        def acceptance(rows: pl.DataFrame) -> dict[str, float]:
            scores = rows["score"].to_numpy()
            low, high = mean_interval(scores, np.ones(len(scores)), rows["bottom"].rank("dense").to_numpy())
            counts = {"tops": rows.height, "bottoms": rows["bottom"].n_unique()}
            return {"mean": float(scores.mean()), "low": low, "high": high} | counts

        report: dict[str, Any] = {"raters": counted["rater"].n_unique()}
        report["raters left out for accepting no worn top"] = left_out
        for method in METHODS:
            rows = scored.filter(method=method)
            parts = {"all": rows} | {density: rows.filter(density=density) for density in DENSITIES}
            report[method] = {name: acceptance(part) for name, part in parts.items() if part.height}
        return report

    def write_ratings(self, out: Path) -> int:
        """Add each pair's share of acceptances to a shop's `ratings.csv`. Returns how many rows are the study's."""
        counted, _ = self._judgements()
        if counted.is_empty():
            raise OutfitterError("No rater has accepted a worn top yet, so no answer counts")
        ratings = counted.group_by("bottom", "top").agg(pl.col("accepted").mean()).sort("bottom", "top")
        with self.home.exclusively("study", wait=True):
            return add_ratings(out, ratings.rows(), self.folder / "ratings")

    def _judgements(self) -> tuple[pl.DataFrame, int]:
        """The judgements that count, with their rater's rate for worn tops, and how many raters accepted none."""
        rows = []
        for answer in map(_read, sorted(self.folder.glob("answers/*/*.json"))):
            trial = self.trials[answer.trial]
            shared = trial.model_dump(include={"bottom", "density", "method"})
            shared |= {"rater": _rater_key(answer.rater), "trial": answer.trial}
            rows += [
                shared | {"top": top, "worn": top == trial.worn, "accepted": i in answer.accepted}
                for i, top in enumerate(trial.tops)
            ]
        if not rows:
            raise OutfitterError("No stylist has answered yet")
        # A trial that is stored under two spellings of one name counts once, with the mean of its answers.
        judged = (
            pl.DataFrame(rows)
            .group_by(pl.exclude("accepted"), maintain_order=True)
            .mean()
            .with_columns(rate=pl.col("accepted").filter("worn").mean().over("rater"))
        )
        return judged.filter(pl.col("rate") > 0), judged.filter(rate=0)["rater"].n_unique()

    def _article(self, trial: int, place: int | None) -> str:
        if not 0 <= trial < len(self.trials) or not 0 <= (place or 0) < len(self.trials[trial].tops):
            raise NotFoundError("There is no such trial or top")
        return self.trials[trial].bottom if place is None else self.trials[trial].tops[place]

    def _picture_file(self, article_id: str) -> Path:
        if not (path := self.folder / "pictures" / f"{digest(article_id.encode())}.jpg").exists():
            content = browse.picture(self.home, self.live, article_id)
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        return path

    def _has_picture(self, article_id: str) -> bool:
        try:
            self._picture_file(article_id)
        except NotFoundError as error:
            if article_id not in self._reported_missing:
                self._reported_missing.add(article_id)
                log.warning("%s. Raters get no trial that shows it.", error)
            return False
        return True

    def _folders_of(self, rater: str) -> list[Path]:
        """A folder holds one rater's answers, but a rater may have one for each spelling of their name."""
        samples = (next(folder.glob("*.json"), None) for folder in self.folder.glob("answers/*/"))
        return [path.parent for path in samples if path and _rater_key(_read(path).rater) == _rater_key(rater)]


def _rater_key(name: str) -> str:
    """What is left of a name without its case, its spacing and the way its accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _read(path: Path) -> Answer:
    return Answer.model_validate_json(path.read_bytes())
