"""The slot and audience of an article that is added while serving. The release teaches what words leave open."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from outfitter.labelling.decisions import LABELS, decide, numbered, teaching
from outfitter.labelling.evidence import slot_evidence
from outfitter.labelling.examples import Examples
from outfitter.names import NONE
from outfitter.releases.release import Release
from outfitter_models.arrays import Array
from outfitter_models.content.space import PICTURE, TEXT


class AddedLabels:
    def __init__(self, release: Release) -> None:
        self.release, vectors = release, _by_source(release.state.catalogue.content)
        self.examples = {
            field: Examples(teaching(numbered(release.articles[field], labels)), len(labels), vectors)
            for field, labels in LABELS.items()
        }

    def infer(self, fields: Mapping[str, Any], vectors: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Values for the labels that `fields` lacks, and how each was decided. `vectors` are the encoders'."""
        model, missing = self.release.model, [field for field in LABELS if field not in fields]
        if not missing or not model.settings.labels.infer:
            return {}, {}
        texts = {name: value for name, value in fields.items() if isinstance(value, str)} | dict.fromkeys(LABELS)
        article = pl.DataFrame([texts], dict.fromkeys(texts, pl.String))
        picture, text = (np.array([vectors[part]], np.float32) for part in ("picture", "text"))
        content = model.space.content(picture, text, np.zeros((1, 0), np.int32))
        decided = decide(article, slot_evidence(article), _by_source(content), examples=self.examples).row(
            0, named=True
        )
        values = {field: decided[field] for field in missing if decided[field] not in (None, NONE)}
        return values, {name: value for name, value in decided.items() if name.partition("_")[0] in missing}


def _by_source(content: Array) -> dict[str, Array]:
    return {"picture": content[:, PICTURE], "text": content[:, TEXT]}
