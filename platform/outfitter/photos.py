"""Finding the garment in a photo, and encoding an article that is being added."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from outfitter.names import Audience, Slot
from outfitter.queries import Seen
from outfitter.stock import Stocks
from outfitter_models.arrays import Array

if TYPE_CHECKING:
    from outfitter.sight import Sight


class Photos:
    """The encoders, and their libraries, load on first use."""

    def __init__(self, stocks: Stocks) -> None:
        self.stocks = stocks

    def garment_in(self, release: str, photo: bytes, of: Slot | None, audience: Audience | None) -> tuple[Array, Seen]:
        return self._encoders.garment_in(self.stocks.get(release).range, photo, of, audience)

    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]:
        return self._encoders.encode_article(self.stocks.get(release).release.model, picture, text)

    @cached_property
    def _encoders(self) -> "Sight":
        from outfitter.sight import Sight

        return Sight()
