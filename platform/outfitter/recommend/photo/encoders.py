"""Encoding one picture or text while serving, and finding the garment that a photo shows."""

import io
import threading
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageStat

from outfitter.catalogue.release_view import ReleaseView
from outfitter.encoding.jobs import load_head, load_text_encoder
from outfitter.errors import OutfitterError
from outfitter.failures import loading
from outfitter.names import AUDIENCES, SLOTS, Audience, Slot
from outfitter.releases.model import Model
from outfitter.schemas import Seen
from outfitter.settings import Encoders
from outfitter_models.arrays import Array, nearest, unit
from outfitter_models.content.space import PICTURE
from outfitter_models.data.catalogue import NO_SLOT
from outfitter_models.vision.encoders import PictureEncoder
from outfitter_models.vision.parser import Garment, Parser, at_most_photo_size, garments_in
from outfitter_models.vision.pictures import MAX_PIXELS, PictureError, open_picture

VOTERS = 9
# Of 255. White on a white backdrop still has shadows.
BLANK_BELOW = 1.0


def read_upload(content: bytes, at_least: int = MAX_PIXELS) -> Image.Image:
    try:
        return open_picture(io.BytesIO(content), at_least)
    except PictureError as error:
        raise OutfitterError(f"The picture cannot be used: {error}") from error


class PhotoEncoders:
    """Each model loads on first use."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._pictures = cache(lambda encoders: PictureEncoder(encoders.picture, encoders.picture_size))
        self._texts = cache(load_text_encoder)
        self._parser = cache(lambda encoders: Parser(load_head(encoders)))

    def encode_pictures(self, encoders: Encoders, pictures: list[Image.Image]) -> Array:
        with self.lock, loading(encoders.picture):
            encoder = self._pictures(encoders)
        return encoder.encode([encoder.prepare(picture) for picture in pictures])

    def encode_text(self, encoders: Encoders, text: str) -> Array:
        with self.lock:
            with loading(encoders.text):
                encoder = self._texts(encoders)
            return np.asarray(encoder.encode([text])[0])

    def encode_article(self, model: Model, picture: bytes | None, text: str | None) -> dict[str, Any]:
        """The encoders' vectors for an article that is being added, as the journal keeps them."""
        encoders, vectors = model.settings.encoders, dict[str, Any](picture=[], text=[])
        decoded = read_upload(picture, max(encoders.picture_size)) if picture else None
        if decoded and model.space.picture.mean.size:
            vectors["picture"] = self.encode_pictures(encoders, [decoded])[0].tolist()
        if text and model.space.text.mean.size:
            vectors["text"] = self.encode_text(encoders, text).tolist()
        return vectors | {"encoders": encoders.fingerprint()}

    def garment_in(
        self, view: ReleaseView, upload: bytes, of: Slot | None, audience: Audience | None
    ) -> tuple[Array, Seen]:
        """The content vector of the garment meant. A picture that looks like a catalogue's own is taken whole."""
        model, catalogue = view.release.model, view.catalogue
        original = read_upload(upload)
        if not model.space.picture.axes.any():
            raise OutfitterError("This shop has no pictures to compare a photo with")
        photo = at_most_photo_size(original)
        if max(ImageStat.Stat(photo).stddev) < BLANK_BELOW:
            raise OutfitterError("The picture is blank")
        with self.lock, loading("of the parser"):
            parser = self._parser(model.settings.encoders)
        worn = list(garments_in(photo, parser.masks([photo])[0]))
        vectors = self.encode_pictures(model.settings.encoders, [photo, *(garment.picture for garment in worn)])
        content = model.space.pictures_alone(vectors)
        alike = nearest(unit(content[:, PICTURE]), catalogue.content[:, PICTURE], np.arange(catalogue.size), VOTERS)

        choice, slot, box = 0, _vote(catalogue.slot, alike.article[0]), (0, 0, *photo.size)
        if worn and not _is_product_shot(vectors, model.space.picture.mean):
            choice = 1 + _meant(worn, of)
            slot, box = worn[choice - 1].slot, worn[choice - 1].box
        elif of:
            slot = SLOTS.index(of)
        left, top, right, bottom = (round(edge * original.width / photo.width) for edge in box)
        return content[choice], Seen(
            None if slot == NO_SLOT else SLOTS[slot],
            audience or AUDIENCES[_vote(catalogue.audience, alike.article[choice])],
            (left, top, min(right, original.width), min(bottom, original.height)),
        )


def _meant(worn: list[Garment], of: Slot | None) -> int:
    """The garment asked for; otherwise the bottom, unless little of it shows, and then the largest."""
    slots = [SLOTS[garment.slot] for garment in worn]
    if of is None:
        areas = [garment.picture.width * garment.picture.height for garment in worn]
        return int(np.argmax([area * (3 if slot == "bottom" else 1) for area, slot in zip(areas, slots, strict=True)]))
    if of not in slots:
        raise OutfitterError(f"No {of} was found in the photo, only: {', '.join(slots)}")
    return slots.index(of)


def _vote(values: Array, rows: Array) -> int:
    options, counts = np.unique(values[rows[rows >= 0]], return_counts=True)
    return int(options[counts.argmax()])


def _is_product_shot(vectors: Array, typical: Array) -> bool:
    """Cutting a garment out of a product shot only spoils it, so the whole is then the more typical of a catalogue."""
    typicality = unit(vectors[:, : len(typical)]) @ unit(typical)
    return bool(typicality[0] >= typicality[1:].max() - 0.05)
