"""Parsing a body and acting on it. These run in whichever deployment a route sends the body to."""

from collections.abc import Callable, Iterable, Sequence

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.lifecycle import promotion
from outfitter.recommend import browse
from outfitter.recommend.recommender import Recommender
from outfitter.recommend.writer import Writer
from outfitter.schemas import ArticleEdit, Basket, Event, NewArticle, PhotoOptions, PhotoReply, Receipt, Reply
from outfitter_serve.web.bodies import Batch, Events, NamedEdit, Ranking, StockUpdate, parsed, photo_in


class Lists:
    def __init__(self, recommender: Callable[[], Recommender]) -> None:
        self.recommender = recommender

    def batch(self, body: bytes) -> list[Reply]:
        asked = parsed(Batch, body)
        return self.recommender().batch(asked.customers, asked)

    def rank(self, body: bytes) -> Reply:
        asked = parsed(Ranking, body)
        return self.recommender().rank(asked, asked.article_ids, asked)

    def basket(self, body: bytes) -> Reply:
        asked = parsed(Basket, body)
        return self.recommender().basket(asked.article_ids, asked)

    def photo_complements(self, form: bytes, content_type: str, options: PhotoOptions) -> PhotoReply:
        return self.recommender().photo_complements(photo_in(form, content_type), options)

    def photo_similar(self, form: bytes, content_type: str, options: PhotoOptions) -> PhotoReply:
        return self.recommender().photo_similar(photo_in(form, content_type), options)


class Changes:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    def record(self, body: bytes) -> Receipt:
        return self.writer.record(parsed(Events, body).events)

    def record_each(self, requests: Sequence[list[Event]]) -> list[None]:
        self.writer.record([event for events in requests for event in events])
        return [None] * len(requests)

    def update_stock(self, body: bytes) -> tuple[int, list[str]]:
        """Returns how many of the ids were known, and the others."""
        changes = merged(parsed(StockUpdate, body).articles)
        unknown = self.writer.edit(changes)
        return len(changes) - len(unknown), unknown

    def edit(self, article_id: str, body: bytes) -> None:
        self.writer.edit({article_id: parsed(ArticleEdit, body)})

    def edit_each(self, edits: Sequence[tuple[str, ArticleEdit]]) -> list[list[str] | OutfitterError]:
        return self.writer.edit_each([{article_id: edit} for article_id, edit in edits])

    def add(self, article_id: str, body: bytes) -> bool:
        return self.writer.add(article_id, parsed(NewArticle, body))

    def erase(self, customer_id: str) -> list[str]:
        return self.writer.erase(customer_id)


def merged(edits: Iterable[NamedEdit]) -> dict[str, NamedEdit]:
    """One edit for each article, which does what its edits would do one after another."""
    by_article: dict[str, NamedEdit] = {}
    for edit in edits:
        if (first := by_article.setdefault(edit.article_id, edit)) is edit:
            continue
        for name, value in edit.attributes.items():
            # The writer takes `Colour` and `colour` for one name, so the latest must also come last.
            first.attributes.pop(name, None)
            first.attributes[name] = value
        for field in edit.model_fields_set:
            setattr(first, field, getattr(first if field == "attributes" else edit, field))
    return by_article


class Operations:
    """What the console asks of the journal's node."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def customers(self, prefix: str) -> list[str]:
        return browse.customers(self.home, prefix)

    def promote(self, release: str) -> str:
        return promotion.promote(self.home, release)

    def rollback(self) -> str:
        return promotion.rollback(self.home)
