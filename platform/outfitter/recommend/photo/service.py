"""Finding the garment in a photo, and encoding an article that is being added."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from outfitter.catalogue.cache import CatalogueCache
from outfitter.names import Audience, Slot
from outfitter.schemas import Seen
from outfitter_models.arrays import Array

if TYPE_CHECKING:
    from outfitter.recommend.photo.encoders import PhotoEncoders


class Photos:
    """The encoders, and their libraries, load on first use."""

    def __init__(self, catalogues: CatalogueCache) -> None:
        self.catalogues = catalogues

    def garment_in(self, release: str, photo: bytes, of: Slot | None, audience: Audience | None) -> tuple[Array, Seen]:
        return self._encoders.garment_in(self.catalogues.get(release).view, photo, of, audience)

    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]:
        return self._encoders.encode_article(self.catalogues.get(release).release.model, picture, text)

    @cached_property
    def _encoders(self) -> "PhotoEncoders":
        from outfitter.recommend.photo.encoders import PhotoEncoders

        return PhotoEncoders()
