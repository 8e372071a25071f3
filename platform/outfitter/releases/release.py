"""A release on disk: a model, the shop's state on one morning, and the article table. Never changed once written."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar, get_type_hints

import numpy as np
import polars as pl
from pydantic import BaseModel, ValidationError
from scipy import sparse

from outfitter.errors import OutfitterError
from outfitter.files import flush
from outfitter.home import FORMAT, Home
from outfitter.releases.model import Model, NamedSequence, ShopState, Summary
from outfitter.releases.shortlists import Prepared
from outfitter.releases.signature import Signature, format_1_signature
from outfitter.releases.vocabulary import Vocabulary
from outfitter.settings import Settings
from outfitter_models.arrays import Array
from outfitter_models.content.space import ContentSpace
from outfitter_models.data.catalogue import Catalogue
from outfitter_models.data.themes import Themes
from outfitter_models.market.state import Market
from outfitter_models.ranking.ranker import Ranker
from outfitter_models.sequence.index import ScanIndex
from outfitter_models.sequence.model import Sequence

T = TypeVar("T")


class Training(BaseModel):
    """When and on what a release's model was trained. `terms` is a digest of the settings, columns and features."""

    now: date
    terms: str
    counts: dict[str, int]


class Comparison(BaseModel):
    """MAP@12 beside the live release's, and a paired 95% interval of the difference."""

    verdict: Literal["better", "worse", "inconclusive"]
    live_release: str
    buyers: int = 0
    own: float = 0
    live: float = 0
    interval: tuple[float, float] = (0, 0)


class Manifest(BaseModel):
    """`now` is the first day that the release predicts."""

    format: int = FORMAT
    name: str
    built: datetime
    now: date
    counts: dict[str, int]
    notes: list[str]
    summary: Summary
    settings: Settings
    vocabulary: Vocabulary
    signature: Signature
    training: Training | None = None
    against_live: Comparison | None = None

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        facts = json.loads((folder / "manifest.json").read_text("utf-8"))
        if facts["format"] > FORMAT:
            raise OutfitterError(f"Release {folder.name} was written by a newer Outfitter. Upgrade to open it.")
        if "signature" not in facts:
            facts["signature"] = format_1_signature(facts)
        try:
            return cls.model_validate(facts)
        except ValidationError:
            # Its settings may name a slot that this code lacks.
            summary, vocabulary = Summary(**facts["summary"]), Vocabulary(**facts["vocabulary"])
            Signature.model_validate(facts["signature"]).check(folder.name, vocabulary, summary.own_features)
            raise

    def check_compatible(self) -> None:
        self.signature.check(self.name, self.vocabulary, self.summary.own_features)


@dataclass(frozen=True)
class Release:
    manifest: Manifest
    model: Model
    state: ShopState
    articles: pl.DataFrame
    prepared: Prepared | None = None

    @property
    def name(self) -> str:
        return self.manifest.name

    def save(self, folder: Path) -> None:
        model, state = self.model, self.state
        folder.mkdir(parents=True)
        parts = {"space": model.space, "ranker": model.ranker, "blend": model.blend, "rated": model.rated}
        parts |= {"catalogue": state.catalogue, "market": state.market}
        parts |= {"themes": state.themes} if state.themes else {}
        parts |= {"sequence": model.sequence} if model.sequence else {}
        parts |= {"prepared": self.prepared} if self.prepared else {}
        np.savez(folder / "arrays.npz", **dict(_flattened(parts)))  # type: ignore[arg-type]
        np.savez(folder / "networks.npz", **model.networks)  # type: ignore[arg-type]
        sparse.save_npz(folder / "pairings.npz", state.pairings, compressed=False)
        self.articles.write_parquet(folder / "articles.parquet")
        (folder / "manifest.json").write_text(self.manifest.model_dump_json(indent=1), encoding="utf-8")
        for path in (*folder.iterdir(), folder):
            flush(path)

    @classmethod
    def load(cls, home: Home, name: str) -> "Release":
        folder = home.release_folder(name)
        manifest = Manifest.read(folder)
        manifest.check_compatible()
        with np.load(folder / "arrays.npz") as stored, np.load(folder / "networks.npz") as networks:
            arrays = manifest.signature.matched(stored, manifest.vocabulary, manifest.summary.own_features)
            model = Model(
                settings=manifest.settings,
                vocabulary=manifest.vocabulary,
                summary=manifest.summary,
                inputs=manifest.signature.model,
                space=_rebuilt(ContentSpace, "space", arrays),
                ranker=_rebuilt(Ranker, "ranker", arrays),
                blend=_rebuilt(Ranker, "blend", arrays),
                rated=arrays["rated"],
                networks=dict(networks),
                sequence=_rebuilt(NamedSequence, "sequence", arrays) if "sequence.article_ids" in arrays else None,
            )
        if "market.sequence.vectors" not in arrays:
            # Format 1 has no sequence model.
            absent = {"sequence": Sequence.none(len(arrays["market.features"])), "sequence_index": ScanIndex.none()}
            arrays |= _flattened(absent, "market.")
        catalogue, market = _rebuilt(Catalogue, "catalogue", arrays), _rebuilt(Market, "market", arrays)
        prepared = _rebuilt(Prepared, "prepared", arrays) if "prepared.asked" in arrays else None
        themes = _rebuilt(Themes, "themes", arrays) if "themes.levels" in arrays else None
        state = ShopState(catalogue, market, sparse.load_npz(folder / "pairings.npz"), themes)
        return cls(manifest, model, state, pl.read_parquet(folder / "articles.parquet", glob=False), prepared)


def next_name(home: Home) -> str:
    """Names sort by age, and the time keeps one from being used again after a restore."""
    number = max((int(name[1:].partition("_")[0]) for name in home.release_names()), default=0) + 1
    return f"r{number:05d}_{datetime.now(UTC):%Y%m%d_%H%M%S}"


def _flattened(parts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    for name, part in parts.items():
        if isinstance(part, tuple):
            yield from _flattened(part._asdict(), f"{prefix}{name}.")  # type: ignore[attr-defined]
        else:
            yield f"{prefix}{name}", np.array(part, order="C", copy=None)


def _rebuilt(kind: type[T], name: str, arrays: Mapping[str, Array]) -> T:
    if name in arrays:
        array = arrays[name]
        return array if array.ndim else array.item()  # type: ignore[return-value]
    return kind(**{field: _rebuilt(hint, f"{name}.{field}", arrays) for field, hint in get_type_hints(kind).items()})
