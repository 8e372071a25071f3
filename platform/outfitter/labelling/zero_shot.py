"""Slots from pictures alone, for a shop whose words leave many open: each picture is compared with phrases."""

import numpy as np
import polars as pl
from scipy.special import log_softmax, logsumexp

from outfitter.encoding.cache import digest
from outfitter.encoding.jobs import file_keys, text_task, vectors_of, zero_shot_task
from outfitter.labelling.evidence import SLOT_LABELS
from outfitter.settings import Encoders
from outfitter_models.arrays import Array, unit
from outfitter_models.vision.zero_shot import MODEL

# The model is slow, so it sees at most so many pictures, and those teach the rest.
MAX_PICTURES = 1000
SCALE = 110.0  # About the model's own, from cosines to log-odds.
TEMPLATES = ("a product photo of {}.", "{}")
SUBJECTS = {
    "top": "a t-shirt, a shirt, a blouse, a sweater, a cardigan, a hoodie, a tank top, a crop top, a knitted vest",
    "bottom": "trousers, jeans, shorts, a mini skirt, a long skirt, leggings",
    "outerwear": "a jacket, a coat, a blazer, a puffer jacket, a trench coat, a waistcoat",
    "dress": "a dress, a short dress, a long dress, a shirt dress, a knitted dress, a jumpsuit, dungarees",
    "shoes": "shoes, boots, sneakers, sandals, high heels",
    "bag": "a handbag, a backpack, a tote bag, a shoulder bag",
    "accessory": "a hat, a scarf, a belt, gloves, sunglasses, a necklace, earrings, a bracelet, a ring, a watch, a tie",
    "swimwear": "a swimsuit, a bikini, swim trunks",
    "underwear": "a bra, underwear briefs, boxer shorts, socks, sheer tights",
    "nightwear": "a pyjama set, a bathrobe",
    "none": "a gift card, a cosmetics bottle, a candle, a cushion, a mug, a toy, a book, furniture, sports equipment",
}


class ZeroShot:
    """Its `tasks` join the build's encoding job. `points` then reads their results from the cache."""

    def __init__(self, images: pl.Series) -> None:
        """`images` has a path for each article that is in question, and null for the others."""
        keys = file_keys(images.to_list())
        # The lowest keys are a random sample, and mostly the same one from build to build.
        paths = dict(sorted((key, path) for key, path in zip(keys, images, strict=True) if key)[:MAX_PICTURES])
        self.keys = keys.set(~keys.is_in(list(paths)).fill_null(False), None)
        subjects = [(slot, subject) for slot, listed in SUBJECTS.items() for subject in listed.split(", ")]
        self.slots = np.array([SLOT_LABELS.index(slot) for slot, _ in subjects])
        phrases = [template.format(subject) for _, subject in subjects for template in TEMPLATES]
        by_key = {digest(phrase.encode()): phrase for phrase in phrases}
        self.tasks = (
            (zero_shot_task(paths), text_task(Encoders(text=MODEL, text_pooling="own"), by_key)) if paths else ()
        )

    def points(self) -> Array:
        """(articles, labels) of log-probabilities; zero for a picture that the model did not see."""
        points = np.zeros((len(self.keys), len(SLOT_LABELS)), np.float32)
        if not self.tasks:
            return points
        of_pictures, of_phrases = self.tasks
        rows = np.flatnonzero(self.keys.is_not_null().to_numpy())
        pictures = vectors_of(of_pictures.cache.get(self.keys.drop_nulls()))
        if not pictures.size:
            return points
        phrases = unit(vectors_of(of_phrases.cache.get(pl.Series(list(of_phrases.inputs)))))
        subjects = unit(phrases.reshape(len(self.slots), len(TEMPLATES), -1).mean(axis=1))
        scores = SCALE * unit(pictures) @ subjects.T
        by_slot = [logsumexp(scores[:, self.slots == slot], axis=1) for slot in range(len(SLOT_LABELS))]
        points[rows] = np.where(pictures.any(axis=1, keepdims=True), log_softmax(np.stack(by_slot, axis=1), axis=1), 0)
        return points
