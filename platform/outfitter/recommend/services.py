"""The slow work that a recommender hands off. Each service runs in this process, or in a deployment of a server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from outfitter.catalogue.cache import CatalogueCache
from outfitter.names import Audience, Slot
from outfitter.placements.measures import Measures
from outfitter.placements.results import Results
from outfitter.recommend.audience import Audiences
from outfitter.recommend.photo.service import Photos
from outfitter.recommend.search import Search
from outfitter.recommend.shelves import Activity, ActivityService
from outfitter.releases.shortlists import Question, Shortlist
from outfitter.schemas import AudienceOptions, Prospect, Seen
from outfitter.stores.journal.outcomes import Shown
from outfitter_models.arrays import Array
from outfitter_models.complements.outfits import Look, Wishes
from outfitter_models.data.history import Customers


class SearchService(Protocol):
    def shortlist(self, question: Question, allowed: Array | None = None, k: int = 0) -> Shortlist: ...
    def outfits(self, release: str, article_id: str, wishes: Wishes, customer: Customers | None) -> list[Look]: ...
    def degraded(self) -> list[str]: ...


class PhotoService(Protocol):
    def garment_in(
        self, release: str, photo: bytes, of: Slot | None, audience: Audience | None
    ) -> tuple[Array, Seen]: ...
    def encode_article(self, release: str, picture: bytes | None, text: str | None) -> dict[str, Any]: ...


class AudienceService(Protocol):
    def of(self, release: str, article_id: str, options: AudienceOptions) -> list[Prospect]: ...


class MeasureService(Protocol):
    def show(self, lists: Sequence[Shown]) -> None: ...
    def results(self, name: str) -> Results: ...
    def days(self, placement: str | None = None) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Services:
    """`catalogues` is this process's catalogue, which the services that run here share."""

    catalogues: CatalogueCache
    search: SearchService
    photos: PhotoService
    audiences: AudienceService
    activity: ActivityService
    measures: MeasureService

    @classmethod
    def local(cls, catalogues: CatalogueCache) -> "Services":
        of_journal = Audiences(catalogues), Activity(catalogues.home), Measures(catalogues.home)
        return cls(catalogues, Search(catalogues), Photos(catalogues), *of_journal)
