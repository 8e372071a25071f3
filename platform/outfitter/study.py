"""CRAFT's stylist study: blind trials, their answers, and acceptance normalised for each rater."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, TypeAdapter

from outfitter import browse
from outfitter.cache import digest
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.files import write_csv, write_text
from outfitter.home import Home
from outfitter.methods import complement_lists
from outfitter.names import ComplementMethod
from outfitter.stock import Stock, Stocks
from outfitter_models.catalogue import BOTTOM, TOP
from outfitter_models.density import DENSITIES, density_bins
from outfitter_models.metrics import mean_interval

METHODS: tuple[ComplementMethod, ...] = ("outfitter", "craft", "nn-source", "incompatible", "random")
RECOMMENDED = 17


class Trial(BaseModel):
    """One method's tops for one bottom, shuffled together with the top that was really worn with it."""

    bottom: str
    density: str
    method: str
    tops: list[str]
    worn: str


class Answer(BaseModel):
    rater: str
    trial: int
    accepted: list[int]


TRIALS = TypeAdapter(list[Trial])


class Study:
    """Drawn up once, from the live release, and kept in the home's `study` folder with one file for each answer."""

    def __init__(self, home: Home, queries: int | None = None) -> None:
        self.home, self.folder = home, home.root / "study"
        if not (plan := self.folder / "trials.json").exists():
            if queries is None:
                raise OutfitterError(f"{home.root} has no study yet. `outfitter study` starts one.")
            write_text(plan, TRIALS.dump_json(_draw_up(self.stock, queries)).decode())
        self.trials = TRIALS.validate_json(plan.read_bytes())

    @cached_property
    def stock(self) -> Stock:
        return Stocks(self.home).get()

    def left_for(self, rater: str) -> list[int]:
        """The trials that a rater has still to do, in an order of their own."""
        done = {int(path.stem) for path in self._folder_of(rater).glob("*.json")}
        order = np.random.default_rng(zlib.crc32(rater.encode())).permutation(len(self.trials))
        return [number for number in order.tolist() if number not in done]

    def answer(self, rater: str, trial: int, accepted: Sequence[int]) -> None:
        for place in (None, *accepted):
            self._article(trial, place)
        answer = Answer(rater=rater, trial=trial, accepted=sorted(set(accepted)))
        write_text(self._folder_of(rater) / f"{trial}.json", answer.model_dump_json())

    def picture(self, trial: int, place: int | None) -> bytes:
        return browse.picture(self.home, self.stock, self._article(trial, place))

    def report(self) -> dict[str, Any]:
        """Acceptance in percent of the rater's own acceptance of worn tops. Intervals resample the bottoms."""
        judged = self._judgements()
        strictness = (
            judged.filter("worn").group_by("rater").agg(rate=pl.col("accepted").mean()).filter(pl.col("rate") > 0)
        )
        scored = (
            judged.filter(~pl.col("worn"))
            .join(strictness, "rater")
            .with_columns(score=100 * pl.col("accepted") / pl.col("rate"))
        )

        def acceptance(rows: pl.DataFrame) -> dict[str, float]:
            scores = rows["score"].to_numpy()
            low, high = mean_interval(scores, np.ones(len(scores)), rows["bottom"].rank("dense").to_numpy())
            return {"mean": float(scores.mean()), "low": low, "high": high}

        report: dict[str, Any] = {"raters": strictness.height}
        report["raters left out for accepting no worn top"] = judged["rater"].n_unique() - strictness.height
        for method in METHODS:
            rows = scored.filter(method=method)
            parts = {"all": rows} | {density: rows.filter(density=density) for density in DENSITIES}
            report[method] = {name: acceptance(part) for name, part in parts.items() if part.height}
        return report

    def write_ratings(self, out: Path) -> int:
        """Each pair's share of acceptances, in the form that a shop's `ratings.csv` takes."""
        ratings = self._judgements().group_by("bottom", "top").agg(pl.col("accepted").mean()).sort("bottom", "top")
        return write_csv(out, ("article_id", "complement_id", "rating"), ratings.cast(pl.String).iter_rows())

    def _judgements(self) -> pl.DataFrame:
        rows = []
        for path in sorted(self.folder.glob("answers/*/*.json")):
            answer = Answer.model_validate_json(path.read_bytes())
            trial = self.trials[answer.trial]
            shared = trial.model_dump(include={"bottom", "density", "method"}) | {"rater": answer.rater}
            rows += [
                shared | {"top": top, "worn": top == trial.worn, "accepted": i in answer.accepted}
                for i, top in enumerate(trial.tops)
            ]
        if not rows:
            raise OutfitterError("No stylist has answered yet")
        return pl.DataFrame(rows)

    def _article(self, trial: int, place: int | None) -> str:
        if not 0 <= trial < len(self.trials) or not 0 <= (place or 0) < len(self.trials[trial].tops):
            raise NotFoundError("There is no such trial or top")
        return self.trials[trial].bottom if place is None else self.trials[trial].tops[place]

    def _folder_of(self, rater: str) -> Path:
        return self.folder / "answers" / digest(rater.encode())


def _draw_up(stock: Stock, queries: int) -> list[Trial]:
    """As many bottoms of each density, each with the top that it was most often paired with."""
    known, random = stock.range, np.random.default_rng(stock.release.model.settings.seed)
    pictured = stock.articles["image"].is_not_null().to_numpy()
    bottoms, tops = (np.flatnonzero(pictured & (known.catalogue.slot == slot)) for slot in (BOTTOM, TOP))
    worn_with = known.moment.pairings[bottoms][:, tops]
    paired = np.flatnonzero(np.diff(worn_with.indptr))
    if len(paired) < len(DENSITIES):
        raise OutfitterError("A study needs pictured bottoms and tops that appear together in outfits or baskets")
    bins = density_bins(known.catalogue, bottoms[paired])
    chosen = np.concatenate(
        [
            random.permutation(np.flatnonzero(bins == i))[: len(range(i, queries, len(DENSITIES)))]
            for i in range(len(DENSITIES))
        ]
    )
    asked, worn = bottoms[paired[chosen]], tops[worn_with[paired[chosen]].argmax(axis=1)]
    trials = []
    for method in METHODS:
        lists = complement_lists(stock.release.model, known.moment, asked, TOP, pictured, RECOMMENDED + 1, method)
        for bottom, truth, density, found in zip(asked, worn, bins[chosen], lists, strict=True):
            shown = random.permutation([truth, *found[(found >= 0) & (found != truth)][:RECOMMENDED]])
            names = [known.ids[row] for row in shown]
            trials.append(
                Trial(
                    bottom=known.ids[bottom],
                    density=DENSITIES[density],
                    method=method,
                    tops=names,
                    worn=known.ids[truth],
                )
            )
    # A trial's number is in the page, and must not give its method away.
    return [trials[i] for i in random.permutation(len(trials))]
