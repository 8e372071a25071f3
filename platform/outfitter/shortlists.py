"""What a recommender asks of the finder, which may run in another process."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from outfitter.names import Audience, Slot
from outfitter.queries import Prospect, Seen
from outfitter_models.arrays import Array


@dataclass(frozen=True)
class Question:
    """About one garment. `slot` is where to look for complements; `content` stands in for an article, for a photo."""

    release: str
    similar: bool
    article_id: str | None
    slot: int | None = None
    seed: int = 0
    content: tuple[Array, int, int] | None = None  # With the garment's slot and audience.


@dataclass(frozen=True)
class Shortlist:
    article_ids: list[str]
    scores: Array
    sources: list[tuple[str, ...]]
    exhaustive: bool
    degraded: list[str] = field(default_factory=list)


class Finding(Protocol):
    """What a recommender needs, whether from this process or from another deployment."""

    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist: ...
    def outfits(self, release: str, article_id: str, allowed: Array, count: int) -> list[tuple[list[str], float]]: ...
    def audience(self, release: str, article_id: str, k: int) -> list[Prospect]: ...
    def see(self, release: str, photo: bytes, of: Slot | None, audience: Audience | None) -> tuple[Array, Seen]: ...
    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]: ...
    def degraded(self) -> list[str]: ...
